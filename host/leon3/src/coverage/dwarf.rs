//! Reads [`Sources`] from the program's DWARF.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Component, PathBuf};

use gimli::{AttributeValue, BigEndian, DwAt, EndianSlice, UnitOffset, constants as dw};
use object::{CompressionFormat, Object, ObjectSection, SectionKind};

use super::sources::{Function, Instruction, Line, Sources};
use crate::program::Program;

type Reader<'a> = EndianSlice<'a, BigEndian>;
type Unit<'a> = gimli::Unit<Reader<'a>>;

/// References that may follow one another. It ends the circles of a damaged file.
const MAX_LINKS: usize = 32;

impl Sources {
    pub fn read(program: &Program) -> Result<Self, String> {
        let (elf, mut sources) = (program.elf(), Self::default());
        let stored = elf.section_by_name(".debug_line").and_then(|lines| lines.compressed_file_range().ok());
        if stored.is_some_and(|stored| stored.format != CompressionFormat::None) {
            return Err("the program's line information is compressed; link it without -gz".into());
        }
        let mut sections: Vec<_> = elf.sections().filter(|it| it.kind() == SectionKind::Text).collect();
        sections.sort_by_key(|section| section.address());
        for section in sections {
            let (start, words) = (section.address() as u32, section.data().unwrap_or_default().as_chunks().0);
            let end = start.saturating_add(4 * words.len() as u32);
            if start.is_multiple_of(4) && sources.code.last().is_none_or(|last| last.end <= start) {
                sources.code.push(start..end);
                sources.instructions.extend((start..end).step_by(4).zip(words).map(|(address, &word)| {
                    Instruction { address, line: None, function: None, word: u32::from_be_bytes(word) }
                }));
            }
        }
        sources
            .read_dwarf(program)
            .map_err(|error| format!("the program's debugging information is damaged: {error}"))?;
        if sources.instructions.iter().all(|instruction| instruction.line.is_none()) {
            return Err("the program has no line information; compile it with -g, and do not strip it".into());
        }
        Ok(sources)
    }

    fn read_dwarf(&mut self, program: &Program) -> gimli::Result<()> {
        let elf = program.elf();
        let dwarf = gimli::Dwarf::load(|id| {
            let content = elf.section_by_name(id.name()).and_then(|section| section.data().ok());
            gimli::Result::Ok(Reader::new(content.unwrap_or_default(), BigEndian))
        })?;
        let (mut units, mut headers) = (Vec::new(), dwarf.units());
        while let Some(header) = headers.next()? {
            units.push(dwarf.unit(header)?);
        }
        let at_zero = program.symbols().into_iter().filter(|it| it.address == 0).map(|it| it.name).collect();
        let (paths, files) = Default::default();
        let mut walk = Walk { dwarf: &dwarf, units: &units, at_zero, paths, files, sources: self };
        (0..units.len()).try_for_each(|unit| {
            let zero = walk.read_functions(unit)?;
            walk.read_lines(unit, &zero)
        })
    }

    fn within(&mut self, range: &Range<u64>) -> &mut [Instruction] {
        let place = |address| self.instructions.partition_point(|it| u64::from(it.address) < address);
        let places = place(range.start)..place(range.end.max(range.start));
        &mut self.instructions[places]
    }

    fn is_code(&self, address: u64) -> bool {
        let is_in = |address| self.code.iter().any(|range| range.contains(&address));
        address.is_multiple_of(4) && u32::try_from(address).is_ok_and(is_in)
    }
}

/// The linker leaves what it drops at address 0, where a boot ROM has real code. Symbols tell them apart.
#[derive(Default)]
struct AtZero {
    has_dropped: bool,
    /// Of the unit's function that really is there.
    real_end: Option<u64>,
}

struct Walk<'a> {
    dwarf: &'a gimli::Dwarf<Reader<'a>>,
    units: &'a [Unit<'a>],
    /// The names of the symbols at address 0.
    at_zero: Vec<&'a str>,
    /// Places in [`Sources::files`], by path, and by unit and number there.
    paths: HashMap<String, usize>,
    files: HashMap<(usize, u64), Option<usize>>,
    sources: &'a mut Sources,
}

impl<'a> Walk<'a> {
    /// Without what would end a line of the report.
    fn text(&self, unit: usize, value: AttributeValue<Reader<'a>>) -> Option<String> {
        let text = self.dwarf.attr_string(&self.units[unit], value).ok()?;
        Some(text.to_string_lossy().replace(char::is_control, "?"))
    }

    fn path(&self, unit: usize, file: u64) -> Option<String> {
        let header = self.units[unit].line_program.as_ref()?.header();
        let (file, mut joined, mut path) = (header.file(file)?, PathBuf::new(), PathBuf::new());
        let folder = file.directory(header).filter(|_| file.directory_index() != 0);
        let parts = [self.units[unit].comp_dir.map(AttributeValue::String), folder, Some(file.path_name())];
        joined.extend(parts.into_iter().filter_map(|part| self.text(unit, part?)));
        // A header gets one record, however it was reached.
        for part in joined.components().filter(|part| *part != Component::CurDir) {
            if !(part == Component::ParentDir && path.file_name().is_some() && path.pop()) {
                path.push(part);
            }
        }
        Some(path.to_string_lossy().into_owned())
    }

    fn line(&mut self, unit: usize, file: u64, number: u64) -> Option<Line> {
        if !self.files.contains_key(&(unit, file)) {
            let place = self.path(unit, file).map(|path| {
                *self.paths.entry(path).or_insert_with_key(|path| {
                    self.sources.files.push(path.clone());
                    self.sources.files.len() - 1
                })
            });
            self.files.insert((unit, file), place);
        }
        let number = number.try_into().ok().filter(|&number| number != 0)?;
        Some(Line { file: self.files[&(unit, file)]?, number })
    }

    /// An attribute of an entry or of what it is a copy of, with the unit in which it was found.
    fn inherited(
        &self,
        (mut unit, mut offset): (usize, UnitOffset),
        name: DwAt,
    ) -> Option<(usize, AttributeValue<Reader<'a>>)> {
        for _ in 0..MAX_LINKS {
            let entry = self.units[unit].entry(offset).ok()?;
            if let Some(value) = entry.attr_value(name) {
                return Some((unit, value));
            }
            let origin = entry.attr_value(dw::DW_AT_abstract_origin);
            (unit, offset) = match origin.or_else(|| entry.attr_value(dw::DW_AT_specification))? {
                AttributeValue::UnitRef(offset) => (unit, offset),
                AttributeValue::DebugInfoRef(offset) => {
                    let after =
                        self.units.partition_point(|it| it.header.debug_info_offset() <= Some(offset));
                    let unit = after.checked_sub(1)?;
                    (unit, offset.to_unit_offset(&self.units[unit].header)?)
                }
                _ => return None,
            };
        }
        None
    }

    fn function(&mut self, node: (usize, UnitOffset), entry: u32) -> Option<Function> {
        let names = [dw::DW_AT_linkage_name, dw::DW_AT_MIPS_linkage_name, dw::DW_AT_name];
        let (unit, name) = names.into_iter().find_map(|name| self.inherited(node, name))?;
        let name = self.text(unit, name)?.replace(',', ";");
        let (unit, AttributeValue::FileIndex(file)) = self.inherited(node, dw::DW_AT_decl_file)? else {
            return None;
        };
        let number = self.inherited(node, dw::DW_AT_decl_line)?.1.udata_value()?;
        Some(Function { name, line: self.line(unit, file, number)?, entry })
    }

    fn read_functions(&mut self, unit: usize) -> gimli::Result<AtZero> {
        let (units, mut zero) = (self.units, AtZero::default());
        // The functions around the entry: their depths, and their numbers unless they are left out.
        let (mut entries, mut around) = (units[unit].entries(), Vec::<(isize, Option<u32>)>::new());
        while let Some(entry) = entries.next_dfs()? {
            while around.pop_if(|outer| outer.0 >= entry.depth()).is_some() {}
            let outer = match (entry.tag(), around.last()) {
                (dw::DW_TAG_subprogram, _) => None,
                (dw::DW_TAG_inlined_subroutine, Some(&(_, Some(outer)))) => Some(outer),
                _ => continue,
            };
            let (mut listed, mut ranges) = (self.dwarf.die_ranges(&units[unit], entry)?, Vec::new());
            while let Some(range) = listed.next()? {
                let is_code = range.begin < range.end && self.sources.is_code(range.begin);
                ranges.extend(is_code.then_some(range.begin..range.end));
            }
            let first = ranges.first();
            let mut function = first.and_then(|it| self.function((unit, entry.offset()), it.start as u32));
            if let Some(first) = first.filter(|first| first.start == 0 && outer.is_none()) {
                function = function.filter(|function| self.at_zero.contains(&&*function.name));
                zero.has_dropped |= function.is_none();
                zero.real_end = zero.real_end.or(function.as_ref().map(|_| first.end));
            }
            let number = function.map(|function| {
                let number = self.sources.functions.len() as u32;
                self.sources.functions.push((function, outer));
                for range in &ranges {
                    self.sources.within(range).iter_mut().for_each(|it| it.function = Some(number));
                }
                number
            });
            around.push((entry.depth(), number.or(outer)));
        }
        Ok(zero)
    }

    fn read_lines(&mut self, unit: usize, zero: &AtZero) -> gimli::Result<()> {
        let Some(program) = self.units[unit].line_program.clone() else { return Ok(()) };
        let (mut rows, mut sequence) = (program.rows(), Vec::new());
        while let Some((_, row)) = rows.next_row()? {
            sequence.push((row.address(), row.file_index(), row.line().map_or(0, u64::from)));
            if !row.end_sequence() {
                continue;
            }
            let start = sequence[0].0;
            let is_dropped = start == 0 && zero.has_dropped && zero.real_end != Some(row.address());
            if self.sources.is_code(start) && !is_dropped {
                for &[(start, file, number), (end, ..)] in sequence.array_windows() {
                    let line = self.line(unit, file, number);
                    self.sources.within(&(start..end)).iter_mut().for_each(|it| it.line = line);
                }
            }
            sequence.clear();
        }
        Ok(())
    }
}
