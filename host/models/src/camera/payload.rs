//! `camera.payload`: a terminal that serves three pictures.

use std::error::Error;
use std::io::Cursor;
use std::path::PathBuf;

use flatsat_bench::{Built, SettingError, Settings, check_range};
use flatsat_bus::{SubaddressSpec, TerminalPort, TerminalSpec};
use flatsat_core::mil1553::{Buffering, Direction, Legality, TerminalConfig};
use flatsat_kernel::{Context, Entry, Fault, Field, Model, Publisher, Random, ValueRef, pack, unpack};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use serde::Deserialize;

use super::protocol::{self, BLOCK_BYTES, BlockId, CAMERAS, CONTROL_SUBADDRESS, Header, MAX_SIDE};
use crate::mil1553::states::{CONDITIONS, States};
use crate::pictures;
use crate::power::Switch;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PayloadSettings {
    bus: Option<String>,
    address: Option<u8>,
    power: Option<bool>,
    images: Images,
    side: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `earth`, `moon` or `mars`")]
struct Images {
    earth: Option<PathBuf>,
    moon: Option<PathBuf>,
    mars: Option<PathBuf>,
}

pub struct Payload {
    port: TerminalPort,
    switch: Switch,
    states: States,
    /// The status bits that its states have raised.
    conditions: u16,
    pictures: [RgbImage; CAMERAS.len()],
    directory: Vec<u16>,
    selected: Field<i64>,
    requests: Field<i64>,
    bad_requests: Field<i64>,
}

/// `image` would paint the missing part of a JPEG grey, and say nothing.
fn is_cut_off(jpeg: &[u8]) -> bool {
    let mut decoder = zune_jpeg::JpegDecoder::new(Cursor::new(jpeg));
    decoder.set_incremental_mode(true);
    decoder.decode().is_err_and(|error| error.is_recoverable_eof())
}

fn decode(file: &[u8]) -> Result<RgbImage, Box<dyn Error>> {
    let reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    let Some(format @ (ImageFormat::Png | ImageFormat::Jpeg)) = reader.format() else {
        return Err("it is neither a PNG nor a JPEG".into());
    };
    let decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    if width > MAX_SIDE || height > MAX_SIDE {
        return Err(
            format!("it is {width} x {height} pixels, and the limit is {MAX_SIDE} x {MAX_SIDE}").into()
        );
    }
    if format == ImageFormat::Jpeg && is_cut_off(file) {
        return Err("the file ends before the picture does".into());
    }
    Ok(DynamicImage::from_decoder(decoder)?.into_rgb8())
}

fn load(settings: &Settings, camera: &str, path: PathBuf) -> Result<RgbImage, SettingError> {
    let key = format!("images.{camera}");
    decode(&settings.read_file(&key, &path)?)
        .map_err(|cause| SettingError::new(key, format!("cannot use {}: {cause}", path.display())))
}

fn bundled(picture: RgbImage, side: Option<u32>) -> Result<RgbImage, SettingError> {
    let Some(side) = side else { return Ok(picture) };
    Ok(pictures::shrunk(&picture, check_range("side", side, 1..=picture.width())?))
}

fn header(picture: &RgbImage) -> Header {
    Header {
        width: picture.width() as u16,
        height: picture.height() as u16,
        checksum: crc32fast::hash(picture),
    }
}

fn terminal(address: u8) -> TerminalSpec {
    let subaddress = |number, direction, buffering, legality| SubaddressSpec {
        number,
        direction,
        buffering,
        legality,
        heard: direction == Direction::Receive,
    };
    let request = Legality { word_counts: 1 << protocol::REQUEST_WORDS, broadcast: false };
    let queue = Buffering::Queued(protocol::MAX_BLOCKS_PER_REQUEST);
    let mut subaddresses = vec![
        subaddress(CONTROL_SUBADDRESS, Direction::Receive, Buffering::Single, request),
        subaddress(CONTROL_SUBADDRESS, Direction::Transmit, Buffering::Single, Legality::ANY),
    ];
    subaddresses.extend(
        (0..CAMERAS.len()).map(|camera| {
            subaddress(protocol::subaddress(camera), Direction::Transmit, queue, Legality::ANY)
        }),
    );
    TerminalSpec { subaddresses, ..TerminalSpec::new(TerminalConfig::new(address)) }
}

impl Payload {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let PayloadSettings { bus, address, power, images, side } = settings.parse()?;
        let port =
            TerminalPort::publish(publisher, bus, terminal(address.unwrap_or(protocol::USUAL_ADDRESS)))?;
        // All files first, so that a wrong one is refused before any picture is rendered.
        let [earth, moon, mars] = [(0, images.earth), (1, images.moon), (2, images.mars)]
            .map(|(camera, path)| path.map(|path| load(settings, CAMERAS[camera], path)).transpose());
        let (earth, moon, mars) = (earth?, moon?, mars?);
        let pictures = [
            earth.map_or_else(|| bundled(pictures::earth(), side), Ok)?,
            moon.map_or_else(|| bundled(pictures::moon(), side), Ok)?,
            mars.map_or_else(|| bundled(pictures::mars(), side), Ok)?,
        ];
        Ok(Box::new(Self {
            port,
            directory: protocol::encode_directory(pictures.each_ref().map(header)),
            pictures,
            selected: publisher.field("selected", "", 0),
            requests: publisher.field("requests", "", 0),
            bad_requests: publisher.field("bad_requests", "", 0),
            switch: Switch::publish(publisher, power.unwrap_or(true)),
            states: States::publish(publisher),
            conditions: 0,
        }))
    }

    /// Replaces the camera's queue by the blocks asked for. Gives none for a request that makes no sense.
    fn serve(&self, cx: &mut Context, request: &[u16]) -> Option<()> {
        let &[high, low, count @ ..=protocol::MAX_BLOCKS_PER_REQUEST] = request else { return None };
        let BlockId { camera, number: first } = BlockId::decode([high, low])?;
        let rest = self.pictures[camera].as_raw().get(first * BLOCK_BYTES..)?;
        let subaddress = protocol::subaddress(camera);
        self.port.discard(cx, subaddress);
        for (number, bytes) in (first..).zip(rest.chunks(BLOCK_BYTES).take(count.into())) {
            self.port.write(cx, subaddress, &protocol::encode_block(BlockId { camera, number }, bytes));
        }
        if cx.get(self.selected) != camera as i64 + 1 {
            cx.set(self.selected, camera as i64 + 1);
        }
        Some(())
    }

    fn write_directory(&self, cx: &mut Context) {
        self.port.write(cx, CONTROL_SUBADDRESS, &self.directory);
    }
}

impl Model for Payload {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.switch.start(self.port, cx);
        self.write_directory(cx);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if let Some(request) = self.port.message(entry, argument) {
            let counter = self.serve(cx, request.data).map_or(self.bad_requests, |()| self.requests);
            let count = cx.get(counter);
            cx.set(counter, count.wrapping_add(1));
        } else if let Some((place, is_raised)) = self.states.handle(entry, argument, self.port, cx) {
            let (_, bit) = CONDITIONS[place];
            self.conditions = if is_raised { self.conditions | bit } else { self.conditions & !bit };
            self.port.set_conditions(cx, self.conditions);
        } else if self.switch.handle(entry, self.port, cx) {
            self.conditions = 0;
            cx.set(self.selected, 0);
            self.write_directory(cx);
        }
        Ok(())
    }

    fn renew(&mut self, _: Random) -> bool {
        self.switch.renew();
        self.conditions = 0;
        true
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        pack(&(self.switch.is_on, self.conditions))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        // A state may end before its conditions, and then has none.
        (self.switch.is_on, self.conditions) = unpack(&[state, &[0]].concat())?;
        Ok(())
    }
}
