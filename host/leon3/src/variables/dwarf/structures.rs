//! Where the members of named structures lie.

use std::collections::HashMap;

use gimli::constants as dw;

use super::{Node, Types};
use crate::program::Program;

pub struct Structures<'a> {
    types: Types<'a>,
    found: HashMap<&'a str, Node>,
}

impl<'a> Structures<'a> {
    /// Reads no further than the definitions of these tags or type names, which mostly come early.
    pub fn find(program: &'a Program, names: &[&str]) -> Result<Self, String> {
        if Types::are_compressed(program) {
            return Err("its debug sections are compressed; build it with -gz=none".into());
        }
        Self::search(program, names).map_err(|error| format!("its DWARF is damaged: {error}"))
    }

    fn search(program: &'a Program, names: &[&str]) -> gimli::Result<Self> {
        let mut types =
            Types { dwarf: Types::sections(program)?, units: Vec::new(), variables: HashMap::new() };
        let (mut found, mut headers) = (HashMap::new(), types.dwarf.units());
        while let Some(header) = headers.next()?.filter(|_| found.len() < names.len()) {
            let root = Node(types.units.len(), gimli::UnitOffset(header.header_size()));
            types.units.push(types.dwarf.unit(header)?);
            for node in types.children(root).unwrap_or_default() {
                if matches!(types.tag(node), dw::DW_TAG_structure_type | dw::DW_TAG_typedef)
                    && let Some(name) = types.name(node).filter(|name| names.contains(name))
                    && types.part(node, 0).is_some_and(|part| types.bytes(&part).is_some())
                {
                    found.entry(name).or_insert(node);
                }
            }
        }
        Ok(Self { types, found })
    }

    /// The offset and the size of the member at a dotted path.
    pub fn member(&self, structure: &str, path: &str) -> Result<(u32, u32), String> {
        let whole = self.found.get(structure).and_then(|&node| self.types.part(node, 0));
        let whole = whole.ok_or_else(|| format!("its DWARF lacks {structure}; compile it with -g"))?;
        let part = path.split('.').try_fold(whole, |part, step| self.types.member(&part, step));
        let part = part.map_err(|cause| format!("{structure}.{path}: {cause}"))?;
        let place = self.types.place(&part, 0).ok_or_else(|| format!("{structure}.{path} has no size"))?;
        Ok((place.address, place.bytes))
    }

    pub fn offset(&self, structure: &str, path: &str) -> Result<u32, String> {
        self.member(structure, path).map(|(offset, _)| offset)
    }
}
