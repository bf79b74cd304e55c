//! Reads a model in any format, which it tells by the content.

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::{Error, Model, check, opcat, opl};

/// The most bytes in a model's file, packed or unpacked.
pub const MAX_BYTES: usize = 1 << 30;

/// Reads OPCAT's `.opz` or `.opx`, or OPL text. All that [`crate::model`] promises holds of the result.
pub fn read(file_name: &str, bytes: &[u8]) -> Result<Model, Error> {
    if bytes.len() > MAX_BYTES {
        let cause = format!("the file is larger than {} MiB", MAX_BYTES >> 20);
        return Err(Error { place: file_name.into(), cause });
    }
    let model = if bytes.starts_with(&[0x1f, 0x8b]) {
        opcat::read_gzip(file_name, bytes)?
    } else {
        let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let bytes = &bytes[mark..];
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
        let text = text.filter(|text| !text.contains('\0')).ok_or_else(|| Error {
            place: format!("{file_name}:{}", first_bad_line(encoding, bytes)),
            cause: "this is not text in UTF-8, or in UTF-16 with a byte order mark".into(),
        })?;
        if text.trim_start().starts_with('<') {
            opcat::read(file_name, text.as_bytes())?
        } else {
            opl::read(file_name, &text)?
        }
    };
    check::check(model)
}

fn first_bad_line(encoding: &'static Encoding, mut bytes: &[u8]) -> usize {
    let (mut decoder, mut buffer, mut line) = (encoding.new_decoder_without_bom_handling(), [0; 4096], 1);
    loop {
        let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, &mut buffer, true);
        let good = buffer[..written].iter().take_while(|&&byte| byte != 0);
        line += good.clone().filter(|&&byte| byte == b'\n').count();
        if result != DecoderResult::OutputFull || good.count() < written {
            return line;
        }
        bytes = &bytes[read..];
    }
}
