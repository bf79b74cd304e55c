//! Decodes a board's log: defmt frames between zero bytes, and the image's identity at each start.

use std::io::{self, BufRead, Read};
use std::time::Duration;

use defmt_decoder::Table;

use crate::Image;
use crate::image::IDENTITY_PREFIX;

const BAUD: u32 = 115_200;
/// Far longer than any frame. A port at the wrong speed may never send a zero.
const MAX_FRAME_BYTES: u64 = 4096;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("the image holds no readable defmt table{0}")]
    NoTable(String),
    #[error(
        "the board runs `{0}`, and only that image can decode its log; name it with --image, \
         or update the board with `flatsat node flash`"
    )]
    OtherImage(String),
    #[error(
        "cannot open {0} ({1}); see `flatsat node list` for the ports, close any program that has it open, \
         and join the group that owns it (often `dialout`)"
    )]
    Port(String, serialport::Error),
    #[error(transparent)]
    Read(#[from] io::Error),
}

#[derive(Debug, PartialEq)]
pub enum Entry {
    /// The board has started, with the image of this identity.
    Start(String),
    /// Seconds on the board's clock, the level and the message.
    Line(String),
    Damaged,
}

/// The serial port that a board's log comes in on. Silence on it is no error.
pub struct LogPort(Box<dyn serialport::SerialPort>);

impl LogPort {
    pub fn open(path: &str) -> Result<Self, LogError> {
        let port = serialport::new(path, BAUD).timeout(Duration::from_secs(60)).open();
        port.map(Self).map_err(|error| LogError::Port(path.into(), error))
    }
}

impl Read for LogPort {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {}
                outcome => return outcome,
            }
        }
    }
}

pub struct Reader<R> {
    source: R,
    tables: Vec<(String, Table)>,
    current: usize,
}

impl<R: BufRead> Reader<R> {
    /// The first image serves until the log names one of them.
    pub fn new(source: R, first: &Image, others: &[Image]) -> Result<Self, LogError> {
        let table = |image: &Image| match Table::parse(image.elf) {
            Ok(Some(table)) => Ok((image.identity().to_owned(), table)),
            Ok(None) => Err(LogError::NoTable(String::new())),
            Err(error) => Err(LogError::NoTable(format!(": {error}"))),
        };
        let tables = [first].into_iter().chain(others).map(table).collect::<Result<_, _>>()?;
        Ok(Self { source, tables, current: 0 })
    }

    /// The next entry, or none at the end of the source.
    pub fn read(&mut self) -> Result<Option<Entry>, LogError> {
        let mut frame = vec![0];
        while frame == [0] {
            frame.clear();
            self.source.by_ref().take(MAX_FRAME_BYTES).read_until(0, &mut frame)?;
        }
        if frame.is_empty() {
            return Ok(None);
        }
        if let Some(text) =
            frame.strip_suffix(&[0]).filter(|text| text.starts_with(IDENTITY_PREFIX.as_bytes()))
        {
            let identity = String::from_utf8_lossy(text).into_owned();
            let known = self.tables.iter().position(|(known, _)| *known == identity);
            self.current = known.ok_or_else(|| LogError::OtherImage(identity.clone()))?;
            return Ok(Some(Entry::Start(identity)));
        }
        let mut decoder = self.tables[self.current].1.new_stream_decoder();
        decoder.received(&frame);
        Ok(Some(match decoder.decode() {
            Ok(line) => Entry::Line(line.display(false).to_string()),
            Err(_) => Entry::Damaged,
        }))
    }
}
