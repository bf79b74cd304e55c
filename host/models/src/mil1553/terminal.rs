//! `mil1553.terminal`: subaddresses and status bits as fields.

use std::collections::HashSet;

use flatsat_bench::{Built, SettingError, Settings, Span, check_range};
use flatsat_bus::{SubaddressSpec, TerminalPort, TerminalSpec};
use flatsat_core::mil1553::{Buffering, Direction, Handled, Legality, MAX_DATA_WORDS, TerminalConfig};
use flatsat_kernel::{Context, Entry, Fault, Field, Model, Publisher, Random, Type, ValueRef, pack, unpack};
use serde::Deserialize;

use super::data::{Data, DataFields, Unused, WordField, Written, claim_names};
use super::states::{CONDITIONS, States};
use super::{Mode, Purposes};
use crate::power::{SWITCH_NAMES, Switch};

/// What every terminal publishes, and so no subaddress can be named.
const ITEMS: [&str; 9] = [
    "service_request",
    "busy",
    "subsystem_flag",
    "terminal_flag",
    "vector",
    "built_in_test",
    "mode_code",
    "mode_data",
    "status_written",
];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TerminalSettings {
    pub address: u8,
    pub bus: Option<String>,
    pub power: Option<bool>,
    pub response_time: Option<Span>,
    pub broadcast: Option<bool>,
    pub detect_illegal: Option<bool>,
    #[serde(default)]
    pub accept_bus_control: bool,
    #[serde(default)]
    pub reset_time: Span,
    #[serde(default)]
    pub self_test_time: Span,
    #[serde(default)]
    pub illegal_modes: Vec<Mode>,
    #[serde(default)]
    pub service_request: bool,
    #[serde(default)]
    pub busy: bool,
    #[serde(default)]
    pub subsystem_flag: bool,
    #[serde(default)]
    pub terminal_flag: bool,
    #[serde(default)]
    pub vector: u16,
    #[serde(default)]
    pub built_in_test: u16,
    /// Sends the low 16 bits of a value that does not fit its word, instead of failing the run.
    #[serde(default)]
    pub wrap: bool,
    #[serde(default)]
    pub subaddresses: Vec<SubaddressSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct SubaddressSettings {
    pub number: u8,
    pub direction: Direction,
    pub name: Option<String>,
    pub words: Option<usize>,
    #[serde(default)]
    pub data: Vec<u16>,
    #[serde(default)]
    pub word_names: Vec<String>,
    pub broadcast: Option<bool>,
    pub queue: Option<u16>,
}

impl SubaddressSettings {
    fn most_words(&self) -> usize {
        self.words.unwrap_or(MAX_DATA_WORDS)
    }

    fn spec(&self) -> SubaddressSpec {
        SubaddressSpec {
            number: self.number,
            direction: self.direction,
            buffering: self.queue.map_or(Buffering::Single, Buffering::Queued),
            legality: Legality {
                broadcast: self.broadcast.unwrap_or(true),
                ..Legality::up_to(self.most_words())
            },
            heard: self.direction != Direction::Transmit,
        }
    }

    fn publish(
        &self,
        publisher: &mut Publisher,
        taken: &mut HashSet<String>,
        wraps: bool,
    ) -> Result<DataFields, SettingError> {
        let prefix = match self.direction {
            Direction::Receive => "rx",
            Direction::Transmit => "tx",
            Direction::WrapAround => "wrap",
        };
        let name = self.name.clone().unwrap_or_else(|| format!("{prefix}{}", self.number));
        claim_names(taken, &name, &self.word_names, &[])?;
        let words = check_range("words", self.most_words(), 1..=MAX_DATA_WORDS)?;
        DataFields::publish(publisher, &name, words, &self.data, &self.word_names, wraps)
    }
}

impl TerminalSettings {
    fn spec(&self) -> TerminalSpec {
        let usual = TerminalConfig::new(self.address);
        TerminalSpec {
            config: TerminalConfig {
                address: self.address,
                response_time: self.response_time.map_or(usual.response_time, |span| span.0),
                accepts_broadcast: self.broadcast.unwrap_or(usual.accepts_broadcast),
                detects_illegal: self.detect_illegal.unwrap_or(usual.detects_illegal),
                accepts_bus_control: self.accept_bus_control,
                reset_time: self.reset_time.0,
                self_test_time: self.self_test_time.0,
            },
            subaddresses: self.subaddresses.iter().map(SubaddressSettings::spec).collect(),
            illegal_mode_codes: self.illegal_modes.iter().fold(0, |mask, mode| mask | 1 << mode.0),
            heard_mode_codes: u32::MAX,
        }
    }
}

pub struct Terminal<D = DataFields> {
    port: TerminalPort,
    switch: Switch,
    states: States,
    /// Each subaddress's number and fields.
    subaddresses: Vec<(u8, D)>,
    /// By number, the place of each subaddress that receives.
    receivers: [u8; 32],
    /// The place of the subaddress that each data service is for.
    writes: Purposes<(usize, Written)>,
    /// The places of the transmit subaddresses that hold data at power-up.
    preloaded: Vec<usize>,
    /// With each one's value at power-up, and its status bit.
    conditions: [(Field<bool>, bool, u16); 4],
    vector: WordField,
    built_in_test: WordField,
    mode_code: Field<i64>,
    mode_data: Field<i64>,
}

impl Terminal {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let settings: TerminalSettings = settings.parse()?;
        let wraps = settings.wrap;
        Self::assemble(settings, publisher, |publisher, _, subaddress, taken| {
            subaddress.publish(publisher, taken, wraps)
        })
    }
}

impl<D: Data> Terminal<D> {
    /// `publish_data` is given each subaddress with its place, and the names that are taken.
    pub(crate) fn assemble(
        settings: TerminalSettings,
        publisher: &mut Publisher,
        publish_data: impl Fn(
            &mut Publisher,
            usize,
            &SubaddressSettings,
            &mut HashSet<String>,
        ) -> Result<D, SettingError>,
    ) -> Built {
        let port =
            TerminalPort::publish(publisher, settings.bus.clone(), settings.spec())?.only_listens(publisher);
        let status_written = publisher.interrupt("status_written", Type::Nothing);
        let initial =
            [settings.service_request, settings.busy, settings.subsystem_flag, settings.terminal_flag];
        let conditions = std::array::from_fn(|place| {
            let (name, bit) = CONDITIONS[place];
            (publisher.field(name, "", initial[place]), initial[place], bit)
        });
        let [vector, built_in_test] =
            [("vector", settings.vector), ("built_in_test", settings.built_in_test)]
                .map(|(name, initial)| WordField::publish(publisher, name.into(), initial, settings.wrap));
        conditions.iter().for_each(|&(field, ..)| publisher.on_write(field, status_written));
        [&vector, &built_in_test].into_iter().for_each(|word| publisher.on_write(word.field, status_written));
        let mut terminal = Self {
            port,
            subaddresses: Vec::new(),
            receivers: [u8::MAX; 32],
            writes: Purposes::new(),
            preloaded: Vec::new(),
            conditions,
            vector,
            built_in_test,
            mode_code: publisher.field("mode_code", "", -1),
            mode_data: publisher.field("mode_data", "", 0),
            switch: Switch::publish(publisher, settings.power.unwrap_or(true)),
            states: States::default(),
        };
        let mut taken =
            ITEMS.into_iter().chain(flatsat_bus::PORT_NAMES).chain(SWITCH_NAMES).map(String::from).collect();
        for (place, subaddress) in settings.subaddresses.iter().enumerate() {
            let fields = publish_data(publisher, place, subaddress, &mut taken)
                .map_err(|error| error.within(&format!("subaddresses.{place}")))?;
            terminal.add(subaddress, fields, publisher);
        }
        terminal.states = States::publish(publisher);
        Ok(Box::new(terminal))
    }

    fn add(&mut self, subaddress: &SubaddressSettings, fields: D, publisher: &mut Publisher) {
        let place = self.subaddresses.len();
        if subaddress.direction != Direction::Transmit {
            self.receivers[usize::from(subaddress.number)] = place as u8;
        }
        if subaddress.direction != Direction::Receive {
            for (entry, written) in fields.watch(publisher) {
                self.writes.add(entry, (place, written));
            }
            if !fields.initial().is_empty() {
                self.preloaded.push(place);
            }
        }
        self.subaddresses.push((subaddress.number, fields));
    }

    #[inline]
    fn show(&self, cx: &mut Context, Handled { command, data, .. }: Handled) {
        let place = self.receivers[usize::from(command.subaddress())];
        if let Some((_, fields)) = self.subaddresses.get(usize::from(place)) {
            fields.show(cx, data);
        } else if command.is_mode() {
            if let &[word] = data {
                cx.set(self.mode_data, word.into());
            }
            cx.set(self.mode_code, command.count_or_code().into());
        }
    }

    fn load(&self, cx: &mut Context) -> Result<(), Fault> {
        for (subaddress, fields) in self.preloaded.iter().map(|&place| &self.subaddresses[place]) {
            self.port.write(cx, *subaddress, fields.initial());
        }
        self.update_status(cx)
    }

    fn power_up(&self, cx: &mut Context) -> Result<(), Fault> {
        self.conditions.iter().for_each(|&(field, initial, _)| cx.set(field, initial));
        self.vector.reset(cx);
        self.built_in_test.reset(cx);
        cx.set(self.mode_code, -1);
        cx.set(self.mode_data, 0);
        self.subaddresses.iter().for_each(|(_, fields)| fields.reset(cx));
        self.load(cx)
    }

    fn update_status(&self, cx: &mut Context) -> Result<(), Fault> {
        let bits = self.conditions.iter().filter(|(field, ..)| cx.get(*field)).map(|(.., bit)| bit).sum();
        let (vector, built_in_test) = (self.vector.word(cx)?, self.built_in_test.word(cx)?);
        self.port.set_conditions(cx, bits);
        self.port.set_vector_word(cx, vector);
        self.port.set_built_in_test_word(cx, built_in_test);
        Ok(())
    }
}

impl<D: Data> Model for Terminal<D> {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.switch.start(self.port, cx);
        self.load(cx)
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if let Some(message) = self.port.message(entry, argument) {
            self.show(cx, message);
        } else if let Some((place, written)) = self.writes.of(entry) {
            let (subaddress, fields) = &self.subaddresses[place];
            let words = fields.collect(cx, written)?;
            self.port.write(cx, *subaddress, &words);
        } else if self.states.owns(entry) {
            if let Some((place, is_raised)) = self.states.handle(entry, argument, self.port, cx) {
                cx.set(self.conditions[place].0, is_raised);
                self.update_status(cx)?;
            }
        } else if !self.switch.owns(entry) {
            self.update_status(cx)?;
        } else if self.switch.handle(entry, self.port, cx) {
            self.power_up(cx)?;
        }
        Ok(())
    }

    fn renew(&mut self, _: Random) -> bool {
        self.switch.renew();
        true
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        pack(&(self.switch.is_on, Unused::new()))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        (self.switch.is_on, _) = unpack::<(_, Unused)>(state)?;
        Ok(())
    }
}
