//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use flatsat_simnet::{Notice, Notify};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::Failure;

/// Hidden except during a run.
static BAR: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);

/// Names and causes come from files and from other machines, so control characters are shown
/// rather than obeyed.
pub fn harmless(text: impl Display) -> String {
    let shown =
        |c: char| if c.is_control() && c != '\n' { c.escape_default().collect() } else { String::from(c) };
    text.to_string().chars().map(shown).collect()
}

/// Writes a line to standard error.
pub fn say(line: impl Display) {
    let line = harmless(line) + "\n";
    // A closed standard error must not cost the result.
    let _ = BAR.suspend(|| io::stderr().write_all(line.as_bytes()));
}

pub fn print(text: impl Display) -> Result<(), Failure> {
    printed(writeln!(io::stdout(), "{text}"))
}

/// A reader that has seen enough is no error.
pub fn printed(outcome: io::Result<()>) -> Result<(), Failure> {
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::run(anyhow::anyhow!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Shows simNetwork's steps as they happen.
pub fn network_notices() -> Notify {
    Arc::new(|notice| match notice {
        Notice::Step { node, step, detail } => {
            say(format_args!("{node}  {}/4 {step:<13}  {detail}", step as u8 + 1))
        }
        Notice::Refused(why) => say(format_args!("warning: {why}")),
    })
}

/// A progress bar, which only a terminal shows.
pub struct Progress(());

impl Progress {
    const STEPS: u64 = 1000;

    pub fn new(has_end: bool) -> Self {
        let template = if has_end { "[{bar:40}] {percent:>3}%  {msg}" } else { "{spinner} {msg}" };
        let style = ProgressStyle::with_template(template).expect("the templates are constants");
        BAR.set_style(style.progress_chars("=> "));
        BAR.set_length(Self::STEPS);
        BAR.set_draw_target(ProgressDrawTarget::stderr());
        Self(())
    }

    pub fn show(&self, share: f64, message: String) {
        BAR.set_position((share.clamp(0.0, 1.0) * Self::STEPS as f64) as u64);
        BAR.set_message(message);
    }

    /// Leaves the bar as it stands.
    pub fn end(self) {
        BAR.abandon();
        let was_shown = !BAR.is_hidden();
        BAR.set_draw_target(ProgressDrawTarget::hidden());
        if was_shown {
            say("");
        }
    }
}
