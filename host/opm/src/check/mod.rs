//! Brings a model into the form that [`crate::model`] promises, or refuses it.

pub mod cycles;
pub mod duplicates;
pub mod names;

use crate::model::{Bounds, Link, LinkKind, Nature, Origin};
use crate::{Error, Model};

pub fn check(mut model: Model) -> Result<Model, Error> {
    names::tidy(&mut model);
    model.links.iter().try_for_each(|link| check_link(&model, link))?;
    for thing in &model.things {
        check_bounds(&model, thing.duration, &thing.name, thing.origin)?;
        for state in &thing.states {
            check_bounds(&model, state.duration, &state.name, state.origin)?;
        }
    }
    let conflicts = duplicates::merge(&mut model);
    model.warnings.extend(conflicts.iter().map(ToString::to_string));
    cycles::refuse(&model)?;
    Ok(model)
}

fn check_link(model: &Model, link: &Link) -> Result<(), Error> {
    let (process, other) = (&model.things[link.process], &model.things[link.other.thing]);
    let (thing, wanted) = match (link.kind, other.nature) {
        _ if process.nature == Nature::Object => (process, "a process"),
        (LinkKind::Invocation, Nature::Object) => (other, "a process"),
        (LinkKind::Invocation | LinkKind::TimeOut, _) | (_, Nature::Object) => {
            return check_bounds(model, link.reaction, "the link's reaction", link.origin);
        }
        (_, Nature::Process) => (other, "an object or a state"),
    };
    let cause = format!("this link needs {wanted} where it has `{}`", thing.name);
    Err(Error { place: model.place(link.origin), cause })
}

fn check_bounds(model: &Model, bounds: Bounds, name: &str, origin: Origin) -> Result<(), Error> {
    match bounds.most {
        Some(most) if most < bounds.least => Err(Error {
            place: model.place(origin),
            cause: format!("{name} cannot last at least {} and at most {most}", bounds.least),
        }),
        _ => Ok(()),
    }
}
