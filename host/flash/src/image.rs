//! A firmware image, and what it says of itself.

use object::read::elf::ElfFile32;
use object::{Architecture, LittleEndian, Object, ObjectSection, ObjectSymbol};

/// The firmware keeps its identity under this symbol, and sends it first in its log.
const IDENTITY_SYMBOL: &str = "FLATSAT_IDENTITY";
pub(crate) const IDENTITY_PREFIX: &str = "flatsat-node ";

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("not an ELF file, or a damaged one ({0}); give an image that `cargo xtask firmware` built")]
    NotElf(String),
    #[error("this image is for another chip ({0:?}); give one that `cargo xtask firmware` built")]
    OtherProcessor(Architecture),
    #[error(
        "not flatsat's firmware, so perhaps for another chip; give one that `cargo xtask firmware` built"
    )]
    Foreign,
}

pub struct Image<'a> {
    pub(crate) elf: &'a [u8],
    identity: &'a str,
}

impl<'a> Image<'a> {
    /// Far more than the chip's flash, even with debugging information.
    pub const MAX_BYTES: u64 = 64 << 20;

    pub fn parse(elf: &'a [u8]) -> Result<Self, ImageError> {
        let damaged = |error: object::Error| ImageError::NotElf(error.to_string());
        match object::File::parse(elf).map_err(damaged)?.architecture() {
            Architecture::Arm => {}
            other => return Err(ImageError::OtherProcessor(other)),
        }
        let file = ElfFile32::parse(elf).map_err(damaged)?;
        Ok(Self { elf, identity: identity(&file).ok_or(ImageError::Foreign)? })
    }

    /// `flatsat-node`, the board, and the start of the hash of the sources.
    pub fn identity(&self) -> &'a str {
        self.identity
    }

    pub(crate) fn board(&self) -> &'a str {
        self.identity.split(' ').nth(1).unwrap_or_default()
    }
}

fn identity<'a>(file: &ElfFile32<'a, LittleEndian>) -> Option<&'a str> {
    let symbol = file.symbol_by_name(IDENTITY_SYMBOL)?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    let bytes = section.data_range(symbol.address(), symbol.size()).ok()??;
    let text = str::from_utf8(bytes).ok()?.trim_matches('\0');
    text.starts_with(IDENTITY_PREFIX).then_some(text)
}
