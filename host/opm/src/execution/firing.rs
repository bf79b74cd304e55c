//! The life of a process: asked for, waiting, active, and ended or abandoned.

use std::mem::take;

use flatsat_kernel::Random;
use rand::Rng;

use super::alarms::Reason;
use super::engine::Engine;
use super::program::*;
use super::progress::*;
use crate::model::ThingId;

/// One of `count`. Where there is no choice, nothing is drawn.
fn draw(random: &mut Random, count: usize) -> usize {
    if count > 1 { random.random_range(0..count) } else { 0 }
}

impl Progress {
    pub fn meets(&self, process: ThingId, need: &Need) -> bool {
        need.is_met_by(self.objects[need.object].value)
            && need.contest.is_none_or(|contest| self.winners[contest].is_none_or(|it| it == process))
    }

    pub fn lacks(&self, process: ThingId, group: &Group<Need>) -> bool {
        !group.options.iter().any(|need| self.meets(process, need))
    }
}

impl Engine<'_, '_> {
    fn is_open(&self, process: ThingId, way: &Way) -> bool {
        !self.program.needs(way).iter().any(|group| self.progress.lacks(process, group))
    }

    fn fails_condition(&self, process: ThingId, way: &Way) -> bool {
        let is_condition = |group: &Group<Need>| group.options.iter().any(|need| need.is_condition);
        self.program.needs(way).iter().any(|group| is_condition(group) && self.progress.lacks(process, group))
    }

    pub fn can_start(&self, id: ThingId) -> bool {
        let Process { common, paths, .. } = &self.program.processes[id];
        let is_open = |way| self.is_open(id, way);
        is_open(common) && (paths.is_empty() || paths.iter().any(is_open))
    }

    fn is_skipped(&self, id: ThingId) -> bool {
        let Process { common, paths, .. } = &self.program.processes[id];
        let fails = |way| self.fails_condition(id, way);
        fails(common) || !paths.is_empty() && paths.iter().all(fails)
    }

    pub fn consider(&mut self, id: ThingId) {
        let (process, activity) = (&self.program.processes[id], &mut self.progress.processes[id]);
        activity.is_on_agenda = false;
        if activity.phase == Phase::Active {
            return;
        }
        if activity.turn.is_none() {
            activity.turn = activity.next_turn.take();
        }
        let (was_idle, round) = (activity.phase == Phase::Idle, activity.round);
        let is_asked = take(&mut activity.is_invoked) || activity.turn.is_some() || !was_idle;
        let is_willing = take(&mut activity.is_triggered) || process.starts_itself && !activity.is_latched;
        let starts = (is_asked || is_willing) && self.can_start(id);
        if !starts && !is_asked {
            return;
        }
        if let Some(limit) = process.limit.as_ref().filter(|_| was_idle) {
            self.set_alarm(limit.nanos, Reason::ProcessLimit, id, round);
        }
        if starts {
            self.start(id);
        } else if self.is_skipped(id) {
            self.tell(|program| format!("{} is skipped", program.names[id]));
            self.retire(id);
        } else {
            self.progress.processes[id].phase = Phase::Waiting;
        }
    }

    fn start(&mut self, id: ThingId) {
        let process = &self.program.processes[id];
        self.tell(|program| format!("{} starts", program.names[id]));
        self.count_firing(id);
        let open = process.paths.iter().filter(|way| self.is_open(id, way)).count();
        let chosen = draw(&mut self.progress.random, open);
        let path =
            (0..process.paths.len()).filter(|&path| self.is_open(id, &process.paths[path])).nth(chosen);
        let least = process.duration.least.as_nanos();
        let nanos = match process.duration.most.map(|most| most.as_nanos()) {
            Some(most) if most > least => self.progress.random.random_range(least..=most),
            _ => least,
        };
        let activity = &mut self.progress.processes[id];
        (activity.phase, activity.path, activity.is_time_up) = (Phase::Active, path, nanos == 0);
        (activity.next_level, activity.running) = (0, 0);
        activity.is_latched = !process.consumes;
        let round = activity.round;
        self.program.needs(&process.common).iter().for_each(|group| self.take_inputs(id, group));
        path.iter()
            .flat_map(|&it| self.program.needs(&process.paths[it]))
            .for_each(|group| self.take_inputs(id, group));
        if nanos > 0 {
            self.set_alarm(nanos, Reason::End, id, round);
        }
        self.go_on(id);
    }

    fn take_inputs(&mut self, id: ThingId, group: &Group<Need>) {
        let mut passed_over = 0;
        if group.is_exclusive && group.options.len() > 1 {
            let met = group.options.iter().filter(|need| self.progress.meets(id, need)).count();
            passed_over = draw(&mut self.progress.random, met);
        }
        for need in &group.options {
            if !self.progress.meets(id, need) {
                continue;
            } else if passed_over > 0 {
                passed_over -= 1;
                continue;
            }
            match need.leaves {
                Some(leaves) if need.is_deferred => {
                    self.progress.processes[id].deferred.push((need.object, leaves))
                }
                Some(leaves) => self.consume(id, need.object, leaves),
                None => {}
            }
            need.contest.into_iter().for_each(|contest| self.progress.winners[contest] = Some(id));
            if group.is_exclusive {
                break;
            }
        }
    }

    fn consume(&mut self, id: ThingId, object: ThingId, leaves: Value) {
        if leaves == PRESENT {
            let former = self.progress.objects[object].value;
            self.progress.processes[id].changing.push((object, former));
        }
        self.put(object, leaves);
    }

    /// Once nothing runs within an active process, begins its next level or ends it.
    pub fn go_on(&mut self, id: ThingId) {
        let (process, activity) = (&self.program.processes[id], &mut self.progress.processes[id]);
        if activity.running > 0 {
            return;
        }
        if let Some(level) = process.levels.get(activity.next_level) {
            (activity.next_level, activity.running) = (activity.next_level + 1, level.len());
            let turn = Turn { outer: id, round: activity.round, is_call: false };
            level.iter().for_each(|&inner| self.post(inner, Task::Begin(inner, turn)));
        } else if activity.is_time_up && activity.calls == 0 {
            let (path, deferred) = (activity.path, take(&mut activity.deferred));
            self.tell(|program| format!("{} ends", program.names[id]));
            deferred.into_iter().for_each(|(object, leaves)| self.consume(id, object, leaves));
            self.program.outcomes(&process.common).iter().for_each(|group| self.give_outcomes(id, group));
            path.iter()
                .flat_map(|&it| self.program.outcomes(&process.paths[it]))
                .for_each(|group| self.give_outcomes(id, group));
            self.release(id, |_| ABSENT);
            self.retire(id);
        }
    }

    /// An outer process hears of invocations among its subprocesses, so that it outlasts them.
    fn invoke(&mut self, invoker: ThingId, process: ThingId) {
        match self.progress.processes[invoker].turn {
            Some(turn) if self.program.processes[turn.outer].on_call.contains(&process) => {
                self.post(turn.outer, Task::Call(process, Turn { is_call: true, ..turn }));
            }
            _ => self.post(process, Task::Invoke(process)),
        }
    }

    fn give_outcomes(&mut self, id: ThingId, group: &Group<Outcome>) {
        let certain = draw(&mut self.progress.random, group.options.len());
        for (place, &outcome) in group.options.iter().enumerate() {
            if place != certain && (group.is_exclusive || self.progress.random.random()) {
                continue;
            }
            match outcome {
                Outcome::Yield(object, value) => self.put(object, value),
                Outcome::Invoke(process) => self.invoke(id, process),
                Outcome::Affect(object) => {
                    let (states, now) =
                        (self.program.objects[object].states(), self.progress.objects[object].value);
                    let mut others = states.clone().filter(|&state| state != now);
                    let count = states.len() - usize::from(states.contains(&now));
                    if let Some(state) = others.nth(draw(&mut self.progress.random, count)) {
                        self.put(object, state);
                    }
                }
            }
        }
    }

    /// Gives a value to each object that the process has left between states.
    fn release(&mut self, id: ThingId, value: impl Fn(Value) -> Value) {
        while let Some((object, former)) = self.progress.processes[id].changing.pop() {
            if self.progress.objects[object].value == PRESENT {
                self.put(object, value(former));
            }
        }
    }

    pub fn abandon(&mut self, id: ThingId) {
        let Activity { running, calls, next_level, round, .. } = self.progress.processes[id];
        if running > 0 {
            for &inner in &self.program.processes[id].levels[next_level - 1] {
                self.post(inner, Task::Cancel(inner, Turn { outer: id, round, is_call: false }));
            }
        }
        if calls > 0 {
            for &inner in &self.program.processes[id].on_call {
                self.post(inner, Task::Cancel(inner, Turn { outer: id, round, is_call: true }));
            }
        }
        self.progress.processes[id].deferred.clear();
        self.release(id, |former| former);
        self.retire(id);
    }

    fn retire(&mut self, id: ThingId) {
        let activity = &mut self.progress.processes[id];
        if take(&mut activity.phase) == Phase::Active {
            self.ports.show_idle(self.cx, id);
        }
        (activity.round, activity.running, activity.calls) = (activity.round + 1, 0, 0);
        let is_wanted = activity.is_invoked || activity.is_triggered || activity.next_turn.is_some();
        if let Some(turn) = activity.turn.take() {
            self.post(turn.outer, Task::Ended(turn));
        }
        if is_wanted || self.program.processes[id].starts_itself && self.can_start(id) {
            self.wake(id);
        }
    }
}
