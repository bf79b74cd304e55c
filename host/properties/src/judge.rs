//! The monitors of a running bench.

use flatsat_bench::{Plan, SettingError};
use flatsat_expr::{Condition, Source};
use flatsat_kernel::{
    Attention, Fault, FieldRef, Kernel, Level, Overseer, Oversight, Time, ValueRef, pack, unpack,
};

use crate::monitor::{Conditions, Monitor};
use crate::property::in_property;
use crate::{Property, Verdict};

/// The version of the stored state, which holds the monitors as they are laid out.
const FORMAT: u8 = 1;

/// Gives the kernel a [`Judge`], if the bench has properties.
pub fn attach(plan: &Plan, kernel: &mut Kernel) -> Result<(), SettingError> {
    let (properties, has_duration) = (Property::read_all(&plan.properties)?, plan.duration.is_some());
    let mut judge = Judge { properties, has_duration, ..Judge::default() };
    for index in 0..judge.properties.len() {
        judge.bind(index, plan.final_end(), kernel).map_err(in_property(index))?;
    }
    if !judge.properties.is_empty() {
        kernel.add_overseer(Box::new(judge));
    }
    Ok(())
}

#[derive(Default)]
pub struct Judge {
    properties: Vec<Property>,
    conditions: Vec<Conditions<FieldRef>>,
    paths: Vec<Vec<String>>,
    watched: Vec<FieldRef>,
    /// The monitors as a run starts with them.
    fresh: Vec<Monitor>,
    monitors: Vec<Monitor>,
    verdicts: Vec<Verdict>,
    stops: bool,
    has_duration: bool,
    due: Time,
    since: Time,
}

struct AsItIs<'k>(&'k Kernel);

impl Source<FieldRef> for AsItIs<'_> {
    type Error = ();

    fn value(&mut self, field: FieldRef) -> Result<ValueRef<'_>, ()> {
        self.0.read(self.0.path_of(field)).ok_or(())
    }
}

impl Judge {
    /// Whether to end the run as soon as no verdict can change any more. Set it before the run.
    pub fn stop_when_decided(&mut self, stops: bool) {
        self.stops = stops;
    }

    pub fn properties(&self) -> &[Property] {
        &self.properties
    }

    /// The paths of the fields that a property reads.
    pub fn fields(&self, property: usize) -> &[String] {
        &self.paths[property]
    }

    /// One for each property once the run has finished; none before, or if it was aborted.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// For a run that was cut off: the verdicts that going on could not have changed.
    pub fn decided(&self) -> impl Iterator<Item = Option<Verdict>> {
        self.monitors.iter().map(Monitor::decided)
    }

    /// The verdicts if the run ended with the kernel as it is, which changes nothing.
    pub fn if_ended(&self, kernel: &Kernel) -> impl Iterator<Item = Verdict> {
        self.monitors.iter().zip(&self.conditions).map(|(&(mut monitor), conditions)| {
            if monitor.decided().is_none() {
                monitor.see(kernel.now(), conditions.evaluate(&mut AsItIs(kernel)));
            }
            monitor.verdict()
        })
    }

    /// Where judging began: later than zero after restoring a state that was not judged alike.
    pub fn since(&self) -> Time {
        self.since
    }

    fn bind(&mut self, index: usize, duration: Option<Time>, kernel: &Kernel) -> Result<(), SettingError> {
        let property = &self.properties[index];
        if let Some(duration) = duration
            && let Some((key, bound)) = property.bound_beyond(duration)
        {
            return Err(SettingError::new(
                key,
                format!("{bound} is longer than the whole run of {duration}"),
            ));
        }
        let conditions = Conditions::new(property, |text| Condition::new(text, kernel))?;
        let mut paths: Vec<String> = Vec::new();
        for &field in conditions.iter().flat_map(Condition::fields) {
            if paths.iter().all(|known| known != kernel.path_of(field)) {
                paths.push(kernel.path_of(field).into());
                self.watched.push(field);
            }
        }
        self.conditions.push(conditions);
        self.paths.push(paths);
        self.fresh.push(Monitor::new(property));
        self.monitors.push(Monitor::new(property));
        Ok(())
    }

    /// A run without a duration would otherwise end with its last event, before the bounds have passed.
    fn keeps_clock_going(&self) -> bool {
        self.stops && !self.has_duration
    }

    fn begin(&mut self, now: Time) {
        self.monitors.copy_from_slice(&self.fresh);
        self.verdicts.clear();
        (self.since, self.due) = (now, Time::MAX);
    }

    /// Shows the present values to the monitors, and says whether all are decided.
    #[inline]
    fn look(&mut self, cx: &mut Oversight) -> bool {
        let (now, mut all_decided) = (cx.now(), true);
        for (monitor, conditions) in self.monitors.iter_mut().zip(&self.conditions) {
            if monitor.decided().is_none() {
                monitor.see(now, conditions.evaluate(cx));
                all_decided &= monitor.decided().is_some();
            }
        }
        all_decided
    }

    /// All that a verdict depends on: neither a property's name nor its required probability.
    fn meanings(&self) -> Vec<String> {
        self.properties.iter().map(Property::to_string).collect()
    }
}

impl Overseer for Judge {
    fn name(&self) -> &'static str {
        "properties"
    }

    fn start(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        self.watched.iter().for_each(|&field| cx.attend(field, Attention::Review));
        if self.keeps_clock_going() {
            self.watched.iter().for_each(|&field| cx.attend(field, Attention::React));
        }
        self.begin(cx.now());
        Ok(())
    }

    fn due(&self) -> Time {
        self.due
    }

    /// The review of this instant does the work.
    fn wake(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        self.due = Time::MAX;
        self.react(cx)
    }

    /// Makes the clock leave this instant even if no event is left. Its review then says what is really due.
    fn react(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        if self.keeps_clock_going() {
            self.due = cx.now() + Time::from_nanos(1);
        }
        Ok(())
    }

    fn review(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        let all_decided = self.look(cx);
        // A bound that passes unseen is found at the next look, so only a judge that stops runs needs waking.
        if self.stops {
            self.due = self.monitors.iter().map(Monitor::due).min().unwrap_or(Time::MAX);
            if all_decided {
                cx.stop("all are decided");
            }
        }
        Ok(())
    }

    fn finish(&mut self, cx: &mut Oversight) -> Result<(), Fault> {
        self.look(cx);
        self.verdicts.clear();
        self.verdicts.extend(self.monitors.iter().map(|monitor| monitor.verdict()));
        Ok(())
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        pack(&(FORMAT, self.meanings(), self.since, &self.monitors))
    }

    fn restore(&mut self, state: &[u8], cx: &mut Oversight) -> Result<(), Fault> {
        let stored: Option<(Vec<String>, Time, Vec<Monitor>)> = match state {
            [FORMAT, rest @ ..] => Some(unpack(rest)?),
            _ => None,
        };
        self.begin(cx.now());
        match stored {
            Some((meanings, since, monitors))
                if meanings == self.meanings() && monitors.len() == meanings.len() =>
            {
                (self.since, self.monitors) = (since, monitors);
            }
            _ => cx.log(
                Level::Warning,
                format_args!(
                    "the state was not stored with these properties, so they are judged from {}",
                    self.since
                ),
            ),
        }
        Ok(())
    }
}
