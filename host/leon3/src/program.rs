//! An ELF executable: its segments and its symbols.

use std::ops::Range;

use flatsat_sparc::Memory;
use object::read::elf::{ElfFile32, FileHeader, ProgramHeader};
use object::{Architecture, BigEndian, Object, ObjectSymbol, SymbolKind, elf};

pub type Elf<'a> = ElfFile32<'a, BigEndian>;

struct Segment {
    address: u32,
    content: Range<usize>,
    /// With the zeros that follow the content.
    bytes: u32,
}

pub struct Symbol<'a> {
    pub name: &'a str,
    pub address: u32,
    pub bytes: u32,
    pub is_data: bool,
    pub is_global: bool,
}

pub struct Program {
    file: Vec<u8>,
    segments: Vec<Segment>,
    pub entry: u32,
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("it is cut off or damaged: {cause}")
}

fn check_processor(file: &[u8]) -> Result<(), String> {
    if !file.starts_with(&elf::ELFMAG) {
        return Err("it is not an ELF file".into());
    }
    let parsed = object::File::parse(file).map_err(damaged)?;
    match parsed.architecture() {
        Architecture::Sparc if !parsed.is_little_endian() && !parsed.is_64() => Ok(()),
        other => Err(format!("it is built for another processor ({other:?}), and a LEON3 is a SPARC V8")),
    }
}

impl Program {
    pub fn parse(file: Vec<u8>) -> Result<Self, String> {
        check_processor(&file)?;
        let parsed = Elf::parse(&file).map_err(damaged)?;
        if parsed.elf_header().e_type(BigEndian) != elf::ET_EXEC {
            return Err("it is not an executable with fixed addresses; link it with -static -no-pie".into());
        }
        let mut segments = Vec::new();
        for header in parsed.elf_program_headers() {
            let (address, bytes) = (header.p_paddr(BigEndian), header.p_memsz(BigEndian));
            if header.p_type(BigEndian) == elf::PT_LOAD && bytes != 0 {
                let content =
                    header.data(BigEndian, &file[..]).ok().filter(|data| data.len() <= bytes as usize);
                let content =
                    content.ok_or_else(|| damaged(format!("the segment at {address:#010x} is not whole")))?;
                let start = if content.is_empty() { 0 } else { header.p_offset(BigEndian) as usize };
                segments.push(Segment { address, content: start..start + content.len(), bytes });
            }
        }
        if segments.is_empty() {
            return Err("it has no segment to load".into());
        }
        Ok(Self { entry: parsed.entry() as u32, segments, file })
    }

    pub fn elf(&self) -> Elf<'_> {
        Elf::parse(&self.file).expect("it was parsed before")
    }

    pub fn load(&self, memory: &mut Memory) -> Result<(), String> {
        for &Segment { address, ref content, bytes } in &self.segments {
            let outside = |error| {
                format!("its segment of {bytes} bytes at {address:#010x} lies outside memory: {error}")
            };
            memory.read(address, bytes as usize).map_err(outside)?;
            memory.write(address, &self.file[content.clone()]).map_err(outside)?;
            clear(memory, u64::from(address) + content.len() as u64..u64::from(address) + u64::from(bytes));
        }
        match memory.read(self.entry, 4) {
            Ok(_) if self.entry.is_multiple_of(4) => Ok(()),
            _ => Err(format!("its entry point {:#010x} is unaligned or outside memory", self.entry)),
        }
    }

    /// The address of a byte of the segments, counted through all of them and round again.
    pub fn nth_byte(&self, number: i64) -> u32 {
        let size = |segment: &Segment| i64::from(segment.bytes);
        let mut left = number.rem_euclid(self.segments.iter().map(size).sum());
        for segment in &self.segments {
            if left < size(segment) {
                return segment.address + left as u32;
            }
            left -= size(segment);
        }
        unreachable!("the remainder is below the sum of the sizes")
    }

    pub fn symbols(&self) -> Vec<Symbol<'_>> {
        let elf = self.elf();
        let defined = elf.symbols().filter(|symbol| symbol.section_index().is_some());
        defined
            .filter_map(|symbol| {
                Some(Symbol {
                    name: symbol.name().ok().filter(|name| !name.is_empty())?,
                    address: symbol.address() as u32,
                    bytes: symbol.size() as u32,
                    is_data: symbol.kind() == SymbolKind::Data,
                    is_global: symbol.is_global(),
                })
            })
            .collect()
    }

    /// `0x40001234 (main+0x10)`.
    pub fn describe(&self, address: u32) -> String {
        let is_loaded =
            self.segments.iter().any(|segment| address.wrapping_sub(segment.address) < segment.bytes);
        let before = self.symbols().into_iter().filter(|symbol| is_loaded && symbol.address <= address);
        match before.max_by_key(|symbol| (symbol.address, symbol.bytes)) {
            Some(symbol) => format!("{address:#010x} ({}+{:#x})", symbol.name, address - symbol.address),
            None => format!("{address:#010x}"),
        }
    }
}

/// Zeroes memory that is mapped. Pages that the guest has never written still cost nothing.
pub fn clear(memory: &mut Memory, range: Range<u64>) {
    const ZEROS: [u8; 4096] = [0; 4096];
    for address in range.clone().step_by(ZEROS.len()) {
        let bytes = ZEROS.len().min((range.end - address) as usize);
        memory.write(address as u32, &ZEROS[..bytes]).expect("the caller's range is mapped");
    }
}
