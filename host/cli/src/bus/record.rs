//! `flatsat bus record`: listens to a real bus through a board.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, anyhow};
use flatsat_board::{LineError, Listener};
use flatsat_kernel::{Interruption, Time, parse_duration};
use flatsat_record::chapter10::Writer;

use crate::process::catch_interruption;
use crate::run::TRAFFIC;
use crate::terminal::{self, Progress};
use crate::{Failure, folder};

const POLL: Duration = Duration::from_millis(50);
/// How long a record may take from the wire to here.
const DELAY: Time = Time::from_millis(250);

#[derive(clap::Args)]
pub struct Options {
    /// The board's serial port; `flatsat node list` names the ports
    #[arg(long, value_name = "PORT")]
    serial: PathBuf,
    /// How long to listen; without it, until Ctrl-C
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
    duration: Option<Time>,
    /// A new or empty folder for bus.c10 [default: runs/record-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// How far a recording has come, and the line's error if that ended it.
#[derive(Default)]
struct Heard {
    messages: u64,
    until: Time,
    error: Option<LineError>,
}

pub fn run(Options { serial, duration, out }: Options) -> Result<(), Failure> {
    out.as_deref().map_or(Ok(()), folder::check_unused)?;
    let interruption = catch_interruption()?;
    let mut listener = Listener::open(&serial).map_err(Failure::input)?;
    if !listener.is_real() {
        terminal::say("warning: this board has no 1553 chip, so it hears only its simulated wire");
    }
    let file = out.map_or_else(|| folder::create_next("record"), Ok)?.join(TRAFFIC);
    let mut record = || -> anyhow::Result<Heard> {
        let out = BufWriter::new(folder::create_new(&file)?);
        let mut writer = Writer::new(out, SystemTime::now().try_into()?, ["bus"])?;
        terminal::say(format_args!(
            "listening through {}, with its transmitters inhibited",
            serial.display()
        ));
        let heard = listen(&mut listener, &mut writer, duration, &interruption)?;
        writer.finish(heard.until)?;
        Ok(heard)
    };
    let heard = record().with_context(|| format!("cannot write {}", file.display())).map_err(Failure::run)?;
    terminal::print(format_args!("Recorded {} messages in {}", heard.messages, file.display()))?;
    match (heard.error, listener.lost()) {
        (Some(error), _) => Err(Failure::run(error)),
        (None, 0) => Ok(()),
        (None, lost) => {
            Err(Failure::run(anyhow!("the board or its link had no room for up to {lost} more messages")))
        }
    }
}

fn listen(
    listener: &mut Listener,
    writer: &mut Writer<BufWriter<File>>,
    duration: Option<Time>,
    interruption: &Interruption,
) -> io::Result<Heard> {
    let (start, end, progress) =
        (Instant::now(), duration.unwrap_or(Time::MAX), Progress::new(duration.is_some()));
    let (mut heard, mut written) = (Heard::default(), Ok(()));
    while written.is_ok() && heard.error.is_none() && heard.until < end && !interruption.is_requested() {
        let polled = listener.poll(POLL, |record| {
            if record.start < end && written.is_ok() {
                written = writer.write(0, record);
                heard.messages += 1;
            }
        });
        heard.error = polled.err();
        heard.until = end.min(Time::from_nanos(start.elapsed().as_nanos() as u64) - DELAY);
        written = written.and_then(|()| writer.advance(heard.until)).and_then(|()| writer.flush());
        progress.show(heard.until.as_secs_f64() / end.as_secs_f64(), format!("{} messages", heard.messages));
    }
    progress.end();
    written.map(|()| heard)
}
