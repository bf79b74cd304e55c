//! Repeats each property's first failing run, to record what the report shows of it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use flatsat_bench::{Plan, Registry};
use flatsat_kernel::{Fault, FieldRef, Interruption, Observation, Observer, Subject, Time, ValueRef};
use flatsat_properties::Judge;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::in_process::{build, run_to_end};
use crate::report::words;
use crate::results::{AppliedStimulus, FailingRun, Results, Series};
use crate::workers::Isolated;
use crate::{Campaign, Job};

/// How many changes of a field are kept up to the violation, and in all.
const POINTS: [usize; 2] = [750, 1000];
const STIMULI: [usize; 2] = [150, 200];
const LONGEST_TEXT: usize = 200;

#[derive(Serialize, Deserialize)]
pub(crate) struct Summons {
    variant: usize,
    property: usize,
    failing: FailingRun,
}

/// Fills the failing runs in. Gives a warning for each that did not fail again.
pub(crate) fn add(campaign: &Campaign, results: &mut Results, interruption: &Interruption) -> Vec<String> {
    let places = campaign.variants.iter().enumerate();
    let places = places.flat_map(|(index, variant)| (0..variant.questions.len()).map(move |p| (index, p)));
    let mut warnings = Vec::new();
    for ((variant, property), result) in places.zip(&mut results.properties) {
        let Some(failing) = result.failing_run.as_mut().filter(|_| !interruption.is_requested()) else {
            continue;
        };
        match summon(campaign, variant, property, failing.run, interruption) {
            Ok(recorded) => *failing = recorded,
            Err(_) if interruption.is_requested() => {}
            Err(cause) => warnings.push(format!(
                "{} failed with the seed {}, but repeating that run gave another result ({cause}); a model \
                 may depend on something besides the seed",
                result.name, failing.seed
            )),
        }
    }
    warnings
}

/// Repeats a run that violated one of a variant's properties, and records it.
pub fn repeat(campaign: &Campaign, variant: usize, property: usize, run: u64) -> Result<FailingRun, String> {
    summon(campaign, variant, property, run, &Interruption::default())
}

fn summon(
    campaign: &Campaign,
    variant: usize,
    property: usize,
    run: u64,
    interruption: &Interruption,
) -> Result<FailingRun, String> {
    if campaign.real_unit.is_some() {
        return Err(words::NOT_REPLAYABLE.into());
    }
    let (seed, replay) = (campaign.job.seed_of(run), campaign.replay(variant, run));
    let failing = FailingRun { run, seed, replay, ..FailingRun::default() };
    let summons = Summons { variant, property, failing };
    match campaign.loads_code {
        true => Isolated::new(&campaign.job, interruption).witness(summons),
        false => summons.answer(&campaign.job, &campaign.registry),
    }
}

impl Summons {
    pub fn answer(&self, job: &Job, registry: &Registry) -> Result<FailingRun, String> {
        let mut plan = job.plan(self.variant, registry).map_err(|error| error.to_string())?;
        plan.setup.seed = self.failing.seed;
        match self.record(&plan, Time::MAX)? {
            // Only now is it known which part to keep.
            (FailingRun { abridged: true, .. }, Some(at)) => Ok(self.record(&plan, at)?.0),
            (recorded, _) => Ok(recorded),
        }
    }

    fn record(&self, plan: &Plan, focus: Time) -> Result<(FailingRun, Option<Time>), String> {
        let mut kernel = build(plan)?;
        let paths =
            kernel.overseer::<Judge>().map(|judge| judge.fields(self.property).to_vec()).unwrap_or_default();
        let fields = paths.iter().map(|path| kernel.field(path)).collect::<Result<Vec<_>, _>>()?;
        fields.iter().for_each(|&field| kernel.watch(field, true));
        let traces = fields.iter().map(|&field| (field, VecDeque::new())).collect();
        let tape = Rc::new(RefCell::new(Tape { focus, traces, stimuli: VecDeque::new(), abridged: false }));
        kernel.add_observer(Box::new(Recorder(tape.clone())));
        run_to_end(&mut kernel, plan.duration).map_err(|failure| failure.to_string())?;
        let verdict = kernel.overseer::<Judge>().and_then(|judge| judge.verdicts().get(self.property));
        let at = verdict.filter(|verdict| !verdict.holds).ok_or("the property held")?.at;

        let Tape { traces, stimuli, abridged, .. } = tape.take();
        let series = |(field, (_, points)): (String, (_, Timed<Value>))| Series {
            field,
            points: points.into_iter().map(|(time, value)| (time.as_secs_f64(), value)).collect(),
        };
        let applied = |(time, text): (Time, String)| AppliedStimulus { at_s: time.as_secs_f64(), text };
        let recorded = FailingRun {
            at_s: at.map(Time::as_secs_f64),
            end_s: kernel.now().as_secs_f64(),
            trace: paths.into_iter().zip(traces).map(series).collect(),
            stimuli: stimuli.into_iter().map(applied).collect(),
            abridged,
            ..self.failing.clone()
        };
        Ok((recorded, at))
    }
}

type Timed<T> = VecDeque<(Time, T)>;

#[derive(Default)]
struct Tape {
    /// The instant around which to keep what does not all fit.
    focus: Time,
    traces: Vec<(FieldRef, Timed<Value>)>,
    stimuli: Timed<String>,
    abridged: bool,
}

/// Says whether anything had to be left out.
fn keep<T>(kept: &mut Timed<T>, new: (Time, T), focus: Time, [before, in_all]: [usize; 2]) -> bool {
    let is_early = new.0 <= focus;
    kept.push_back(new);
    match is_early {
        true => kept.len() > before && kept.pop_front().is_some(),
        false => kept.len() > in_all && kept.pop_back().is_some(),
    }
}

fn shortened(value: ValueRef) -> String {
    let text = if let ValueRef::Text(text) = value { text.into() } else { value.to_string() };
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

struct Recorder(Rc<RefCell<Tape>>);

impl Observer for Recorder {
    fn observe(
        &mut self,
        Observation { time, model_name, subject, value, .. }: Observation,
    ) -> Result<(), Fault> {
        let Tape { focus, traces, stimuli, abridged } = &mut *self.0.borrow_mut();
        match subject {
            Subject::Log(_) if model_name == "stimuli" => {
                *abridged |= keep(stimuli, (time, shortened(value)), *focus, STIMULI);
            }
            Subject::Watched(watched) => {
                let Some((_, points)) = traces.iter_mut().find(|(field, _)| field == watched) else {
                    return Ok(());
                };
                let value: Value = match value {
                    ValueRef::Bool(value) => value.into(),
                    ValueRef::Int(value) => value.into(),
                    ValueRef::Float(value) if value.is_finite() => value.into(),
                    other => shortened(other).into(),
                };
                // What counts at an instant is the last value.
                points.pop_back_if(|last| last.0 == time);
                if points.back().is_none_or(|last| last.1 != value) {
                    *abridged |= keep(points, (time, value), *focus, POINTS);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
