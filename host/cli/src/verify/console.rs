//! `flatsat verify --console`, and the failing runs that are opened from it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use clap::Parser;
use flatsat_bench::Source;
use flatsat_campaign::Campaign;
use flatsat_campaign::report::words::NOT_REPLAYABLE;
use flatsat_console::campaign::{Culprit, Repeat, Watch};
use flatsat_console::{Server, Serving};
use flatsat_kernel::{Ending, Interruption};
use serde::{Deserialize, Serialize};

use crate::child::{Child, Job};
use crate::console::{ANNOUNCEMENT, announce};
use crate::terminal::say;
use crate::{Failure, run};

/// Where, in the campaign's folder, opened runs keep theirs.
const OPENED: &str = "opened";
const START_LIMIT: Duration = Duration::from_secs(60);
/// How long an opened run has to complete its files once it is closed.
pub const GRACE: Duration = Duration::from_secs(2);
const GLANCE: Duration = Duration::from_millis(50);

pub struct Console {
    pub watch: Arc<Watch>,
    _serving: Serving,
}

impl Console {
    pub fn serve(server: Server, name: &str, campaign: &Arc<Campaign>, folder: &Path) -> Self {
        let (repeated, opened) = (campaign.clone(), folder.join(OPENED));
        let opener = Box::new(move |variant, culprit: &Culprit| open(&repeated, &opened, variant, culprit));
        let watch = Arc::new(Watch::new(name, folder.display().to_string(), campaign.clone(), opener));
        let serving = server.serve(watch.clone());
        announce(serving.url());
        Self { watch, _serving: serving }
    }

    pub fn stay(&self, interruption: &Interruption) {
        if !interruption.is_requested() {
            say("the campaign is over; its console stays until End is pressed, or Ctrl-C");
        }
        while !self.watch.is_ended() && !interruption.is_requested() {
            std::thread::sleep(GLANCE);
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.watch.close();
    }
}

/// A run for a child process to repeat.
#[derive(Serialize, Deserialize)]
pub struct Repetition {
    /// As the campaign read it, whatever has become of the file.
    source: Source,
    /// Those of the `flatsat run` that the report gives.
    options: Vec<String>,
    out: PathBuf,
    culprit: Culprit,
}

impl Repetition {
    pub fn run(self, interruption: &Interruption) -> Result<(), Failure> {
        #[derive(Parser)]
        #[command(no_binary_name = true)]
        struct Line {
            #[command(flatten)]
            options: run::Options,
        }
        let words = self.options.iter().map(String::as_str).chain(["--console", "--hold"]);
        let Line { mut options } = Line::try_parse_from(words).map_err(Failure::input)?;
        options.out = Some(self.out);
        options.console.culprit = Some(self.culprit);
        match run::conduct(self.source, "", &options, interruption, None)?.report.ending {
            Ending::Failed(failure) => Err(Failure::run(failure)),
            _ => Ok(()),
        }
    }
}

struct Opened {
    child: Child,
    url: String,
}

fn open(
    campaign: &Campaign,
    folder: &Path,
    variant: usize,
    culprit: &Culprit,
) -> Result<Box<dyn Repeat>, String> {
    let run = culprit.run;
    let job = Job::Repeat(Repetition {
        source: campaign.job.source.clone(),
        options: campaign.replay_options(variant, run).ok_or(NOT_REPLAYABLE)?,
        out: super::next_attempt(folder, variant, run),
        culprit: culprit.clone(),
    });
    let mut child = Child::start(&job).map_err(|failure| failure.to_string())?;
    let (errors, (sender, announced)) = (child.errors().ok_or("it has no standard error")?, mpsc::channel());
    std::thread::spawn(move || {
        let mut last = "its process ended".to_owned();
        for line in BufReader::new(errors).split(b'\n').map_while(Result::ok) {
            last = String::from_utf8_lossy(&line).into_owned();
            match last.strip_prefix(ANNOUNCEMENT) {
                Some(url) => drop(sender.send(Ok(url.to_owned()))),
                // Its own page shows its log.
                None if last.starts_with("error: ") => say(format_args!("opened run {run}: {last}")),
                None => {}
            }
        }
        drop(sender.send(Err(last)));
    });
    match announced.recv_timeout(START_LIMIT) {
        Ok(Ok(url)) => Ok(Box::new(Opened { child, url })),
        Ok(Err(cause)) => Err(format!("run {run} did not start: {cause}")),
        Err(_) => Err(format!("run {run} has not started after {START_LIMIT:?}")),
    }
}

impl Repeat for Opened {
    fn url(&self) -> &str {
        &self.url
    }

    fn is_alive(&mut self) -> bool {
        self.child.exit_status().is_none()
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.child.dismiss(GRACE);
    }
}
