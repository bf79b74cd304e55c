//! One handler's work: objects change, and tasks are done until none is left at this instant.

use flatsat_kernel::{Context, Fault, Level, Time, ValueRef, pack};
use rand::Rng;

use super::alarms::{Alarm, Reason};
use super::ports::Ports;
use super::program::*;
use super::progress::*;
use super::split::Cast;
use crate::model::ThingId;

/// Firings at one instant, beyond 100 for each process, that are taken for a loop.
const MAX_BURST: u64 = 100_000;
/// How many more are watched, to name the processes of the loop.
const WATCHED: usize = 64;

pub struct Engine<'a, 'k> {
    pub program: &'a Program,
    pub ports: &'a Ports,
    pub cast: &'a Cast,
    pub progress: &'a mut Progress,
    pub cx: &'a mut Context<'k>,
    pub now: u64,
    pub looping: Vec<ThingId>,
}

impl Engine<'_, '_> {
    /// What exists at the start counts as having just entered its state, but not as having changed.
    pub fn begin_run(&mut self) {
        for &object in &self.program.object_ids {
            self.notice(object, self.program.objects[object].initial, false);
        }
        for &process in self.program.process_ids.iter().filter(|&&it| self.cast.plays[it]) {
            self.wake(process);
        }
    }

    pub fn ring_alarms(&mut self) -> Result<(), Fault> {
        self.progress.armed_for = None;
        while let Some(Alarm { reason, thing, stamp, .. }) =
            self.progress.next_alarm().filter(|it| it.due <= self.now)
        {
            self.progress.alarms.remove_first();
            match reason {
                Reason::End => {
                    self.progress.processes[thing].is_time_up = true;
                    self.go_on(thing);
                }
                Reason::ProcessLimit => {
                    self.tell(|program| format!("{} times out", program.names[thing]));
                    self.abandon(thing);
                    self.program.processes[thing].limit.iter().for_each(|limit| self.call_handlers(limit));
                }
                Reason::StateLimit(place) => {
                    let value = self.progress.objects[thing].value;
                    self.tell(|program| format!("{} for too long", program.phrase(thing, value)));
                    let limits = &self.program.at(thing, value).limits;
                    limits.get(place).into_iter().for_each(|limit| self.call_handlers(limit));
                    if let Some([past, next]) = limits.get(place..place + 2) {
                        self.set_alarm(next.nanos - past.nanos, Reason::StateLimit(place + 1), thing, stamp);
                    }
                }
            }
            self.work()?;
        }
        Ok(())
    }

    /// Ends every handler.
    pub fn settle(&mut self) -> Result<(), Fault> {
        self.work()?;
        let due = self.progress.next_alarm().map(|alarm| alarm.due);
        if std::mem::replace(&mut self.progress.armed_for, due) != due {
            match due {
                Some(due) => self.cx.arm(self.ports.timer, Time::from_nanos(due.saturating_sub(self.now))),
                None => self.cx.disarm(self.ports.timer),
            }
        }
        Ok(())
    }

    fn work(&mut self) -> Result<(), Fault> {
        while let Some(task) = self.progress.agenda.pop_front() {
            self.perform(task);
            if self.looping.len() >= WATCHED {
                self.looping.sort_unstable();
                self.looping.dedup();
                let names: Vec<_> = self.looping.iter().map(|&it| self.program.names[it].as_str()).collect();
                return Err(Fault::new(format_args!(
                    "time stands still in a loop of {}: give one of them a duration, or set `step`",
                    names.join(", ")
                )));
            }
        }
        Ok(())
    }

    fn perform(&mut self, task: Task) {
        let processes = &mut self.progress.processes;
        match task {
            Task::Consider(process) => self.consider(process),
            Task::Invoke(process) => {
                processes[process].is_invoked = true;
                self.wake(process);
            }
            Task::Trigger(process) => {
                processes[process].is_triggered = true;
                self.wake(process);
            }
            Task::Begin(process, turn) => {
                // Two outer processes may want it at once; they then share one performance.
                if let Some(earlier) = processes[process].next_turn.replace(turn) {
                    self.post(earlier.outer, Task::Ended(earlier));
                }
                self.wake(process);
            }
            Task::Cancel(process, turn) => {
                processes[process].next_turn.take_if(|next| *next == turn);
                if processes[process].turn == Some(turn) {
                    self.abandon(process);
                }
            }
            Task::Call(process, turn) if processes[turn.outer].round == turn.round => {
                processes[turn.outer].calls += 1;
                self.post(process, Task::Begin(process, turn));
            }
            Task::Ended(Turn { outer, round, is_call }) if processes[outer].round == round => {
                let Activity { calls, running, .. } = &mut processes[outer];
                let open = if is_call { calls } else { running };
                *open = open.saturating_sub(1);
                self.go_on(outer);
            }
            Task::Put { object, value, part } => self.enter(object, value, Some(part)),
            Task::Learn { object, value, version } if version > self.progress.objects[object].version => {
                self.progress.objects[object].version = version;
                self.notice(object, value, true);
            }
            Task::Call(..) | Task::Ended(_) | Task::Learn { .. } => {}
        }
    }

    /// Gives a task to the part that plays `thing`.
    pub fn post(&mut self, thing: ThingId, task: Task) {
        match self.cast.plays[thing] {
            true => self.progress.agenda.push_back(task),
            false => self.send(self.cast.owners[thing], task),
        }
    }

    fn send(&mut self, part: usize, task: Task) {
        let message = pack(&task).expect("a task is plain numbers");
        self.cx.raise(self.cast.peers[part].ear, ValueRef::Bytes(&message));
    }

    fn call_handlers(&mut self, limit: &Limit) {
        for &handler in &limit.handlers {
            self.post(handler, Task::Trigger(handler));
        }
    }

    pub fn wake(&mut self, process: ThingId) {
        if !std::mem::replace(&mut self.progress.processes[process].is_on_agenda, true) {
            self.progress.agenda.push_back(Task::Consider(process));
        }
    }

    pub fn set_alarm(&mut self, delay: u64, reason: Reason, thing: ThingId, stamp: u64) {
        self.progress.set_alarm(Alarm { due: self.now.saturating_add(delay), reason, thing, stamp });
    }

    pub fn count_firing(&mut self, process: ThingId) {
        let Progress { firings, burst, processes, .. } = self.progress;
        *firings += 1;
        processes[process].fired += 1;
        *burst = (self.now, if burst.0 == self.now { burst.1 + 1 } else { 1 });
        if burst.1 > MAX_BURST + 100 * self.program.process_ids.len() as u64 {
            self.looping.push(process);
        }
        self.ports.show_firing(self.cx, process, processes[process].fired, *firings);
    }

    #[inline]
    pub fn tell(&mut self, happening: impl FnOnce(&Program) -> String) {
        if self.progress.history.len() < self.ports.log_lines && self.cx.can_save() {
            let text = happening(self.program);
            self.progress.history.push(format!("{}: {text}", self.cx.now()));
            self.cx.log(Level::Information, text);
        }
    }

    /// A process of this part changes an object. Of another part's, it assumes that the message arrives.
    pub fn put(&mut self, object: ThingId, value: Value) {
        if self.cast.plays[object] {
            return self.enter(object, value, None);
        }
        self.send(self.cast.owners[object], Task::Put { object, value, part: self.cast.own_place });
        self.notice(object, value, true);
    }

    /// Changes one of this part's objects, and tells the parts that watch it, but for the one that asked.
    pub fn enter(&mut self, object: ThingId, value: Value, asker: Option<usize>) {
        if !self.ports.show_object(self.cx, self.program, object, value) {
            return;
        }
        if value != PRESENT || !self.program.objects[object].has_states() {
            self.tell(|program| program.phrase(object, value));
        }
        let standing = &mut self.progress.objects[object];
        standing.version += 1;
        standing.reached[value as usize] = true;
        let version = standing.version;
        for &part in self.cast.audiences[object].iter().filter(|&&part| Some(part) != asker) {
            self.send(part, Task::Learn { object, value, version });
        }
        self.notice(object, value, true);
    }

    /// Takes in an object's new value, and wakes the processes that it concerns.
    fn notice(&mut self, id: ThingId, value: Value, is_change: bool) {
        let (object, plays) = (&self.program.objects[id], &self.cast.plays);
        self.progress.objects[id].value = value;
        if let Some(limit) = self.program.at(id, value).limits.first().filter(|_| plays[id]) {
            self.set_alarm(limit.nanos, Reason::StateLimit(0), id, self.progress.objects[id].version);
        }
        object.contests.iter().for_each(|&contest| self.progress.winners[contest] = None);
        for &process in &object.latches {
            if self.progress.processes[process].is_latched && !self.can_start(process) {
                self.progress.processes[process].is_latched = false;
            }
        }
        let is_event = value != PRESENT || !object.has_states();
        for (watchers, is_event) in
            self.program.watchers_of(id, value).into_iter().zip([is_event, is_event && is_change])
        {
            // Whoever is woken first wins a contest.
            let is_drawn = !object.contests.is_empty() && watchers.len() > 1;
            let first = if is_drawn { self.progress.random.random_range(0..watchers.len()) } else { 0 };
            for watcher in watchers[first..].iter().chain(&watchers[..first]).filter(|it| plays[it.process]) {
                self.progress.processes[watcher.process].is_triggered |= watcher.is_event && is_event;
                self.wake(watcher.process);
            }
        }
    }
}
