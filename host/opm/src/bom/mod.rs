//! The mapping from OPM to the tables of a Base Object Model. The rules are in `docs/bom.md`.

mod action;
mod check;
mod entities;
mod events;
mod machines;
mod mapper;
mod parties;
mod patterns;
mod source;
mod tables;
mod unmapped;
mod write;

pub use parties::sender;
pub use tables::*;
pub use write::write;

use crate::{Index, fom};
use mapper::Mapper;

impl Bom {
    pub fn of(index: &Index) -> Self {
        let (model, mapper) = (index.model, Mapper::new(index));
        let mut unmapped = Vec::new();
        let mut bom = Self {
            name: model.name.clone(),
            author: model.author.clone(),
            date: model.date,
            patterns: mapper.patterns(),
            state_machines: mapper.state_machines(&mut unmapped),
            entity_types: mapper.entity_types(),
            event_types: mapper.event_types(),
            unmapped,
            ..Self::default()
        };
        fom::add_object_model(&mut bom, index, &mapper.generals_first);
        unmapped::complete(&mut bom, model);
        bom
    }
}
