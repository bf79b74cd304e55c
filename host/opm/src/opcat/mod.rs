//! Reads OPCAT's files as a stream: `.opx` is XML, and `.opz` is the same in gzip.

mod draft;
mod resolve;
mod values;
mod xml;

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Model};

/// Any gzip may unpack to this many bytes, and a larger one to [`MAX_RATIO`] times its size.
const SMALL_XML: usize = 16 << 20;
const MAX_RATIO: usize = 200;

pub fn read(file_name: &str, input: impl BufRead) -> Result<Model, Error> {
    let mut draft = draft::Draft::default();
    xml::walk(file_name, input, &mut draft)?;
    if !draft.has_structure {
        let cause = "this is no OPCAT model: it has no `OPMSystem` with a `LogicalStructure`".into();
        return Err(Error { place: file_name.into(), cause });
    }
    if draft.model.name.trim().is_empty() {
        draft.model.name = Path::new(file_name).file_stem().unwrap_or_default().to_string_lossy().into();
    }
    draft.model.files.push(file_name.into());
    resolve::resolve(draft)
}

pub fn read_gzip(file_name: &str, bytes: &[u8]) -> Result<Model, Error> {
    let limit = bytes.len().saturating_mul(MAX_RATIO).clamp(SMALL_XML, crate::read::MAX_BYTES);
    let input = Unpacked { gzip: MultiGzDecoder::new(bytes), count: 0, limit };
    read(file_name, BufReader::with_capacity(1 << 16, input))
}

struct Unpacked<'a> {
    gzip: MultiGzDecoder<&'a [u8]>,
    count: usize,
    limit: usize,
}

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count =
            self.gzip.read(buffer).map_err(|cause| io::Error::other(format!("broken gzip: {cause}")))?;
        self.count += count;
        if self.count > self.limit {
            let limit = self.limit >> 20;
            return Err(io::Error::other(format!(
                "the gzip unpacks to more than {limit} MiB, the limit for a file of its size"
            )));
        }
        Ok(count)
    }
}
