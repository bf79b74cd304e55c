//! Joins a draft's elements by their ids.

use std::collections::HashMap;

use super::draft::{Draft, Edge, EdgeKind, Group, Shape};
use super::values::cardinality;
use crate::Error;
use crate::model::{Cardinality, End, Fan, Link, LinkKind, Mark, Model, Nature, Origin, Relation, Zoom};

/// A process whose top edge is no more pixels than this below a level's belongs to that level.
const LEVEL_HEIGHT: u64 = 3;

#[derive(Clone, Copy)]
enum Element {
    End(End),
    Link(usize),
    Relation,
}

struct Resolver {
    model: Model,
    elements: HashMap<u64, Element>,
}

pub fn resolve(draft: Draft) -> Result<Model, Error> {
    let mut resolver = Resolver { model: draft.model, elements: HashMap::new() };
    for thing in 0..resolver.model.things.len() {
        resolver.declare(resolver.model.things[thing].origin, Element::End(End { thing, state: None }))?;
        for state in 0..resolver.model.things[thing].states.len() {
            let origin = resolver.model.things[thing].states[state].origin;
            resolver.declare(origin, Element::End(End { thing, state: Some(state) }))?;
        }
    }
    draft.edges.into_iter().try_for_each(|edge| resolver.edge(edge))?;
    draft.frames.into_iter().try_for_each(|frame| resolver.zoom(frame))?;
    draft.groups.into_iter().try_for_each(|group| resolver.fan(group))?;
    Ok(resolver.model)
}

fn at(id: u64) -> Origin {
    Origin { file: 0, mark: Mark::Id(id) }
}

impl Resolver {
    fn refuse(&self, origin: Origin, cause: String) -> Error {
        Error { place: self.model.place(origin), cause }
    }

    fn warn(&mut self, origin: Origin, text: String) {
        self.model.warnings.push(format!("{}: {text}", self.model.place(origin)));
    }

    fn declare(&mut self, origin: Origin, element: Element) -> Result<(), Error> {
        if let Mark::Id(id) = origin.mark
            && self.elements.insert(id, element).is_some()
        {
            return Err(self.refuse(origin, "two elements have this id".into()));
        }
        Ok(())
    }

    fn end(&self, origin: Origin, role: &str, id: u64) -> Result<End, Error> {
        match self.elements.get(&id) {
            Some(&Element::End(end)) => Ok(end),
            _ => {
                Err(self.refuse(origin, format!("{role} is id {id}, which no object, process or state has")))
            }
        }
    }

    fn edge(&mut self, Edge { source, destination, origin, kind }: Edge) -> Result<(), Error> {
        let source = self.end(origin, "its source", source)?;
        let destination = self.end(origin, "its destination", destination)?;
        match kind {
            EdgeKind::Link { kind, path, condition, reaction } => {
                let starts_at_process = kind == LinkKind::Result
                    || kind == LinkKind::Effect && self.model.things[source.thing].nature == Nature::Process;
                let (process, other) =
                    if starts_at_process { (source.thing, destination) } else { (destination.thing, source) };
                if !condition.trim().is_empty() {
                    self.warn(origin, format!("the link's free-text condition `{condition}` is left out"));
                }
                let paths = path.split(',').filter(|it| !it.trim().is_empty()).map(String::from).collect();
                self.declare(origin, Element::Link(self.model.links.len()))?;
                self.model.links.push(Link { kind, process, other, paths, reaction, limit: None, origin });
            }
            EdgeKind::Relation { kind, sources, destinations } => {
                if source.state.or(destination.state).is_some() {
                    self.warn(origin, "a relation of a state is read as one of its object".into());
                }
                if cardinality(&sources) != Some(Cardinality::ONE) {
                    self.warn(origin, format!("the cardinality `{sources}` at the source is left out"));
                }
                let cardinality = cardinality(&destinations).unwrap_or_else(|| {
                    self.warn(origin, format!("the cardinality `{destinations}` is read as any number"));
                    Cardinality { least: 0, most: None }
                });
                self.declare(origin, Element::Relation)?;
                let (source, destination) = (source.thing, destination.thing);
                self.model.relations.push(Relation { kind, source, destination, cardinality, origin });
            }
        }
        Ok(())
    }

    fn zoom(&mut self, mut frame: Shape) -> Result<(), Error> {
        let id = frame.id.unwrap_or_default();
        let thing = self.end(Origin::default(), "an in-zoomed thing", id)?.thing;
        let mut zoom = Zoom { thing, origin: at(id), ..Zoom::default() };
        let mut level_top = 0;
        frame.children.sort_unstable();
        for (top, child) in frame.children {
            let child = self.end(at(id), "a thing within it", child)?.thing;
            match (self.model.things[child].nature, zoom.levels.last_mut()) {
                (Nature::Object, _) => zoom.objects.push(child),
                (Nature::Process, Some(level)) if top.abs_diff(level_top) <= LEVEL_HEIGHT => {
                    level.push(child)
                }
                (Nature::Process, _) => {
                    level_top = top;
                    zoom.levels.push(vec![child]);
                }
            }
        }
        self.model.zooms.push(zoom);
        Ok(())
    }

    fn fan(&mut self, Group { is_exclusive, members }: Group) -> Result<(), Error> {
        let link = |id| match self.elements.get(id) {
            Some(&Element::Link(place)) => Ok(place),
            _ => Err(self.refuse(at(*id), "a fan has this id as a member, but no link has it".into())),
        };
        let links = members.iter().map(link).collect::<Result<_, _>>()?;
        self.model.fans.push(Fan { is_exclusive, links });
        Ok(())
    }
}
