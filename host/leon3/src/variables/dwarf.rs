//! Variables' types, from the program's DWARF.

mod structures;

use std::collections::HashMap;

use flatsat_kernel::nearest;
use gimli::{AttributeValue, BigEndian, DwAt, DwTag, EndianSlice, Operation, UnitOffset, constants as dw};
use object::{Object, ObjectSection};

use super::shape::{Place, Shape};
use crate::program::{Program, Symbol};
pub use structures::Structures;

type Reader<'a> = EndianSlice<'a, BigEndian>;

/// References that may follow one another. It ends the circles of a damaged file.
const MAX_LINKS: usize = 32;
/// Members that a structure may have, with those of its unnamed parts.
const MAX_MEMBERS: usize = 1 << 16;

/// A debugging information entry: the number of its unit, and where it stands there.
#[derive(Clone, Copy)]
struct Node(usize, UnitOffset);

pub struct Types<'a> {
    dwarf: gimli::Dwarf<Reader<'a>>,
    units: Vec<gimli::Unit<Reader<'a>>>,
    /// By address.
    variables: HashMap<u64, Vec<Node>>,
}

/// A part of a variable: an array of these dimensions, if there are any, of this type.
struct Part {
    bit_offset: u64,
    kind: Node,
    dimensions: Vec<u64>,
    bit_field: Option<u64>,
}

impl<'a> Types<'a> {
    pub fn are_compressed(program: &Program) -> bool {
        let elf = program.elf();
        let stored =
            elf.section_by_name(".debug_info").and_then(|section| section.compressed_file_range().ok());
        stored.is_some_and(|stored| stored.format != object::CompressionFormat::None)
    }

    fn sections(program: &'a Program) -> gimli::Result<gimli::Dwarf<Reader<'a>>> {
        let elf = program.elf();
        gimli::Dwarf::load(|id| {
            let section = elf.section_by_name(id.name()).and_then(|section| section.data().ok());
            gimli::Result::Ok(Reader::new(section.unwrap_or_default(), BigEndian))
        })
    }

    pub fn read(program: &'a Program) -> gimli::Result<Self> {
        let dwarf = Self::sections(program)?;
        let (mut units, mut variables, mut headers) =
            (Vec::new(), HashMap::<_, Vec<_>>::new(), dwarf.units());
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs()? {
                let location = entry.attr_value(dw::DW_AT_location).and_then(|value| value.exprloc_value());
                let Some(location) = location.filter(|_| entry.tag() == dw::DW_TAG_variable) else {
                    continue;
                };
                let mut operations = location.operations(unit.encoding());
                let address = match (operations.next(), operations.next()) {
                    (Ok(Some(Operation::Address { address })), Ok(None)) => address,
                    (Ok(Some(Operation::AddressIndex { index })), Ok(None)) => dwarf.address(&unit, index)?,
                    _ => continue,
                };
                variables.entry(address).or_default().push(Node(units.len(), entry.offset()));
            }
            units.push(unit);
        }
        Ok(Self { dwarf, units, variables })
    }

    /// The part of a variable that the dotted `path` names; `None` if the variable has no type here.
    pub fn locate(&self, symbol: &Symbol, path: &str) -> Result<Option<Place>, String> {
        let candidates = self.variables.get(&symbol.address.into()).into_iter().flatten();
        let mut parts = candidates.filter_map(|&variable| self.part(self.declared_type(variable)?, 0));
        let Some(mut part) = parts.find(|part| self.bytes(part) == Some(symbol.bytes.into())) else {
            return Ok(None);
        };
        for step in path.split_terminator('.') {
            part =
                if part.dimensions.is_empty() { self.member(&part, step) } else { self.element(part, step) }?;
        }
        let place = self.place(&part, symbol.address);
        place.map(Some).ok_or_else(|| "its type has no size that a field can show".into())
    }

    fn attribute(&self, Node(unit, offset): Node, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.units[unit].entry(offset).ok()?.attr_value(name)
    }

    fn tag(&self, Node(unit, offset): Node) -> DwTag {
        self.units[unit].entry(offset).map_or(dw::DW_TAG_null, |entry| entry.tag())
    }

    fn number(&self, node: Node, name: DwAt) -> Option<u64> {
        self.attribute(node, name)?.udata_value()
    }

    fn name(&self, node: Node) -> Option<&'a str> {
        let name = self.dwarf.attr_string(&self.units[node.0], self.attribute(node, dw::DW_AT_name)?);
        name.ok()?.to_string().ok()
    }

    fn follow(&self, node: Node, name: DwAt) -> Option<Node> {
        match self.attribute(node, name)? {
            AttributeValue::UnitRef(offset) => Some(Node(node.0, offset)),
            AttributeValue::DebugInfoRef(offset) => (self.units.iter().enumerate())
                .find_map(|(index, unit)| Some(Node(index, offset.to_unit_offset(&unit.header)?))),
            _ => None,
        }
    }

    fn children(&self, Node(unit, offset): Node) -> Option<Vec<Node>> {
        let (mut tree, mut all) = (self.units[unit].entries_tree(Some(offset)).ok()?, Vec::new());
        let mut children = tree.root().ok()?.children();
        while let Some(child) = children.next().ok()? {
            all.push(Node(unit, child.entry().offset()));
        }
        Some(all)
    }

    /// A definition may leave its type to its declaration.
    fn declared_type(&self, variable: Node) -> Option<Node> {
        let earlier = |&node: &Node| {
            self.follow(node, dw::DW_AT_specification)
                .or_else(|| self.follow(node, dw::DW_AT_abstract_origin))
        };
        std::iter::successors(Some(variable), earlier)
            .take(MAX_LINKS)
            .find_map(|node| self.follow(node, dw::DW_AT_type))
    }

    /// Looks through names, qualifiers and arrays.
    fn part(&self, mut kind: Node, bit_offset: u64) -> Option<Part> {
        let mut dimensions = Vec::new();
        for _ in 0..MAX_LINKS {
            match self.tag(kind) {
                dw::DW_TAG_array_type => {
                    let length = |range| {
                        let by_bound = || self.number(range, dw::DW_AT_upper_bound)?.checked_add(1);
                        self.number(range, dw::DW_AT_count).or_else(by_bound).unwrap_or(0)
                    };
                    dimensions.extend(self.children(kind)?.into_iter().map(length));
                }
                dw::DW_TAG_typedef
                | dw::DW_TAG_const_type
                | dw::DW_TAG_volatile_type
                | dw::DW_TAG_restrict_type
                | dw::DW_TAG_atomic_type => {}
                _ => return Some(Part { bit_offset, kind, dimensions, bit_field: None }),
            }
            kind = self.follow(kind, dw::DW_AT_type)?;
        }
        None
    }

    fn bytes(&self, part: &Part) -> Option<u64> {
        let pointer = (self.tag(part.kind) == dw::DW_TAG_pointer_type).then_some(4);
        let element = self.number(part.kind, dw::DW_AT_byte_size).or(pointer)?;
        let bytes = part.dimensions.iter().try_fold(element, |bytes, &length| bytes.checked_mul(length));
        bytes.filter(|&bytes| bytes <= u32::MAX.into())
    }

    fn element(&self, mut part: Part, step: &str) -> Result<Part, String> {
        let length = part.dimensions.remove(0);
        let index = step.parse::<u64>().ok().filter(|&index| index < length);
        let index = index.ok_or(format!(
            "{step:?} is not an element of this array of {length}; they are numbered from 0"
        ))?;
        let bits = 8 * self.bytes(&part).ok_or("its elements have no size")?;
        Ok(Part { bit_offset: part.bit_offset.saturating_add(index.saturating_mul(bits)), ..part })
    }

    fn member(&self, whole: &Part, step: &str) -> Result<Part, String> {
        let (mut names, mut open) = (Vec::new(), vec![(whole.kind, whole.bit_offset)]);
        let mut budget = 0..MAX_MEMBERS;
        while let Some((structure, start)) = open.pop() {
            for (member, _) in self.children(structure).unwrap_or_default().into_iter().zip(&mut budget) {
                let Some(part) = self.member_part(member, start) else { continue };
                match self.name(member) {
                    Some(name) if name == step => return Ok(part),
                    Some(name) => names.push(name),
                    // An unnamed structure or union, or a base class.
                    None => open.push((part.kind, part.bit_offset)),
                }
            }
        }
        Err(match nearest(step, names) {
            Some(near) => format!("unknown member {step:?}; the nearest is {near:?}"),
            None => format!("what comes before {step:?} has no members"),
        })
    }

    fn member_part(&self, member: Node, start: u64) -> Option<Part> {
        matches!(self.tag(member), dw::DW_TAG_member | dw::DW_TAG_inheritance).then_some(())?;
        self.attribute(member, dw::DW_AT_declaration).is_none().then_some(())?;
        let bytes = match self.attribute(member, dw::DW_AT_data_member_location) {
            None => 0,
            Some(AttributeValue::Exprloc(location)) => {
                match location.operations(self.units[member.0].encoding()).next() {
                    Ok(Some(Operation::PlusConstant { value })) => value,
                    _ => return None,
                }
            }
            Some(constant) => constant.udata_value()?,
        };
        // On a big-endian processor the old attribute and the new both count from the high end.
        let bits =
            self.number(member, dw::DW_AT_data_bit_offset).or(self.number(member, dw::DW_AT_bit_offset));
        let offset = start.checked_add(bytes.checked_mul(8)?)?.checked_add(bits.unwrap_or(0))?;
        let part = self.part(self.follow(member, dw::DW_AT_type)?, offset)?;
        Some(Part { bit_field: self.number(member, dw::DW_AT_bit_size), ..part })
    }

    fn scalar(&self, kind: Node, bytes: u32) -> Shape {
        let base =
            self.follow(kind, dw::DW_AT_type).filter(|_| self.tag(kind) == dw::DW_TAG_enumeration_type);
        let base = base.and_then(|base| self.part(base, 0)).map_or(kind, |base| base.kind);
        let encoding = match self.attribute(base, dw::DW_AT_encoding) {
            Some(AttributeValue::Encoding(encoding)) => encoding,
            _ if self.tag(kind) == dw::DW_TAG_pointer_type => dw::DW_ATE_unsigned,
            _ if self.tag(kind) == dw::DW_TAG_enumeration_type => dw::DW_ATE_signed,
            _ => return Shape::Bytes,
        };
        match (encoding, bytes) {
            (dw::DW_ATE_boolean, ..=8) => Shape::Bool,
            (dw::DW_ATE_float, 4) => Shape::Float,
            (dw::DW_ATE_float, 8) => Shape::Double,
            (dw::DW_ATE_signed | dw::DW_ATE_signed_char, _) => Shape::integer(bytes, true),
            (dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF, _) => {
                Shape::integer(bytes, false)
            }
            _ => Shape::Bytes,
        }
    }

    fn place(&self, part: &Part, variable: u32) -> Option<Place> {
        let address = variable.checked_add((part.bit_offset / 8).try_into().ok()?)?;
        let bytes = self.bytes(part)? as u32;
        let element = self.bytes(&Part { dimensions: Vec::new(), ..*part })? as u32;
        let (bytes, shape) = match (self.scalar(part.kind, element), part.bit_field) {
            (shape, Some(bits)) => {
                let skipped = (part.bit_offset % 8) as u32;
                let bits = u32::try_from(bits).ok().filter(|bits| (1..=64 - skipped).contains(bits))?;
                let is_signed = matches!(shape, Shape::Integer { is_signed: true, .. });
                ((skipped + bits).div_ceil(8), Shape::Integer { is_signed, skipped, bits })
            }
            (shape, None) if part.dimensions.is_empty() => (bytes, shape),
            (Shape::Integer { bits: 16, .. }, None) => (bytes, Shape::Words),
            _ => (bytes, Shape::Bytes),
        };
        Some(Place { address, bytes, shape })
    }
}
