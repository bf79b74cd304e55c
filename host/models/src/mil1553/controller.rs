//! `mil1553.controller`: a schedule whose named messages are fields and routines.

use std::collections::HashSet;

use flatsat_bench::{Built, SettingError, Settings};
use flatsat_bus::ControllerPort;
use flatsat_core::mil1553::{Message, Outcome, Record, Status};
use flatsat_kernel::{
    Context, Entry, Fault, Field, Level, Model, Publisher, Random, Type, ValueRef, pack, unpack,
};

use super::Purposes;
use super::data::{Data, DataFields, Unused, Written, claim_names};
use super::schedule::{Row, Schedule, sends_data};

/// What a named message has beside its words.
const ITEMS: [&str; 6] = ["status", "successes", "failures", "enabled", "enabled_written", "send"];

/// The fields of a named message.
struct Named<D> {
    data: D,
    sends_data: bool,
    status: Field<i64>,
    successes: Field<i64>,
    failures: Field<i64>,
}

#[derive(Clone, Copy)]
enum Purpose {
    Write(Written),
    Enable(Field<bool>),
    Send,
}

pub struct Controller<D = DataFields> {
    port: ControllerPort,
    /// By place in the table.
    named: Vec<Option<Named<D>>>,
    /// Whether each message's first failure has been logged.
    has_failed: Vec<bool>,
    purposes: Purposes<(usize, Purpose)>,
}

impl Controller {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let schedule: Schedule = settings.parse()?;
        let wraps = schedule.wrap;
        Self::assemble(schedule, publisher, |publisher, _, name, row, message| {
            DataFields::publish(
                publisher,
                name,
                message.command.data_words(),
                &row.data,
                &row.word_names,
                wraps,
            )
        })
    }
}

impl<D: Data> Controller<D> {
    /// `publish_data` is given the place and the name of each message that has one.
    pub(crate) fn assemble(
        schedule: Schedule,
        publisher: &mut Publisher,
        mut publish_data: impl FnMut(&mut Publisher, usize, &str, &Row, &Message) -> Result<D, SettingError>,
    ) -> Built {
        let spec = schedule.spec()?;
        let messages = spec.messages.clone();
        let mut controller = Self {
            port: ControllerPort::publish(publisher, schedule.bus, spec)?,
            named: Vec::new(),
            has_failed: vec![false; messages.len()],
            purposes: Purposes::new(),
        };
        let mut taken = HashSet::from(flatsat_bus::PORT_NAMES.map(String::from));
        for (place, (row, message)) in schedule.messages.iter().zip(&messages).enumerate() {
            let named = row.name.as_ref().map(|name| {
                claim_names(&mut taken, name, &row.word_names, &ITEMS)?;
                let data = publish_data(publisher, place, name, row, message)?;
                Ok::<_, SettingError>(controller.publish(publisher, name, row, message, data))
            });
            controller
                .named
                .push(named.transpose().map_err(|error| error.within(&format!("messages.{place}")))?);
        }
        Ok(Box::new(controller))
    }

    fn publish(
        &mut self,
        publisher: &mut Publisher,
        name: &str,
        row: &Row,
        message: &Message,
        data: D,
    ) -> Named<D> {
        let (place, path) = (self.named.len(), |item: &str| format!("{name}.{item}"));
        if sends_data(message) {
            for (entry, written) in data.watch(publisher) {
                self.purposes.add(entry, (place, Purpose::Write(written)));
            }
        }
        if row.aperiodic {
            self.purposes
                .add(publisher.routine(&path("send"), Type::Nothing, Type::Nothing), (place, Purpose::Send));
        } else {
            let enabled = publisher.field(&path("enabled"), "", !message.suspended);
            let service = publisher.interrupt(&path("enabled_written"), Type::Nothing);
            publisher.on_write(enabled, service);
            self.purposes.add(service, (place, Purpose::Enable(enabled)));
        }
        let [status, successes, failures] =
            ["status", "successes", "failures"].map(|item| publisher.field(&path(item), "", 0));
        Named { data, sends_data: sends_data(message), status, successes, failures }
    }

    #[inline]
    fn show(&mut self, cx: &mut Context, outcome: &Outcome) {
        let place = outcome.tag as usize;
        if !outcome.succeeded {
            self.report_failure(cx, place, outcome);
        }
        let (Some(Some(named)), Some(parts)) = (self.named.get(place), outcome.record.parts()) else {
            return;
        };
        if let Some(status) = parts.receiver_status.or(parts.status) {
            cx.set(named.status, status.0.into());
        }
        if outcome.succeeded && !named.sends_data && !parts.data.is_empty() {
            named.data.show(cx, parts.data);
        }
        let counter = if outcome.succeeded { named.successes } else { named.failures };
        let count = cx.get(counter);
        cx.set(counter, count.wrapping_add(1));
    }

    #[cold]
    fn report_failure(&mut self, cx: &mut Context, place: usize, outcome: &Outcome) {
        if self.has_failed.get_mut(place).is_some_and(|has_failed| !std::mem::replace(has_failed, true)) {
            let cause = failure_cause(&outcome.record);
            let tries = u16::from(outcome.retries) + 1;
            let title = self.named[place].as_ref().and_then(|named| named.data.title());
            let title = title.map_or_else(|| format!("messages.{place}"), String::from);
            let report =
                format!("{title} failed on try {tries} ({cause}); further failures are only counted");
            cx.log(Level::Warning, report);
        }
    }

    fn write(&self, cx: &mut Context, place: usize, written: Written) -> Result<(), Fault> {
        if let Some(named) = &self.named[place] {
            let words = named.data.collect(cx, written)?;
            self.port.write(cx, place, &words);
        }
        Ok(())
    }
}

/// The error flags, or else the status bits, of a try that failed.
fn failure_cause(record: &Record) -> String {
    if record.errors.any() {
        return record.errors.names().skip(1).collect::<Vec<_>>().join(", ");
    }
    let statuses =
        record.parts().into_iter().flat_map(|parts| [parts.status, parts.receiver_status]).flatten();
    let bits = [
        (Status::MESSAGE_ERROR, "message_error"),
        (Status::SERVICE_REQUEST, "service_request"),
        (Status::BUSY, "busy"),
        (Status::SUBSYSTEM_FLAG, "subsystem_flag"),
        (Status::TERMINAL_FLAG, "terminal_flag"),
    ];
    let set = statuses.flat_map(|status| {
        let names = bits.iter().filter(move |(bit, _)| status.has(*bit));
        names.map(move |(_, name)| format!("{name} from terminal {}", status.address()))
    });
    set.collect::<Vec<_>>().join(", ")
}

impl<D: Data> Model for Controller<D> {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if let Some(outcome) = self.port.outcome(entry, argument) {
            self.show(cx, &outcome);
            return Ok(());
        }
        match self.purposes.of(entry) {
            Some((place, Purpose::Write(written))) => self.write(cx, place, written)?,
            Some((place, Purpose::Enable(field))) => {
                let enabled = cx.get(field);
                self.port.set_enabled(cx, place, enabled);
            }
            Some((place, Purpose::Send)) => self.port.send(cx, place),
            None => {}
        }
        Ok(())
    }

    fn renew(&mut self, _: Random) -> bool {
        self.has_failed.fill(false);
        true
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        pack(&(&self.has_failed, Unused::new()))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        (self.has_failed, _) = unpack::<(_, Unused)>(state)?;
        Ok(())
    }
}
