//! Where fetched pictures go: files in the run's folder, events, and the end of the run after the last.

use flatsat_bench::Period;
use flatsat_kernel::{Context, Event, Fault, Field, Publisher, Stopper, Time};
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use super::protocol::CAMERAS;

const USUAL_PATIENCE: Time = Time::from_secs(5);

pub struct Album {
    pub progress: Field<f64>,
    /// When a block last came.
    pub last_advance: Time,
    patience: Time,
    saved: [Event; CAMERAS.len()],
    /// `None` if someone else chooses the pictures, so that none is the last.
    stopper: Option<Stopper>,
}

impl Album {
    pub fn publish(publisher: &mut Publisher, patience: Option<Period>, is_idle: bool) -> Self {
        Self {
            progress: publisher.field("progress", "", 0.0),
            last_advance: Time::ZERO,
            patience: patience.map_or(USUAL_PATIENCE, |period| period.0),
            saved: CAMERAS.map(|camera| publisher.emits(&format!("{}.{camera}_saved", publisher.name()))),
            stopper: (!is_idle).then(|| publisher.stops()),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.stopper.is_none()
    }

    /// The patience, once it has run out.
    pub fn overdue(&self, now: Time) -> Option<Time> {
        (!self.is_idle() && now - self.last_advance > self.patience).then_some(self.patience)
    }

    pub fn save(&self, cx: &mut Context, camera: usize, size: [u32; 2], pixels: &[u8]) -> Result<(), Fault> {
        if cx.can_save() {
            let mut file = Vec::new();
            PngEncoder::new(&mut file).write_image(pixels, size[0], size[1], ExtendedColorType::Rgb8)?;
            cx.save(&format!("images/{}.png", CAMERAS[camera]), &file);
        }
        cx.emit(self.saved[camera]);
        match self.stopper {
            Some(stopper) if camera + 1 == CAMERAS.len() => {
                cx.set(self.progress, 1.0);
                cx.stop(stopper, "all three pictures have arrived");
            }
            Some(_) => {}
            None => cx.set(self.progress, 1.0),
        }
        Ok(())
    }
}
