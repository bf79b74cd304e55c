//! Finds the cycles of inheritance, aggregation and in-zooming.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::model::{Origin, RelationKind, ThingId};
use crate::{Error, Model};

/// The most things that a refusal names.
const NAMED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hierarchy {
    Inheritance,
    Aggregation,
    Zooming,
}

/// One thing stands directly above another.
#[derive(Clone, Copy)]
pub struct Step {
    pub upper: ThingId,
    pub lower: ThingId,
    pub origin: Origin,
}

impl Hierarchy {
    pub const ALL: [Self; 3] = [Self::Inheritance, Self::Aggregation, Self::Zooming];

    pub fn of(kind: &RelationKind) -> Option<Self> {
        match kind {
            RelationKind::Generalization | RelationKind::Instantiation => Some(Self::Inheritance),
            RelationKind::Aggregation => Some(Self::Aggregation),
            RelationKind::Exhibition | RelationKind::Tagged { .. } => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Inheritance => "inheritance",
            Self::Aggregation => "aggregation",
            Self::Zooming => "in-zooming",
        }
    }

    pub fn steps(self, model: &Model) -> Vec<Step> {
        if self == Self::Zooming {
            let steps = model.zooms.iter().flat_map(|zoom| {
                let inner = zoom.levels.iter().flatten().chain(&zoom.objects);
                inner.map(|&lower| Step { upper: zoom.thing, lower, origin: zoom.origin })
            });
            return steps.collect();
        }
        let relations = model.relations.iter().filter(|it| Self::of(&it.kind) == Some(self));
        relations.map(|it| Step { upper: it.source, lower: it.destination, origin: it.origin }).collect()
    }
}

/// The steps that lie on cycles, in their order, each with a number for its knot of cycles.
pub fn knots(steps: &[Step]) -> Vec<(usize, Step)> {
    let graph = DiGraph::<(), (), usize>::from_edges(steps.iter().map(|step| (step.upper, step.lower)));
    let mut knots = vec![0; graph.node_count()];
    for (knot, things) in kosaraju_scc(&graph).into_iter().enumerate() {
        things.into_iter().for_each(|thing| knots[thing.index()] = knot);
    }
    let cyclic = steps.iter().filter(|step| knots[step.upper] == knots[step.lower]);
    cyclic.map(|&step| (knots[step.upper], step)).collect()
}

pub fn refuse(model: &Model) -> Result<(), Error> {
    for hierarchy in Hierarchy::ALL {
        let cyclic = knots(&hierarchy.steps(model));
        let Some(&(_, mut step)) = cyclic.last() else { continue };
        // Every thing in a knot has a step onward, so a walk comes back to one that it has passed.
        let mut onward: HashMap<_, _> = cyclic.iter().map(|&(_, step)| (step.upper, step)).collect();
        let mut walk = Vec::new();
        let mut next = step.upper;
        while let Some(found) = onward.remove(&next) {
            walk.push(found);
            (step, next) = (found, found.lower);
        }
        let cycle: Vec<_> = walk.into_iter().skip_while(|it| it.upper != step.lower).collect();
        let name = |thing: ThingId| format!("`{}`", model.things[thing].name);
        let mut names: Vec<_> = cycle.iter().take(NAMED).map(|it| name(it.upper)).collect();
        names.extend((cycle.len() > NAMED).then(|| format!("{} more", cycle.len() - NAMED)));
        names.push(name(step.lower));
        let cause = format!("{} forms a cycle: {}", hierarchy.name(), names.join(" > "));
        return Err(Error { place: model.place(cycle[0].origin), cause });
    }
    Ok(())
}
