//! The file: a signature, the format's version, the content's length and CRC-32, and the content.
//! Numbers are little-endian.

use std::fs::{self, File};
use std::io::{self, Error, ErrorKind, Read, Write};
use std::path::Path;

const SIGNATURE: &[u8; 16] = b"flatsat state\r\n\0";
/// Raise it with any change to the snapshot or to a built-in model's state, and keep reading the old one.
const FORMAT: u32 = 2;
const HEADER_BYTES: usize = SIGNATURE.len() + 4 + 8 + 4;
const MAX_CONTENT_BYTES: u64 = 8 << 30;

pub const DAMAGED: &str = "the stored state is damaged";
const CUT_OFF: &str = "the stored state is cut off";

pub fn write(path: &Path, content: &[u8]) -> io::Result<u64> {
    let length = content.len() as u64;
    check_length(length)?;
    check_replaceable(path)?;
    let mut file = flatsat_bench::draft_of(path)?;
    let checksum = crc32fast::hash(content);
    let header = [SIGNATURE, &FORMAT.to_le_bytes()[..], &length.to_le_bytes(), &checksum.to_le_bytes()];
    file.write_all(&header.concat())?;
    file.write_all(content)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(HEADER_BYTES as u64 + length)
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = open(path)?.ok_or_else(|| Error::other("this is not a stored state of flatsat"))?;
    let format = u32::from_le_bytes(next(&mut file)?);
    if !(1..=FORMAT).contains(&format) {
        return Err(Error::other(format!(
            "this flatsat reads stored states of formats 1 to {FORMAT}, not {format}"
        )));
    }
    let (length, checksum) = (u64::from_le_bytes(next(&mut file)?), u32::from_le_bytes(next(&mut file)?));
    let present = file.metadata()?.len().saturating_sub(HEADER_BYTES as u64);
    if present != length {
        let cause = if present < length { CUT_OFF } else { DAMAGED };
        return Err(Error::other(format!("{cause}: it has {present} bytes of content instead of {length}")));
    }
    check_length(length)?;
    let mut content = Vec::new();
    content.try_reserve_exact(length as usize + 1)?;
    file.take(length).read_to_end(&mut content)?;
    if crc32fast::hash(&content) != checksum {
        return Err(Error::other(format!("{DAMAGED}: its checksum is wrong")));
    }
    // Format 2 ends with what stimuli have done. This byte says: nothing.
    content.extend((format == 1).then_some(0));
    Ok(content)
}

/// The file after its signature, if it has one.
fn open(path: &Path) -> io::Result<Option<File>> {
    // Opening a pipe could wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Ok(None);
    }
    let (file, mut start) = (File::open(path)?, Vec::new());
    (&file).take(SIGNATURE.len() as u64).read_to_end(&mut start)?;
    Ok(SIGNATURE.starts_with(&start).then_some(file))
}

fn next<const N: usize>(file: &mut File) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    match file.read_exact(&mut bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(Error::other(CUT_OFF)),
        outcome => outcome.map(|()| bytes),
    }
}

fn check_replaceable(path: &Path) -> io::Result<()> {
    match open(path) {
        Ok(None) => {
            Err(Error::other("this is not a stored state, and is not overwritten; name another file"))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

fn check_length(length: u64) -> io::Result<()> {
    match length <= MAX_CONTENT_BYTES {
        true => Ok(()),
        false => Err(Error::other(format!("the state is over the limit of {} GiB", MAX_CONTENT_BYTES >> 30))),
    }
}
