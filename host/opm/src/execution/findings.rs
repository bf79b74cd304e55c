//! What a run came to, and what no run could.

use std::collections::VecDeque;

use super::ports::FINDINGS;
use super::program::*;
use super::progress::{Phase, Progress};
use crate::model::ThingId;

/// All that could happen if objects kept every value that they ever had. What is not in it never happens,
/// unless something outside the model steps in.
struct Reach<'a> {
    program: &'a Program,
    /// By object and value.
    values: Vec<Vec<bool>>,
    is_asked: Vec<bool>,
    /// By process and way.
    is_taken: Vec<Vec<bool>>,
    open: VecDeque<ThingId>,
    is_open: Vec<bool>,
}

impl<'a> Reach<'a> {
    fn of(program: &'a Program) -> Self {
        let mut reach = Self {
            program,
            values: program.objects.iter().map(|object| vec![false; object.values.places().len()]).collect(),
            is_asked: vec![false; program.names.len()],
            is_taken: program.processes.iter().map(|process| vec![false; 1 + process.paths.len()]).collect(),
            open: VecDeque::new(),
            is_open: vec![false; program.names.len()],
        };
        program.object_ids.iter().for_each(|&id| reach.enter(id, program.objects[id].initial));
        program.process_ids.iter().for_each(|&id| reach.wake(id, program.processes[id].starts_itself));
        while let Some(id) = reach.open.pop_front() {
            reach.is_open[id] = false;
            reach.try_process(id);
        }
        reach
    }

    fn wake(&mut self, process: ThingId, asks: bool) {
        self.is_asked[process] |= asks;
        if self.is_asked[process] && !std::mem::replace(&mut self.is_open[process], true) {
            self.open.push_back(process);
        }
    }

    fn time_out(&mut self, limits: impl IntoIterator<Item = &'a Limit>) {
        for &handler in limits.into_iter().flat_map(|limit| &limit.handlers) {
            if !self.is_asked[handler] {
                self.wake(handler, true);
            }
        }
    }

    fn enter(&mut self, id: ThingId, value: Value) {
        let values = self.program.values(id);
        for value in [value, value.min(PRESENT)].map(|value| value as usize) {
            if !std::mem::replace(&mut self.values[id][value], true) {
                values[value].watchers.iter().for_each(|it| self.wake(it.process, it.is_event));
                self.time_out(&values[value].limits);
            }
        }
    }

    fn lacks(&self, group: &Group<Need>) -> bool {
        !group.options.iter().any(|need| self.values[need.object][need.value as usize])
    }

    fn try_process(&mut self, id: ThingId) {
        let process = &self.program.processes[id];
        self.time_out(process.limit.as_deref());
        let is_open = |way: &Way| !self.program.needs(way).iter().any(|group| self.lacks(group));
        let open: Vec<_> = process.ways().map(is_open).collect();
        if !open[0] || open.len() > 1 && !open[1..].contains(&true) {
            return;
        }
        if !self.is_taken[id][0] {
            process.levels.iter().flatten().for_each(|&inner| self.wake(inner, true));
        }
        for (place, way) in process.ways().enumerate().filter(|(place, _)| open[*place]) {
            if std::mem::replace(&mut self.is_taken[id][place], true) {
                continue;
            }
            for &outcome in self.program.outcomes(way).iter().flat_map(|group| &group.options) {
                match outcome {
                    Outcome::Yield(object, value) => self.enter(object, value),
                    Outcome::Invoke(process) => self.wake(process, true),
                    Outcome::Affect(id) => {
                        self.program.objects[id].states().for_each(|it| self.enter(id, it))
                    }
                }
            }
        }
    }
}

/// The needs of a process that `lacks` picks: `A is s, and B exists or C exists`.
fn lacking(program: &Program, id: ThingId, lacks: impl Fn(&Group<Need>) -> bool) -> String {
    let of_way = |way: &Way| {
        let groups = program.needs(way).iter().filter(|group| lacks(group)).map(|group| {
            let options = group.options.iter().map(|need| program.phrase(need.object, need.value));
            options.collect::<Vec<_>>().join(" or ")
        });
        groups.collect::<Vec<_>>().join(", and ")
    };
    let process = &program.processes[id];
    let paths: Vec<_> = process.paths.iter().map(of_way).collect();
    let on_paths = if paths.iter().any(String::is_empty) { String::new() } else { paths.join("; or ") };
    let both = [of_way(&process.common), on_paths];
    both.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(", and ")
}

/// The texts of the fields that [`FINDINGS`] names, for the things that this part plays.
pub fn findings(program: &Program, progress: &Progress, plays: &[bool]) -> [String; FINDINGS.len()] {
    let reach = Reach::of(program);
    let [mut fired, mut objects, mut cannot_start, mut unreached, mut waiting] = [const { Vec::new() }; 5];
    for &id in program.process_ids.iter().filter(|&&id| plays[id]) {
        let (name, activity) = (&program.names[id], &progress.processes[id]);
        let is_possible = activity.fired > 0 || reach.is_taken[id][0];
        if is_possible {
            fired.push(format!("{name}: {}", activity.fired));
        } else {
            cannot_start.push(match lacking(program, id, |group| reach.lacks(group)) {
                needs if needs.is_empty() => format!("{name}: nothing that can happen starts it"),
                needs => format!("{name}: it never happens that {needs}"),
            });
        }
        let has_yet_to_start = program.processes[id].starts_itself && activity.fired == 0;
        if activity.phase == Phase::Waiting || has_yet_to_start {
            waiting
                .push(format!("{name}: until {}", lacking(program, id, |group| progress.lacks(id, group))));
        }
    }
    for &id in program.object_ids.iter().filter(|&&id| plays[id]) {
        let (object, standing) = (&program.objects[id], &progress.objects[id]);
        if object.has_states() {
            objects.push(format!("{}: {}", program.names[id], program.at(id, standing.value).label));
        }
        for state in object.states().map(|state| state as usize).filter(|&state| !standing.reached[state]) {
            let remark = if reach.values[id][state] { "" } else { " (nothing can lead there)" };
            unreached.push(format!("{}: {}{remark}", program.names[id], program.values(id)[state].label));
        }
    }
    [&progress.history, &fired, &objects, &cannot_start, &unreached, &waiting].map(|lines| lines.join("\n"))
}
