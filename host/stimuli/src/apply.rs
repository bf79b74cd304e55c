//! Applying an occurrence of a stimulus, and undoing it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Arguments};

use flatsat_bus::injection;
use flatsat_kernel::{
    Command, Disturbance, FieldRef, Level, Oversight, Random, Rejection, Time, Value, ValueRef,
};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::bus_fault::BusFault;
use crate::knob::{Change, Control, Knobs, Layer, Setting};
use crate::stimulus::Stimulus;
use crate::technique::{Entrance, Message, Technique, Tile};

/// Occurrences that wait to be undone, tiles and message rules, together.
const MAX_IN_EFFECT: usize = 16_384;

/// What undoing an occurrence has to take back.
#[derive(Serialize, Deserialize)]
enum Effect {
    Knobs(Vec<usize>),
    Tile,
    Disturbance(u64),
    BusFault,
}

#[derive(Serialize, Deserialize)]
struct LaidTile {
    stimulus: usize,
    members: Vec<usize>,
    ranges: Vec<[f64; 2]>,
    factor: f64,
}

/// All that stimuli have done to the bench in this run.
#[derive(Default, Serialize, Deserialize)]
pub struct Effects {
    /// One for each knob.
    pub settings: Vec<Setting>,
    /// With their stimuli, by the number of the occurrence.
    open: BTreeMap<u64, (usize, Effect)>,
    tiles: BTreeMap<u64, LaidTile>,
    /// The knobs that a tile has covered.
    tiled: Vec<usize>,
    /// The states that have ended while their models were absent.
    overdue: BTreeSet<usize>,
    #[serde(skip)]
    factors: Vec<f64>,
}

/// One occurrence at work.
pub struct Occurrence<'a, 'k> {
    pub number: u64,
    /// The stimulus's place among them all.
    pub index: usize,
    pub stimulus: &'a Stimulus,
    pub knobs: &'a Knobs,
    /// When it is undone.
    pub end: Time,
    /// Whether it has done anything, which it has if it has logged more than warnings.
    pub has_acted: bool,
    pub cx: &'a mut Oversight<'k>,
}

impl Occurrence<'_, '_> {
    fn is_for_good(&self) -> bool {
        self.end == Time::MAX
    }

    fn log(&mut self, text: Arguments) {
        self.has_acted = true;
        let (name, end) = (&self.stimulus.name, self.end);
        match self.is_for_good() {
            true => self.cx.log(Level::Information, format_args!("{name}: {text}")),
            false => self.cx.log(Level::Information, format_args!("{name}: {text}, until {end}")),
        }
    }

    fn warn(&mut self, text: Arguments) {
        self.cx.log(Level::Warning, format_args!("{}: {text}", self.stimulus.name));
    }

    fn is_present(&self, knob: usize) -> bool {
        self.cx.kernel().is_present(self.knobs.all[knob].model)
    }

    /// The places of the targets that it strikes, out of `count`.
    fn choose(
        &mut self,
        count: usize,
        random: &mut Random,
        is_eligible: impl Fn(&Self, usize) -> bool,
    ) -> Vec<usize> {
        let mut chosen: Vec<_> = (0..count).filter(|&target| is_eligible(self, target)).collect();
        let pick = self.stimulus.pick.as_ref().map(|pick| pick.count(random) as usize);
        if chosen.is_empty() {
            self.warn(format_args!("no target is left"));
        } else if let Technique::Entity { adds: true, .. } = self.stimulus.technique {
            chosen.truncate(pick.unwrap_or(1));
        } else if let Some(pick) = pick {
            chosen = chosen.partial_shuffle(random, pick).0.to_vec();
            chosen.sort_unstable();
        }
        chosen
    }

    fn fault_id(&self) -> String {
        format!("{}#{}", self.stimulus.name, self.number)
    }

    fn disturb(&mut self, message: &Message, random: &mut Random) -> Effect {
        let (loss, delay, jitter) =
            (message.loss.real(random), message.delay.time(random), message.jitter.time(random));
        self.log(format_args!("messages have loss {loss}, delay {delay} and jitter {jitter}"));
        let (senders, receivers) = (message.senders.clone(), message.receivers.clone());
        let random = Random::from_rng(random);
        Effect::Disturbance(self.cx.disturb(Disturbance { senders, receivers, loss, delay, jitter, random }))
    }

    fn strike_bus(&mut self, fault: &BusFault, random: &mut Random) -> Result<Effect, Rejection> {
        let (table, bus) = (fault.draw(random), self.cx.kernel().shop()[fault.bus].name.clone());
        let order = injection::order(&self.fault_id(), &table);
        match self.cx.obey(Command::Call(fault.inject, ValueRef::Text(&order)))? {
            Value::Text(refusal) if !refusal.is_empty() => Err(Rejection::Refused(refusal)),
            _ => {
                self.log(format_args!("{bus} has the fault {}", toml::Value::Table(table)));
                Ok(Effect::BusFault)
            }
        }
    }
}

/// A field's value, unless it would flood the log.
struct Brief<'a>(ValueRef<'a>);

impl fmt::Display for Brief<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.bytes() {
            ..=256 => self.0.fmt(f),
            bytes => write!(f, "{bytes} bytes long"),
        }
    }
}

impl Effects {
    pub fn reset(&mut self, knobs: usize) {
        self.settings.clear();
        self.settings.resize_with(knobs, Setting::default);
        self.open.clear();
        self.tiles.clear();
        self.tiled.clear();
        self.overdue.clear();
    }

    /// Says whether there is something to undo at the occurrence's end.
    pub fn apply(&mut self, it: &mut Occurrence, random: &mut Random) -> Result<bool, Rejection> {
        if self.open.len() >= MAX_IN_EFFECT {
            return Err(Rejection::Refused(format!(
                "over {MAX_IN_EFFECT} occurrences are in effect at once"
            )));
        }
        let mut turned = Vec::new();
        let effect = match &it.stimulus.technique {
            Technique::Value { targets, forces } => {
                for target in it.choose(targets.len(), random, |it, target| it.is_present(targets[target].0))
                {
                    let (knob, change) = (targets[target].0, targets[target].1.draw(random));
                    if let Some(bit) = it.knobs.all[knob].missing_bit(&change, it.cx) {
                        let path = &it.knobs.all[knob].name;
                        it.warn(format_args!("{path} is too short to have a bit {bit}, and stays as it is"));
                    } else if self.turn(knob, change.clone(), *forces, it, &mut turned)? {
                        let (path, value) = (&it.knobs.all[knob].name, Brief(self.settings[knob].shown()));
                        it.log(format_args!(
                            "{path} is {}{value}{change}",
                            if *forces { "forced to " } else { "" }
                        ));
                    }
                }
                Effect::Knobs(turned)
            }
            Technique::Entity { knobs, adds } => {
                // A model that is away, or here, only for a window must stay so if this one outlasts that.
                let has_spare = *adds && knobs.iter().any(|&knob| !it.is_present(knob));
                let joins_windows = !has_spare && it.stimulus.pick.is_none();
                let is_eligible = |it: &Occurrence, target: usize| {
                    it.is_present(knobs[target]) != *adds
                        || joins_windows && self.settings[knobs[target]].is_in_window()
                };
                for target in it.choose(knobs.len(), random, is_eligible) {
                    let name = &it.knobs.all[knobs[target]].name;
                    it.log(format_args!("{name} is {}", if *adds { "added" } else { "removed" }));
                    self.turn(knobs[target], Change::Set(Value::Bool(*adds)), false, it, &mut turned)?;
                }
                Effect::Knobs(turned)
            }
            Technique::State { state, targets } => {
                self.enter(state, targets, it, random, &mut turned)?;
                Effect::Knobs(turned)
            }
            Technique::Tile(tile) => self.lay(tile, it, random),
            Technique::Message(message) => it.disturb(message, random),
            Technique::BusFault(fault) => it.strike_bus(fault, random)?,
        };
        if !it.is_for_good() || matches!(effect, Effect::Tile | Effect::Disturbance(_)) {
            self.open.insert(it.number, (it.index, effect));
        }
        Ok(!it.is_for_good())
    }

    fn turn(
        &mut self,
        knob: usize,
        change: Change,
        forces: bool,
        it: &mut Occurrence,
        turned: &mut Vec<usize>,
    ) -> Result<bool, Rejection> {
        let layer = Layer { owner: (!it.is_for_good()).then_some(it.number), change, forces };
        let (owner, target) = (layer.owner, &it.knobs.all[knob]);
        let is_turned = self.settings[knob].push(layer, target, it.cx)?;
        match is_turned {
            true => turned.extend(owner.map(|_| knob)),
            false => it.warn(format_args!("{} is forced, and stays as it is", target.name)),
        }
        Ok(is_turned)
    }

    fn enter(
        &mut self,
        state: &str,
        targets: &[Entrance],
        it: &mut Occurrence,
        random: &mut Random,
        turned: &mut Vec<usize>,
    ) -> Result<(), Rejection> {
        let model_of = |it: &Occurrence, target: usize| match targets[target] {
            Entrance::Turn(knob, _) => it.knobs.all[knob].model,
            Entrance::Call(model, ..) => model,
        };
        for target in
            it.choose(targets.len(), random, |it, target| it.cx.kernel().is_present(model_of(it, target)))
        {
            let name = it.cx.kernel().shop()[model_of(it, target)].name.clone();
            match &targets[target] {
                &Entrance::Turn(knob, to) => {
                    it.log(format_args!("{name} enters the state {state}"));
                    self.turn(knob, Change::Set(Value::Bool(to)), false, it, turned)?;
                }
                Entrance::Call(_, entry, argument) => {
                    let argument = argument.value(random);
                    let with = if argument == Value::Nothing { "" } else { " with " };
                    it.log(format_args!("{name} enters the state {state}{with}{}", Brief(argument.view())));
                    it.cx.obey(Command::Call(*entry, argument.view()))?;
                }
            }
        }
        Ok(())
    }

    fn lay(&mut self, tile: &Tile, it: &mut Occurrence, random: &mut Random) -> Effect {
        let members = it.choose(tile.members.len(), random, |_, _| true);
        let ranges: Vec<_> =
            tile.axes.iter().map(|(_, ends)| ends.each_ref().map(|end| end.real(random))).collect();
        let factor = tile.factor.real(random);
        let region = fmt::from_fn(|f| {
            tile.axes
                .iter()
                .zip(&ranges)
                .try_for_each(|((axis, _), [low, high])| write!(f, ", {axis} from {low} to {high}"))
        });
        it.log(format_args!("a tile has the factor {factor}{region}"));
        self.tiled.extend(members.iter().map(|&member| tile.members[member].0));
        self.tiled.sort_unstable();
        self.tiled.dedup();
        self.tiles.insert(it.number, LaidTile { stimulus: it.index, members, ranges, factor });
        Effect::Tile
    }

    pub fn undo(
        &mut self,
        number: u64,
        stimuli: &[Stimulus],
        knobs: &Knobs,
        cx: &mut Oversight,
    ) -> Result<(), Rejection> {
        let Some((index, effect)) = self.open.remove(&number) else { return Ok(()) };
        let it = &mut Occurrence {
            number,
            index,
            stimulus: &stimuli[index],
            knobs,
            end: Time::MAX,
            has_acted: false,
            cx,
        };
        match (effect, &it.stimulus.technique) {
            (Effect::Knobs(turned), _) => {
                for place in turned {
                    let (knob, setting) = (&knobs.all[place], &mut self.settings[place]);
                    let was_in_effect = setting.pull(number, knob, it.cx)?;
                    let (name, value) = (&knob.name, setting.shown());
                    match (knob.control, value) {
                        _ if !was_in_effect => {
                            it.log(format_args!("over; {name} keeps what was written since"))
                        }
                        (Control::State(_), _) if !it.is_present(place) => {
                            self.overdue.insert(place);
                            it.log(format_args!("over; {name} is undone if the model comes back"));
                        }
                        (Control::Presence, ValueRef::Bool(true)) => {
                            it.log(format_args!("undone; {name} is present"))
                        }
                        (Control::Presence, _) => it.log(format_args!("undone; {name} is absent")),
                        _ => it.log(format_args!("undone; {name} is {}", Brief(value))),
                    }
                }
            }
            (Effect::Disturbance(id), _) => {
                let count = it.cx.calm(id);
                it.log(format_args!(
                    "undone; {} messages were lost and {} delayed",
                    count.lost, count.delayed
                ));
            }
            (Effect::BusFault, Technique::BusFault(fault)) => {
                let id = it.fault_id();
                it.cx.obey(Command::Call(fault.withdraw, ValueRef::Text(&id)))?;
                it.log(format_args!("undone"));
            }
            _ => {
                self.tiles.remove(&number);
                it.log(format_args!("undone"));
            }
        }
        Ok(())
    }

    /// Whether every place that they hold is among these stimuli and this many knobs.
    pub fn fit(&self, stimuli: &[&Stimulus], knobs: usize) -> bool {
        let is_knob = |&place: &usize| place < knobs;
        let open_fits = |(index, effect): &(usize, Effect)| {
            *index < stimuli.len() && !matches!(effect, Effect::Knobs(turned) if !turned.iter().all(is_knob))
        };
        let tile_fits = |laid: &LaidTile| match stimuli.get(laid.stimulus).map(|it| &it.technique) {
            Some(Technique::Tile(tile)) => laid.members.iter().all(|&member| member < tile.members.len()),
            _ => false,
        };
        self.tiled.iter().chain(&self.overdue).all(is_knob)
            && self.open.values().all(open_fits)
            && self.tiles.values().all(tile_fits)
    }

    /// Undoes what had to wait for a model to come back.
    pub fn welcome_back(&mut self, knobs: &Knobs, cx: &mut Oversight) -> Result<(), Rejection> {
        while let Some(&place) =
            self.overdue.iter().find(|&&place| cx.kernel().is_present(knobs.all[place].model))
        {
            self.overdue.remove(&place);
            self.settings[place].resume(&knobs.all[place], cx)?;
        }
        Ok(())
    }

    /// Gives each model the factor of the latest tile that it is in. Says whether a field has changed.
    pub fn follow_tiles(
        &mut self,
        stimuli: &[Stimulus],
        knobs: &Knobs,
        cx: &mut Oversight,
    ) -> Result<bool, Rejection> {
        if self.tiled.is_empty() {
            return Ok(false);
        }
        self.factors.resize(self.settings.len(), 1.0);
        self.tiled.iter().for_each(|&knob| self.factors[knob] = 1.0);
        let lies_in = |(&field, &[low, high]): (&FieldRef, &[f64; 2])| match cx.get(field) {
            ValueRef::Int(n) => (low..=high).contains(&(n as f64)),
            ValueRef::Float(x) => (low..=high).contains(&x),
            _ => false,
        };
        for laid in self.tiles.values() {
            let Technique::Tile(tile) = &stimuli[laid.stimulus].technique else { continue };
            for (knob, place) in laid.members.iter().map(|&member| &tile.members[member]) {
                if place.iter().zip(&laid.ranges).all(lies_in) {
                    self.factors[*knob] = laid.factor;
                }
            }
        }
        let mut has_changed = false;
        for &place in &self.tiled {
            let (knob, setting, factor) = (&knobs.all[place], &mut self.settings[place], self.factors[place]);
            if cx.kernel().is_present(knob.model) {
                has_changed |= setting.scale(factor, knob, cx)?;
            }
        }
        Ok(has_changed)
    }
}
