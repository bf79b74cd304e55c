//! Erases, programs, verifies and resets a board.

use std::io::Cursor;

use probe_rs::flashing::{DownloadOptions, ElfLoader, FlashProgress, ProgressEvent, ProgressOperation};
use probe_rs::integration::FakeProbe;
use probe_rs::probe::{DebugProbeError, Probe};
use probe_rs::{MemoryInterface, Permissions, Session};

use crate::devices::open_probe;
use crate::{CHIP, Image};

/// What an image for the real board calls it.
const BOARD: &str = "stm32f405";
/// DBGMCU_IDCODE, and what its low 12 bits hold in an STM32F405, 407, 415 or 417.
const ID_REGISTER: u64 = 0xE004_2000;
const DEVICE_ID: u32 = 0x413;

#[derive(Debug, thiserror::Error)]
pub enum FlashError {
    #[error(
        "no debug probe was found; plug in an ST-Link, J-Link or CMSIS-DAP v2 probe and see that \
         `flatsat node list` shows it, or try --dry-run"
    )]
    NoProbe,
    #[error("several probes are plugged in; name one with --probe:{list}")]
    SeveralProbes { list: String },
    #[error("there is no probe {wanted}; name one of these with --probe:{list}")]
    UnknownProbe { wanted: String, list: String },
    #[error("you may not open probe {0}; add a udev rule that gives your user access, and plug it in again")]
    Forbidden(String),
    #[error("cannot open probe {probe}; close any debugger that is using it")]
    Open { probe: String, source: DebugProbeError },
    #[error("this image is for {0}, not for an {CHIP} board; leave out --image to flash the built-in one")]
    OtherBoard(String),
    #[error("this image does not fit an {CHIP}; give one that `cargo xtask firmware` built")]
    DoesNotFit(#[source] Box<probe_rs::flashing::FileDownloadError>),
    #[error("the probe cannot reach the chip; check the board's power, and SWDIO, SWCLK and ground")]
    Unreachable(#[source] Box<probe_rs::Error>),
    #[error("the probe is on another chip (device id {0:#05x}), which is untouched; connect an {CHIP}")]
    OtherChip(u32),
    #[error("flashing failed, and the board may hold half an image; check power and wiring, and flash again")]
    Programming(#[source] Box<probe_rs::flashing::FlashError>),
    #[error("the image is written, but the reset failed; switch the board off and on")]
    Reset(#[source] Box<probe_rs::Error>),
    #[error("cannot set up the dry run")]
    DryRun(#[source] std::io::Error),
}

impl FlashError {
    /// Whether the user must give another image or probe, as opposed to the hardware having failed.
    pub fn is_refusal(&self) -> bool {
        !matches!(
            self,
            Self::Open { .. }
                | Self::Unreachable(_)
                | Self::Programming(_)
                | Self::Reset(_)
                | Self::DryRun(_)
        )
    }
}

#[derive(Clone, Copy)]
pub enum Through<'a> {
    /// The probe whose id begins so, or else the only one.
    Probe(Option<&'a str>),
    /// probe-rs's fake probe, which stops short of erasing. Standard output is muted meanwhile.
    DryRun,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Erasing,
    Programming,
    Verifying,
}

/// Reports each step with the share of it that is done, and returns the size of the image in bytes.
pub fn flash(image: &Image, through: Through, progress: impl FnMut(Step, f64)) -> Result<usize, FlashError> {
    if image.board() != BOARD {
        return Err(FlashError::OtherBoard(image.board().into()));
    }
    match through {
        Through::Probe(wanted) => {
            let mut session = attach(open_probe(wanted)?)?;
            check_chip(&mut session)?;
            program(&mut session, image, false, progress)
        }
        Through::DryRun => {
            // The fake probe prints every access that it gets.
            let _muted = gag::Gag::stdout().map_err(FlashError::DryRun)?;
            program(&mut attach(FakeProbe::with_mocked_core().into_probe())?, image, true, progress)
        }
    }
}

fn attach(probe: Probe) -> Result<Session, FlashError> {
    probe.attach(CHIP, Permissions::new()).map_err(|error| FlashError::Unreachable(error.into()))
}

fn check_chip(session: &mut Session) -> Result<(), FlashError> {
    let id = session.core(0).and_then(|mut core| core.read_word_32(ID_REGISTER));
    match id.map_err(|error| FlashError::Unreachable(error.into()))? & 0xFFF {
        DEVICE_ID => Ok(()),
        other => Err(FlashError::OtherChip(other)),
    }
}

fn program(
    session: &mut Session,
    image: &Image,
    dry_run: bool,
    progress: impl FnMut(Step, f64),
) -> Result<usize, FlashError> {
    let mut loader = session.target().flash_loader();
    loader
        .load_image(session, &mut Cursor::new(image.elf), ElfLoader(Default::default()), None)
        .map_err(|error| FlashError::DoesNotFit(error.into()))?;
    let mut options = DownloadOptions::new();
    options.progress = FlashProgress::new(in_shares(progress));
    options.verify = true;
    options.dry_run = dry_run;
    loader.commit(session, options).map_err(|error| FlashError::Programming(error.into()))?;
    session.core(0).and_then(|mut core| core.reset()).map_err(|error| FlashError::Reset(error.into()))?;
    Ok(loader.data().map(|(_, bytes)| bytes.len()).sum())
}

fn in_shares(mut progress: impl FnMut(Step, f64)) -> impl FnMut(ProgressEvent) {
    let step = |operation| match operation {
        ProgressOperation::Fill => None,
        ProgressOperation::Erase => Some(Step::Erasing),
        ProgressOperation::Program => Some(Step::Programming),
        ProgressOperation::Verify => Some(Step::Verifying),
    };
    let (mut totals, mut done) = ([0; 3], [0; 3]);
    move |event| match event {
        ProgressEvent::AddProgressBar { operation, total } if let Some(step) = step(operation) => {
            totals[step as usize] += total.unwrap_or(0);
        }
        ProgressEvent::Progress { operation, size, .. } if let Some(step) = step(operation) => {
            done[step as usize] += size;
            progress(step, done[step as usize] as f64 / totals[step as usize].max(1) as f64);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_with_another_id_is_refused() {
        let mut session = attach(FakeProbe::with_mocked_core().into_probe()).unwrap();
        assert!(matches!(check_chip(&mut session), Err(FlashError::OtherChip(0))));
    }

    #[test]
    fn each_step_counts_towards_its_own_total() {
        use ProgressOperation::{Erase, Program};
        let total = |operation, total| ProgressEvent::AddProgressBar { operation, total: Some(total) };
        let done = |operation, size| ProgressEvent::Progress { operation, size, time: Default::default() };
        let mut seen = Vec::new();
        [total(Erase, 64), total(Program, 40), done(Erase, 16), done(Erase, 48), done(Program, 20)]
            .into_iter()
            .for_each(in_shares(|step, share| seen.push((step, share))));
        assert_eq!(seen, [(Step::Erasing, 0.25), (Step::Erasing, 1.0), (Step::Programming, 0.5)]);
    }
}
