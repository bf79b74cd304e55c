//! A serial channel as fields and a routine, the same on a board and on the host.

use flatsat_kernel::{Context, Entry, Fault, Field, FieldType, Level, Publisher, Time, Type, ValueRef};

const MAX_UNSENT_BYTES: usize = 1 << 20;

pub(crate) fn check_backlog(unsent: usize) -> Result<(), Fault> {
    if unsent > MAX_UNSENT_BYTES {
        return Err(Fault::new("over 1 MiB waits to be transmitted; send less, or use a faster line"));
    }
    Ok(())
}

/// For the end of a run.
pub(crate) fn check_all_sent(unsent: usize) -> Result<(), Fault> {
    match unsent {
        0 => Ok(()),
        left => Err(Fault::new(format!("the run ended with {left} bytes still to be transmitted"))),
    }
}

pub(crate) struct SerialFields {
    received: Field<[u8]>,
    time: Field<f64>,
    count: Field<i64>,
    transmit: Field<[u8]>,
    transmit_written: Entry,
    send: Entry,
    /// What has come since the fields were last set, and when the last of it did.
    fresh: Vec<u8>,
    fresh_at: Time,
}

impl SerialFields {
    /// `prefix` is empty, or ends in a dot.
    pub fn publish(prefix: &str, publisher: &mut Publisher) -> Self {
        let transmit = publisher.field::<[u8]>(&format!("{prefix}transmit"), "", &[]);
        let transmit_written = publisher.interrupt(&format!("{prefix}transmit_written"), Type::Nothing);
        publisher.on_write(transmit, transmit_written);
        Self {
            received: publisher.field::<[u8]>(&format!("{prefix}received"), "", &[]),
            time: publisher.field(&format!("{prefix}time"), "s", 0.0),
            count: publisher.field(&format!("{prefix}count"), "bytes", 0),
            transmit,
            transmit_written,
            send: publisher.routine(&format!("{prefix}send"), Type::Bytes, Type::Nothing),
            fresh: Vec::new(),
            fresh_at: Time::ZERO,
        }
    }

    /// The bytes to transmit, if that is why the model's handler runs.
    pub fn outgoing(&self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Option<Vec<u8>> {
        if entry == self.transmit_written {
            return Some(cx.get(self.transmit).to_vec());
        }
        (entry == self.send).then(|| <[u8]>::of(argument).to_vec())
    }

    pub fn receive(&mut self, time: Time, bytes: &[u8]) {
        self.fresh.extend_from_slice(bytes);
        self.fresh_at = time;
    }

    /// Call this at most once in a handler, or connections would miss bytes.
    pub fn update(&mut self, cx: &mut Context) {
        if !self.fresh.is_empty() {
            let count = cx.get(self.count) + self.fresh.len() as i64;
            cx.set(self.count, count);
            cx.set(self.time, self.fresh_at.as_secs_f64());
            cx.set(self.received, &self.fresh);
            self.fresh.clear();
        }
    }
}

/// Whether a model may drive its outputs.
pub(crate) struct Permission {
    pub is_armed: bool,
    has_warned: bool,
}

impl Permission {
    pub fn new(is_armed: bool) -> Self {
        Self { is_armed, has_warned: false }
    }

    /// Warns of the first refusal.
    pub fn allows(&mut self, cx: &mut Context) -> bool {
        if !self.is_armed && !std::mem::replace(&mut self.has_warned, true) {
            cx.log(Level::Warning, "its outputs stay off, because the run was started without --arm");
        }
        self.is_armed
    }
}
