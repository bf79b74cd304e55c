//! `camera.operator`: selects each camera in the flight software, and saves its picture from the guest's RAM.

use flatsat_bench::{Built, Period, Settings};
use flatsat_kernel::{
    Context, Entry, Fault, Field, FieldType, Input, Level, Model, Publisher, Random, Routine, Time, Type,
    ValueRef, pack, unpack,
};
use serde::Deserialize;

use super::album::Album;
use super::protocol::{BLOCK_BYTES, CAMERAS, MAX_SIDE};

const LOOK_PERIOD: Time = Time::from_millis(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OperatorSettings {
    processor: String,
    patience: Option<Period>,
    #[serde(default)]
    on_failure: OnFailure,
    #[serde(default)]
    idle: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OnFailure {
    #[default]
    End,
    Wait,
}

pub struct Operator {
    processor: String,
    selector: Field<i64>,
    /// The guest's variables that [`Self::look`] reads, in its order.
    watched: [Input<i64>; 5],
    read_memory: Routine,
    /// A place in [`CAMERAS`]; while idle, the number of the picture that the guest last held whole, or 0.
    camera: usize,
    blocks_seen: i64,
    on_failure: OnFailure,
    album: Album,
}

impl Operator {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let OperatorSettings { processor, patience, on_failure, idle } = settings.parse()?;
        let path = |name| format!("{processor}.{name}");
        publisher.cyclic("look", LOOK_PERIOD, LOOK_PERIOD);
        Ok(Box::new(Self {
            selector: publisher.writes(&path("selector"), Type::Int),
            watched: ["delivered", "abandoned", "picture_width", "picture_height", "blocks_received"]
                .map(|name| publisher.reads(&path(name), Type::Int)),
            read_memory: publisher.calls(&path("read_memory"), Type::Text, Type::Bytes),
            camera: 0,
            blocks_seen: 0,
            on_failure,
            album: Album::publish(publisher, patience, idle),
            processor,
        }))
    }

    fn look(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let (Some(name), processor) = (CAMERAS.get(self.camera), &self.processor) else { return Ok(()) };
        let [delivered, abandoned, width, height, blocks] = self.watched.map(|variable| cx.get(variable));
        if delivered == self.number() {
            self.save(cx, self.camera, [width, height])?;
            self.camera += 1;
        } else if abandoned == self.number() {
            return Err(Fault::new(format_args!("{processor} has given up {name}; its log says why")));
        } else if delivered == 0 && std::mem::replace(&mut self.blocks_seen, blocks) != blocks {
            self.album.last_advance = cx.now();
            let pictures = self.camera as f64 + share(blocks, width, height);
            cx.set(self.album.progress, pictures / CAMERAS.len() as f64);
        } else if let Some(patience) = self.album.overdue(cx.now()) {
            return Err(Fault::new(format_args!(
                "{processor} has received nothing of {name} for {patience}"
            )));
        }
        // A reset of the processor clears the selector too.
        if self.camera < CAMERAS.len() && cx.get(self.selector) != self.number() {
            cx.set(self.selector, self.number());
        }
        Ok(())
    }

    /// Selects nothing, and saves whatever someone else has selected.
    fn look_on(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let [delivered, _, width, height, blocks] = self.watched.map(|variable| cx.get(variable));
        if std::mem::replace(&mut self.blocks_seen, blocks) != blocks {
            cx.set(self.album.progress, share(blocks, width, height));
        }
        let number = usize::try_from(delivered).ok().filter(|&number| number <= CAMERAS.len()).unwrap_or(0);
        match std::mem::replace(&mut self.camera, number) != number && number > 0 {
            true => self.save(cx, number - 1, [width, height]),
            false => Ok(()),
        }
    }

    fn number(&self) -> i64 {
        self.camera as i64 + 1
    }

    fn save(&mut self, cx: &mut Context, camera: usize, [width, height]: [i64; 2]) -> Result<(), Fault> {
        let wrong =
            || Fault::new(format_args!("{} holds no picture of {width} x {height} pixels", self.processor));
        if ![width, height].iter().all(|side| (1..=MAX_SIDE.into()).contains(side)) {
            return Err(wrong());
        }
        // In pieces, since the processor may be on a node, whose messages have a limit.
        const PIECE: usize = 1 << 20;
        let (bytes, mut pixels) = ((3 * width * height) as usize, Vec::new());
        for offset in (0..bytes).step_by(PIECE) {
            let range = format!("picture+{offset},{}", PIECE.min(bytes - offset));
            pixels.extend_from_slice(<[u8]>::of(cx.call(self.read_memory, ValueRef::Text(&range))?));
        }
        if pixels.len() != bytes {
            return Err(wrong());
        }
        self.album.last_advance = cx.now();
        self.album.save(cx, camera, [width as u32, height as u32], &pixels)
    }
}

/// How much of a picture these blocks are.
fn share(blocks: i64, width: i64, height: i64) -> f64 {
    (blocks as f64 * BLOCK_BYTES as f64 / (3.0 * width as f64 * height as f64).max(1.0)).min(1.0)
}

impl Model for Operator {
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let is_idle = self.album.is_idle();
        match (if is_idle { self.look_on(cx) } else { self.look(cx) }, self.on_failure) {
            (Err(fault), OnFailure::Wait) => {
                cx.log(Level::Error, fault);
                if !is_idle {
                    self.camera = CAMERAS.len();
                }
                Ok(())
            }
            (outcome, _) => outcome,
        }
    }

    fn renew(&mut self, _: Random) -> bool {
        (self.camera, self.blocks_seen, self.album.last_advance) = (0, 0, Time::ZERO);
        true
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        pack(&(self.camera, self.blocks_seen, self.album.last_advance))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        (self.camera, self.blocks_seen, self.album.last_advance) = unpack(state)?;
        Ok(())
    }
}
