//! Field storage, and what follows a write: connections, interrupts, recording and nodes' copies.

use crate::kernel::{Binding, Kernel, ModelId, Target};
use crate::oversight::Attendants;
use crate::pipeline::Serial;
use crate::router::Address;
use crate::{Fault, FieldRef, Subject, Value, ValueRef};

pub(crate) type FieldId = usize;

/// Words that may wait in one outbox.
const MAX_OUTBOX: usize = 1 << 24;

/// What every access needs.
struct Cell {
    value: Value,
    /// Something follows a write, and the field is not yet in the list of written ones.
    watched: bool,
    /// It is forced, or a call in flight to a node may be about to write it.
    special: bool,
    forced: bool,
}

/// Who cares about a field.
#[derive(Default)]
pub(crate) struct Interest {
    pub path: String,
    pub owner: ModelId,
    pub is_outbox: bool,
    pub on_write: Option<Target>,
    pub column: Option<usize>,
    pub is_watched: bool,
    pub attendants: Attendants,
    pub connected_to: Vec<FieldId>,
    /// The models on nodes that keep a copy, each with its handle. On a node: the handles that
    /// may write this copy.
    pub copies: Vec<(ModelId, u32)>,
    /// The pipelined models whose writes reach the field.
    pub late_writers: Vec<ModelId>,
    /// The latest call whose write to the field a connection has since replaced.
    pub outdates: Serial,
}

#[derive(Default)]
pub(crate) struct Fields {
    cells: Vec<Cell>,
    pub interests: Vec<Interest>,
    /// The field behind each handle, model after model.
    pub handles: Vec<u32>,
    written: Vec<FieldId>,
    /// How many of those belong to a handler further out, which passes them on itself.
    written_outside: usize,
    scratch: Value,
}

impl Fields {
    pub fn add(&mut self, value: Value, interest: Interest) -> FieldId {
        self.cells.push(Cell { value, watched: false, special: false, forced: false });
        self.interests.push(interest);
        self.cells.len() - 1
    }

    /// Sets the cells' flags, once the interests are complete.
    pub fn seal(&mut self) {
        (0..self.cells.len()).for_each(|field| self.set_flags(field));
    }

    fn set_flags(&mut self, field: FieldId) {
        let Interest { on_write, column, is_watched, attendants, connected_to, copies, late_writers, .. } =
            &self.interests[field];
        let is_output = column.is_some() || *is_watched || attendants.any();
        let cell = &mut self.cells[field];
        cell.watched = is_output || on_write.is_some() || !connected_to.is_empty() || !copies.is_empty();
        cell.special = cell.forced || !late_writers.is_empty();
    }

    pub fn set_watched(&mut self, field: FieldId, is_watched: bool) {
        self.interests[field].is_watched = is_watched;
        self.set_flags(field);
    }

    pub fn attend(&mut self, field: FieldId, attendants: Attendants) {
        self.interests[field].attendants.add(attendants);
        self.set_flags(field);
    }

    /// Gives a field of a bench without nodes its first value again.
    #[inline]
    pub fn reset(&mut self, field: FieldId, initial: ValueRef) {
        let cell = &mut self.cells[field];
        cell.value.assign(initial);
        (cell.forced, cell.special) = (false, false);
    }

    pub fn is_forced(&self, field: FieldId) -> bool {
        self.cells[field].forced
    }

    #[inline(always)]
    pub fn bound(&self, handle: u32) -> FieldId {
        self.handles[handle as usize] as FieldId
    }

    pub fn value(&self, field: FieldId) -> ValueRef<'_> {
        self.cells[field].value.view()
    }

    /// Changes a field without counting as a write.
    pub fn refresh(&mut self, field: FieldId, value: Value, is_forced: bool) {
        let (cell, is_late) = (&mut self.cells[field], !self.interests[field].late_writers.is_empty());
        (cell.value, cell.forced, cell.special) = (value, is_forced, is_forced || is_late);
    }

    pub fn owner(&self, field: FieldId) -> ModelId {
        self.interests[field].owner
    }

    /// These fields, and after them all that their values flow to.
    pub fn downstream(&self, mut reached: Vec<FieldId>) -> Vec<FieldId> {
        let mut next = 0;
        while let Some(&field) = reached.get(next) {
            reached.extend(&self.interests[field].connected_to);
            next += 1;
        }
        reached
    }

    /// Counts the head of every chain of connections as written, so that its first value flows.
    pub fn mark_sources(&mut self) {
        let mut is_target = vec![false; self.cells.len()];
        self.interests
            .iter()
            .flat_map(|interest| &interest.connected_to)
            .for_each(|&field| is_target[field] = true);
        for (field, is_target) in is_target.into_iter().enumerate() {
            if !is_target && !self.interests[field].connected_to.is_empty() {
                self.mark(field);
            }
        }
    }

    /// Empties the list of written fields on a node, giving each one's handle with its value or
    /// its appended words.
    pub fn drain_written(&mut self) -> impl Iterator<Item = (u32, Value)> {
        self.written.drain(..).map(|field| {
            let cell = &mut self.cells[field];
            cell.watched = true;
            let Interest { copies, is_outbox, .. } = &self.interests[field];
            match &mut cell.value {
                Value::Words(words) if *is_outbox => (copies[0].1, Value::Words(std::mem::take(words))),
                value => (copies[0].1, value.clone()),
            }
        })
    }

    fn mark(&mut self, field: FieldId) {
        self.cells[field].watched = false;
        self.written.push(field);
    }
}

impl Kernel {
    #[inline(always)]
    fn cell(&mut self, field: FieldId) -> &mut Cell {
        if self.fields.cells[field].special {
            self.settle_field(field);
        }
        &mut self.fields.cells[field]
    }

    #[inline(always)]
    pub(crate) fn read_field(&mut self, field: FieldId) -> ValueRef<'_> {
        self.cell(field).value.view()
    }

    #[inline(always)]
    pub(crate) fn write_field(&mut self, field: FieldId, value: ValueRef) {
        if self.fields.cells[field].special && !self.admits_write(field, value) {
            return;
        }
        let cell = &mut self.fields.cells[field];
        if !cell.value.overwrite(value) {
            self.refuse_type(field, value.kind());
        } else if cell.watched {
            self.mark_written(field);
        }
    }

    /// A value of the wrong type is let through, to be refused whether or not the field is forced.
    #[inline(never)]
    fn admits_write(&mut self, field: FieldId, value: ValueRef) -> bool {
        let cell = self.cell(field);
        !cell.forced || cell.value.kind() != value.kind()
    }

    /// Forces a field to a value, or releases it.
    pub(crate) fn force_field(&mut self, field: FieldId, value: Option<ValueRef>) {
        self.cell(field).forced = false;
        if let Some(value) = value {
            self.write_field(field, value);
        }
        let held = std::mem::take(&mut self.fields.cells[field].value);
        self.fields.refresh(field, held, value.is_some());
        self.mark_copies_stale(field, None);
    }

    pub(crate) fn mark_copies_stale(&mut self, field: FieldId, writer: Option<ModelId>) {
        for &(model, handle) in
            self.fields.interests[field].copies.iter().filter(|copy| Some(copy.0) != writer)
        {
            if let Some(proxy) = &mut self.models[model].proxy {
                proxy.mark_stale(handle);
            }
        }
    }

    pub(crate) fn append_field(&mut self, field: FieldId, words: &[u16]) {
        let Cell { value: Value::Words(queue), watched, .. } = &mut self.fields.cells[field] else { return };
        if queue.len() + words.len() > MAX_OUTBOX {
            let cause = format!("over {MAX_OUTBOX} words wait in {}", self.fields.interests[field].path);
            return self.blame(self.fields.owner(field), Fault::new(cause));
        }
        queue.extend_from_slice(words);
        if *watched {
            self.mark_written(field);
        }
    }

    #[inline]
    pub(crate) fn take_field(&mut self, field: FieldId, words: &mut Vec<u16>) -> bool {
        match &mut self.cell(field).value {
            Value::Words(queue) if !queue.is_empty() => {
                words.clear();
                std::mem::swap(queue, words);
                true
            }
            _ => false,
        }
    }

    #[inline(never)]
    fn mark_written(&mut self, field: FieldId) {
        self.fields.mark(field);
        self.aftermath = true;
    }

    #[cold]
    fn refuse_type(&mut self, field: FieldId, given: crate::Type) {
        let (path, kind) = (&self.fields.interests[field].path, self.fields.value(field).kind());
        self.blame(self.current, Fault::new(format!("{path} holds {kind}, not {given}")));
    }

    /// Runs `work` with a list of written fields of its own, apart from the running handler's.
    pub(crate) fn with_own_writes(&mut self, work: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.fields.written_outside, self.fields.written.len());
        work(self);
        self.fields.written_outside = outer;
    }

    /// Passes on the fields that `writer` has written, and those that they are connected to.
    #[inline]
    pub(crate) fn propagate(&mut self, writer: Option<ModelId>) {
        if self.fields.written.len() > self.fields.written_outside {
            self.propagate_written(writer);
        }
    }

    fn propagate_written(&mut self, writer: Option<ModelId>) {
        let (first, direct) = (self.fields.written_outside, self.fields.written.len());
        self.propagations += 1;
        let (mut next, propagation) = (first, self.propagations);
        while let Some(&field) = self.fields.written.get(next) {
            // The later ones were written by connections.
            self.fields.cells[field].watched |= next < direct;
            self.pass_on(field, writer.filter(|_| next < direct), propagation);
            next += 1;
        }
        self.fields.written.truncate(first);
    }

    fn pass_on(&mut self, field: FieldId, writer: Option<ModelId>, propagation: u64) {
        self.mark_copies_stale(field, writer);
        let interest = &self.fields.interests[field];
        let (owner, column, connections) = (interest.owner, interest.column, interest.connected_to.len());
        let is_watched = interest.is_watched;
        self.overseers.alerted.add(interest.attendants);
        if let Some(service) = interest.on_write.filter(|_| writer != Some(owner))
            && let Binding::Own(raised_in) = &mut self.models[owner].bindings[service.entry as usize]
            && std::mem::replace(raised_in, propagation) != propagation
        {
            self.raise(service, ValueRef::Nothing);
        }
        if column.is_none() && !is_watched && connections == 0 {
            return;
        }
        let mut value = std::mem::take(&mut self.fields.scratch);
        value.assign(self.fields.cells[field].value.view());
        if let Some(column) = column {
            self.output(owner, Subject::Column(column), value.view());
        }
        if is_watched {
            self.output(owner, Subject::Watched(FieldRef(field)), value.view());
        }
        for index in 0..connections {
            let target = self.fields.interests[field].connected_to[index];
            if self.router.is_calm() || !self.intercepts(owner, Address::Field(target), value.view()) {
                self.feed(target, value.view());
            }
        }
        self.fields.scratch = value;
    }

    /// Writes a field as a connection does.
    #[inline]
    pub(crate) fn feed(&mut self, field: FieldId, value: ValueRef) {
        if self.fields.cells[field].special {
            self.prepare_feed(field);
        }
        let cell = &mut self.fields.cells[field];
        match (value, &mut cell.value) {
            _ if cell.forced => return,
            (ValueRef::Int(new), Value::Float(old)) => *old = new as f64,
            (new, old) => old.assign(new),
        }
        // Listed even if it is already, since it must be passed on as another's write.
        self.fields.written.push(field);
    }
}
