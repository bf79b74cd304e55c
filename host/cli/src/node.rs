//! `flatsat node`: an I/O board's firmware.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use flatsat_flash::{CHIP, Entry, Image, LogError, LogPort, Reader, Through};

use crate::Failure;
use crate::terminal::{self, Progress};

/// The log's decoder reads an ELF file's words in place.
#[repr(align(8))]
struct Aligned<T>(T);

static BOARD_IMAGE: &[u8] = &Aligned(*include_bytes!("../firmware/stm32f405.elf")).0;
static QEMU_IMAGE: &[u8] = &Aligned(*include_bytes!("../firmware/qemu.elf")).0;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the debug probes and serial ports of this machine
    #[command(after_help = "Example:\n  flatsat node list")]
    List,
    /// Write the firmware to an STM32F405 board, verify it and start it
    #[command(after_help = "Examples:\n  flatsat node flash\n  flatsat node flash --dry-run")]
    Flash {
        /// The probe, or the start of its id, as `flatsat node list` shows it
        #[arg(long, value_name = "ID", conflicts_with = "dry_run")]
        probe: Option<String>,
        /// Another build of the firmware than the built-in one
        #[arg(long, value_name = "FILE.elf")]
        image: Option<PathBuf>,
        /// Use a fake probe, and stop short of erasing
        #[arg(long)]
        dry_run: bool,
    },
    /// Decode a board's log, from its second UART or from a file
    #[command(after_help = "Examples:\n  flatsat node log --serial /dev/ttyUSB1\n  flatsat node log log.bin")]
    Log {
        #[arg(required_unless_present = "serial", conflicts_with = "serial")]
        file: Option<PathBuf>,
        #[arg(long, value_name = "PORT")]
        serial: Option<String>,
        /// The image that the board runs, if it is not a built-in one
        #[arg(long, value_name = "FILE.elf")]
        image: Option<PathBuf>,
    },
    /// Copy the firmware out, for QEMU or another flashing tool
    #[command(after_help = "Example:\n  flatsat node image --qemu node.elf\n  \
        qemu-system-arm -M netduinoplus2 -display none -kernel node.elf -serial pty -serial file:log.bin")]
    Image {
        #[arg(value_name = "FILE.elf")]
        file: PathBuf,
        /// The image for QEMU, not the one for a real board
        #[arg(long)]
        qemu: bool,
    },
}

pub fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::List => list(),
        Command::Flash { probe, image, dry_run } => {
            let through = if dry_run { Through::DryRun } else { Through::Probe(probe.as_deref()) };
            with_image(image.as_deref(), |image| flash(image, through))
        }
        Command::Log { file, serial, image } => with_image(image.as_deref(), |image| match (file, serial) {
            (Some(file), _) => {
                let name = file.display().to_string();
                log(&name, File::open(file).context(name.clone()).map_err(Failure::input)?, image)
            }
            (None, port) => {
                let name = port.unwrap_or_default();
                log(&name, LogPort::open(&name).map_err(Failure::input)?, image)
            }
        }),
        Command::Image { file, qemu } => copy_out(&file, if qemu { QEMU_IMAGE } else { BOARD_IMAGE }),
    }
}

fn built_in(elf: &[u8]) -> Result<Image<'_>, Failure> {
    Image::parse(elf).context("the built-in firmware").map_err(Failure::run)
}

/// Acts on the image in `file`, or else on the built-in one for a real board.
fn with_image(file: Option<&Path>, act: impl FnOnce(&Image) -> Result<(), Failure>) -> Result<(), Failure> {
    let Some(file) = file else { return act(&built_in(BOARD_IMAGE)?) };
    let bad = |error: anyhow::Error| Failure::input(error.context(file.display().to_string()));
    let elf = flatsat_bench::read_at_most(file, Image::MAX_BYTES).map_err(|error| bad(error.into()))?;
    act(&Image::parse(&elf).map_err(|error| bad(error.into()))?)
}

fn list() -> Result<(), Failure> {
    let probes = flatsat_flash::probes().into_iter().map(|probe| {
        let note = if probe.is_permitted { "" } else { "  (not permitted; it needs a udev rule)" };
        format!("{}  {}{note}", probe.id, probe.name)
    });
    let ports =
        flatsat_flash::serial_ports().context("cannot list the serial ports").map_err(Failure::run)?;
    let ports = ports.into_iter().map(|port| format!("{}  {}", port.path, port.description));
    for (heading, lines) in [("Debug probes", probes.collect::<Vec<_>>()), ("Serial ports", ports.collect())]
    {
        terminal::print(heading)?;
        if lines.is_empty() {
            terminal::print("  none")?;
        }
        // Devices choose their own names.
        for line in lines {
            terminal::print(format_args!("  {}", line.trim_end().replace(char::is_control, " ")))?;
        }
    }
    Ok(())
}

fn flash(image: &Image, through: Through) -> Result<(), Failure> {
    let mut bar = None;
    let outcome = flatsat_flash::flash(image, through, |step, share| {
        bar.get_or_insert_with(|| Progress::new(true)).show(share, format!("{step:?}"));
    });
    if let Some(bar) = bar {
        bar.end();
    }
    let bytes = outcome.map_err(|error| match error.is_refusal() {
        true => Failure::input(error),
        false => Failure::run(error),
    })?;
    let identity = image.identity();
    terminal::print(match through {
        Through::DryRun => {
            format!("Dry run: {identity}, {bytes} bytes, fits an {CHIP}. Nothing was written.")
        }
        Through::Probe(_) => format!("Wrote and verified {identity}, {bytes} bytes, and reset the board."),
    })
}

fn log(name: &str, source: impl Read, image: &Image) -> Result<(), Failure> {
    let failure = |error| match error {
        LogError::Read(_) => Failure::run(anyhow!("cannot read {name}: {error}")),
        _ => Failure::input(anyhow!("{name}: {error}")),
    };
    let others = [built_in(BOARD_IMAGE)?, built_in(QEMU_IMAGE)?];
    let mut reader = Reader::new(BufReader::new(source), image, &others).map_err(failure)?;
    let (mut decoded, mut damaged) = (false, false);
    while let Some(entry) = reader.read().map_err(failure)? {
        let line = match entry {
            Entry::Start(identity) => format!("--- {identity}"),
            Entry::Line(line) => line,
            Entry::Damaged => {
                // One warning serves until the next good frame.
                if !std::mem::replace(&mut damaged, true) {
                    terminal::say(format_args!("warning: {name}: skipping bytes that are no log frame"));
                }
                continue;
            }
        };
        (decoded, damaged) = (true, false);
        if let error @ Err(_) = writeln!(io::stdout(), "{}", line.replace(char::is_control, " ")) {
            return terminal::printed(error);
        }
    }
    if damaged && !decoded {
        return Err(Failure::input(anyhow!("{name}: not a board's log, which comes from its second UART")));
    }
    Ok(())
}

fn copy_out(file: &Path, elf: &[u8]) -> Result<(), Failure> {
    let written = File::create_new(file).and_then(|mut created| created.write_all(elf));
    written.with_context(|| format!("cannot create {}", file.display())).map_err(Failure::input)?;
    terminal::print(format_args!("Wrote {}: {}", file.display(), built_in(elf)?.identity()))
}
