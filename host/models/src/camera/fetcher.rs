//! `camera.fetcher`: a controller that fetches the payload's pictures, saves them and ends the run.

use flatsat_bench::{Built, Period, Settings, check_range};
use flatsat_bus::{ControllerPort, ControllerSpec};
use flatsat_core::mil1553::{Command, ControllerConfig, MAX_DATA_WORDS, Message, Retry};
use flatsat_kernel::{
    Context, Entry, Fault, FieldType, Level, Model, Publisher, Random, Time, Type, ValueRef, pack, unpack,
};
use serde::Deserialize;

use super::album::Album;
use super::protocol::{self, BLOCK_BYTES, BlockId, CAMERAS, CONTROL_SUBADDRESS, Directory, Header};
use super::viewfinder::Viewfinder;
use crate::mil1553::{RetryOn, retry};

const FRAME: Time = Time::from_millis(10);
/// With the request before them, these fill 97% of a frame.
const READS_PER_FRAME: usize = 14;
/// The request's place in the controller's table; the reads follow it.
const REQUEST: usize = 0;
const FIRST_BLOCK: BlockId = BlockId { camera: 0, number: 0 };
const NO_BLOCK: BlockId = BlockId { camera: CAMERAS.len(), number: 0 };
/// How often a picture is fetched before a wrong checksum ends the run.
const MAX_PASSES: u32 = 3;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FetcherSettings {
    bus: Option<String>,
    terminal: Option<u8>,
    patience: Option<Period>,
    retries: Option<Vec<RetryOn>>,
    switch_over: Option<bool>,
    idle: bool,
}

pub struct Fetcher {
    port: ControllerPort,
    address: u8,
    /// None until it has been read, and after a wrong checksum, for which it may be to blame.
    directory: Option<Directory>,
    /// The block that is needed next. Any other is dropped, and asked for again in the next frame.
    wanted: BlockId,
    pixels: Vec<u8>,
    failed_passes: u32,
    album: Album,
    select: Entry,
    viewfinder: Option<Viewfinder>,
}

fn schedule(address: u8, retry: Retry, switch_over: bool) -> ControllerSpec {
    let request = Command::receive(address, CONTROL_SUBADDRESS, protocol::REQUEST_WORDS as u8);
    let read = Command::transmit(address, protocol::subaddress(0), MAX_DATA_WORDS as u8);
    let commands = [request].into_iter().chain([read; READS_PER_FRAME]);
    ControllerSpec {
        config: ControllerConfig { minor_frame: FRAME, switch_over, ..Default::default() },
        messages: commands
            .map(|command| Message { retry, suspended: true, ..Message::new(command) })
            .collect(),
        frames: vec![(0..=READS_PER_FRAME).collect()],
        heard: (1..=READS_PER_FRAME).collect(),
        ..Default::default()
    }
}

impl Fetcher {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let FetcherSettings { bus, terminal, patience, retries, switch_over, idle } = settings.parse()?;
        let address = check_range("terminal", terminal.unwrap_or(protocol::USUAL_ADDRESS), 0..=30)?;
        let retry = retry(retries.as_deref().unwrap_or(&[RetryOn::Same, RetryOn::Other]), 0)?;
        // Models precede buses, so this runs just before each frame starts.
        publisher.cyclic("plan_frame", Time::ZERO, FRAME);
        Ok(Box::new(Self {
            port: ControllerPort::publish(
                publisher,
                bus,
                schedule(address, retry, switch_over.unwrap_or(true)),
            )?,
            address,
            directory: None,
            wanted: if idle { NO_BLOCK } else { FIRST_BLOCK },
            pixels: Vec::new(),
            failed_passes: 0,
            album: Album::publish(publisher, patience, idle),
            // After the older entry points, which stored states know by their numbers.
            select: publisher.routine("select", Type::Int, Type::Nothing),
            viewfinder: idle.then(|| Viewfinder::publish(publisher)),
        }))
    }

    /// Begins with the camera of this number, from 1.
    fn select(&mut self, number: i64, cx: &mut Context) {
        let Some(camera) = (0..CAMERAS.len()).find(|&camera| camera as i64 + 1 == number) else {
            return cx.log(Level::Warning, format_args!("there is no camera {number}"));
        };
        (self.wanted, self.failed_passes, self.album.last_advance) =
            (BlockId { camera, number: 0 }, 0, cx.now());
        self.pixels.clear();
    }

    fn plan_frame(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let BlockId { camera, number } = self.wanted;
        let Some(name) = CAMERAS.get(camera) else {
            if self.album.is_idle() {
                (REQUEST..=READS_PER_FRAME).for_each(|place| self.port.set_enabled(cx, place, false));
            }
            return Ok(());
        };
        if let Some(patience) = self.album.overdue(cx.now()) {
            let address = self.address;
            return Err(Fault::new(format_args!(
                "terminal {address} has sent nothing of {name} for {patience}"
            )));
        }
        let (read, reads) = match self.directory {
            None => (Command::transmit(self.address, CONTROL_SUBADDRESS, protocol::DIRECTORY_WORDS as u8), 1),
            Some(directory) => {
                let reads = READS_PER_FRAME.min(directory[camera].blocks() - number);
                let [high, low] = self.wanted.encode();
                self.port.write(cx, REQUEST, &[high, low, reads as u16]);
                let blocks = |headers: &[Header]| headers.iter().map(|header| header.blocks()).sum::<usize>();
                let (before, all) = match self.album.is_idle() {
                    true => (0, directory[camera].blocks()),
                    false => (blocks(&directory[..camera]), blocks(&directory)),
                };
                cx.set(self.album.progress, (before + number) as f64 / all as f64);
                (Command::transmit(self.address, protocol::subaddress(camera), MAX_DATA_WORDS as u8), reads)
            }
        };
        self.port.set_enabled(cx, REQUEST, self.directory.is_some());
        for place in 1..=READS_PER_FRAME {
            self.port.set_command(cx, place, read);
            self.port.set_enabled(cx, place, place <= reads);
        }
        Ok(())
    }

    fn take(&mut self, cx: &mut Context, command: Command, data: &[u16]) -> Result<(), Fault> {
        let Some(directory) = self.directory else {
            if command.subaddress() == CONTROL_SUBADDRESS {
                self.directory = protocol::decode_directory(data);
            }
            return Ok(());
        };
        let Some((&id, words)) = data.split_first_chunk() else { return Ok(()) };
        if BlockId::decode(id) != Some(self.wanted) || 2 * words.len() != BLOCK_BYTES {
            return Ok(());
        }
        self.pixels.extend(words.iter().flat_map(|word| word.to_be_bytes()));
        self.wanted.number += 1;
        self.album.last_advance = cx.now();
        let header = directory[self.wanted.camera];
        if let Some(viewfinder) = &self.viewfinder {
            viewfinder.show(header, &self.pixels, cx);
        }
        if self.wanted.number == header.blocks() {
            self.finish_picture(cx, header)?;
        }
        Ok(())
    }

    fn finish_picture(&mut self, cx: &mut Context, header: Header) -> Result<(), Fault> {
        let (camera, mut pixels) = (self.wanted.camera, std::mem::take(&mut self.pixels));
        let name = CAMERAS[camera];
        pixels.truncate(header.bytes());
        self.wanted.number = 0;
        if crc32fast::hash(&pixels) != header.checksum {
            (self.directory, self.failed_passes) = (None, self.failed_passes + 1);
            if self.failed_passes == MAX_PASSES {
                return Err(Fault::new(format_args!(
                    "{name} arrived with a wrong checksum {MAX_PASSES} times"
                )));
            }
            cx.log(
                Level::Warning,
                format_args!("{name} arrived with a wrong checksum, and is fetched again"),
            );
            return Ok(());
        }
        self.wanted.camera = if self.album.is_idle() { NO_BLOCK.camera } else { camera + 1 };
        self.failed_passes = 0;
        self.album.save(cx, camera, [header.width.into(), header.height.into()], &pixels)
    }
}

impl Model for Fetcher {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if entry == self.select {
            self.select(i64::of(argument), cx);
            return Ok(());
        }
        let Some(outcome) = self.port.outcome(entry, argument) else { return self.plan_frame(cx) };
        match outcome.record.parts() {
            Some(parts) if outcome.succeeded => self.take(cx, parts.command, parts.data),
            _ => Ok(()),
        }
    }

    fn renew(&mut self, _: Random) -> bool {
        (self.directory, self.wanted) = (None, if self.album.is_idle() { NO_BLOCK } else { FIRST_BLOCK });
        (self.failed_passes, self.album.last_advance) = (0, Time::ZERO);
        self.pixels.clear();
        true
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        pack(&(self.directory, self.wanted, &self.pixels, self.failed_passes, self.album.last_advance))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        (self.directory, self.wanted, self.pixels, self.failed_passes, self.album.last_advance) =
            unpack(state)?;
        Ok(())
    }
}
