//! One model over several parts: who plays what, and who must hear of it.

use std::collections::HashMap;

use flatsat_bench::{SettingError, Settings};
use flatsat_kernel::{Context, Fault, Input, Interrupt, Publisher, Type};

use super::KIND;
use super::program::Program;
use crate::Index;
use crate::model::{LinkKind, Nature, RelationKind, ThingId};

pub struct Cast {
    /// By thing: whether this part plays it.
    pub plays: Vec<bool>,
    /// If the model is split, all of the bench's models of this kind.
    pub peers: Vec<Peer>,
    pub own_place: usize,
    /// By thing, from the start of the run: places among the peers.
    pub owners: Vec<usize>,
    pub audiences: Vec<Vec<usize>>,
    /// What the claims of this model's parts open with.
    identity: String,
}

pub struct Peer {
    name: String,
    claim: Input<[u8]>,
    pub ear: Interrupt,
}

/// The thing that this one goes with.
fn holder(index: &Index, thing: ThingId) -> Option<ThingId> {
    let is_object = |id: &ThingId| index.model.things[*id].nature == Nature::Object;
    if is_object(&thing) {
        let relations = index.relations_to(thing).map(|(_, relation)| relation);
        let mut wholes =
            relations.filter(|it| matches!(it.kind, RelationKind::Exhibition | RelationKind::Aggregation));
        return wholes.next().map(|it| it.source).or_else(|| index.parent(thing));
    }
    let linked = |fits: fn(LinkKind) -> bool| {
        let mut links = index.links_of(thing).map(|(_, link)| link);
        links.find(|link| fits(link.kind) && link.other.thing != thing).map(|link| link.other.thing)
    };
    linked(|kind| kind == LinkKind::Agent)
        .or_else(|| index.exhibitor(thing))
        .or_else(|| index.parent(thing))
        .or_else(|| {
            linked(|kind| matches!(kind, LinkKind::Consumption | LinkKind::Effect | LinkKind::Result))
        })
        .or_else(|| linked(|_| true))
}

/// By thing: whether it is one of `names`, or goes with one.
pub fn named(index: &Index, key: &str, names: &[String]) -> Result<Vec<bool>, SettingError> {
    let things = &index.model.things;
    let ids: HashMap<_, _> = things.iter().map(|thing| thing.name.to_lowercase()).zip(0..).collect();
    let mut open: Vec<ThingId> = Vec::new();
    for name in names {
        let unknown = || SettingError::unknown(key, "thing", name, things.iter().map(|it| it.name.as_str()));
        open.push(*ids.get(&name.to_lowercase()).ok_or_else(unknown)?);
    }
    let mut held = vec![Vec::new(); things.len()];
    for thing in 0..things.len() {
        holder(index, thing).into_iter().for_each(|holder| held[holder].push(thing));
    }
    let mut found = vec![false; things.len()];
    while let Some(thing) = open.pop() {
        found[thing] = true;
        open.append(&mut held[thing]);
    }
    Ok(found)
}

impl Cast {
    /// `part` is what this one plays, if the model is split.
    pub fn publish(
        things: usize,
        part: Option<Vec<bool>>,
        identity: String,
        settings: &Settings,
        publisher: &mut Publisher,
    ) -> Self {
        let claim = part.iter().flat_map(|plays| identity.bytes().chain(plays.iter().map(|&it| it.into())));
        publisher.field::<[u8]>("opm.claim", "", &claim.collect::<Vec<_>>());
        let names = if part.is_some() { settings.models_of_kind(KIND) } else { Vec::new() };
        let own_place = names.iter().position(|&name| name == publisher.name()).unwrap_or(0);
        let peers = names.into_iter().map(|name| Peer {
            name: name.into(),
            claim: publisher.reads(&format!("{name}.opm.claim"), Type::Bytes),
            ear: publisher.raises(&format!("{name}.opm.hear"), Type::Bytes),
        });
        Self {
            peers: peers.collect(),
            plays: part.unwrap_or_else(|| vec![true; things]),
            own_place,
            owners: Vec::new(),
            audiences: vec![Vec::new(); things],
            identity,
        }
    }

    /// Reads what the other parts play, and refuses a split with a thing played twice or by nobody.
    pub fn meet(&mut self, program: &Program, cx: &mut Context) -> Result<(), Fault> {
        if self.peers.is_empty() || !self.owners.is_empty() {
            return Ok(());
        }
        let mut players = vec![Vec::new(); self.plays.len()];
        for (place, peer) in self.peers.iter().enumerate() {
            let claim = cx.get(peer.claim).strip_prefix(self.identity.as_bytes()).unwrap_or_default();
            players
                .iter_mut()
                .zip(claim)
                .filter(|(_, plays)| **plays == 1)
                .for_each(|(all, _)| all.push(place));
        }
        for &thing in program.object_ids.iter().chain(&program.process_ids) {
            let cause = match players[thing][..] {
                [_] => continue,
                [] => "nobody: name it in a part's `plays`, or give one part `plays_all_but`".into(),
                [one, other, ..] => format!("both {} and {}", self.peers[one].name, self.peers[other].name),
            };
            return Err(Fault::new(format_args!("bad split: {} is played by {cause}", program.names[thing])));
        }
        self.owners = players.iter().map(|all| all[0]).collect();
        for &id in program.process_ids.iter().filter(|&&id| !self.plays[id]) {
            for way in program.processes[id].ways() {
                for object in
                    program.needs(way).iter().flat_map(|group| &group.options).map(|need| need.object)
                {
                    if !self.audiences[object].contains(&self.owners[id]) {
                        self.audiences[object].push(self.owners[id]);
                    }
                }
            }
        }
        Ok(())
    }
}
