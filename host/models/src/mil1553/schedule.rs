//! A controller's table in the bench file.

use flatsat_bench::{Period, SettingError, Span, check_range};
use flatsat_bus::{ControllerSpec, MAX_MINOR_FRAMES};
use flatsat_core::mil1553::{
    BROADCAST, BusId, Command, ControllerConfig, MAX_DATA_WORDS, Message, ModeCode, Retry, Status,
};
use flatsat_kernel::Time;
use serde::Deserialize;

use super::Mode;
use super::data::check_lengths;

const MAX_RETRIES: usize = u8::BITS as usize;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Schedule {
    pub bus: Option<String>,
    pub minor_frame: Option<Period>,
    pub minor_frames: Option<usize>,
    #[serde(default)]
    pub phase: Span,
    pub gap: Option<Span>,
    pub response_time: Option<Span>,
    #[serde(default)]
    pub channel: BusId,
    pub switch_over: Option<bool>,
    #[serde(default)]
    pub retries: Vec<RetryOn>,
    pub fail_on: Option<Vec<StatusBit>>,
    /// Sends the low 16 bits of a value that does not fit its word, instead of failing the run.
    #[serde(default)]
    pub wrap: bool,
    #[serde(default)]
    pub messages: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RetryOn {
    Same,
    Other,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u16)]
pub(crate) enum StatusBit {
    MessageError = Status::MESSAGE_ERROR,
    ServiceRequest = Status::SERVICE_REQUEST,
    Busy = Status::BUSY,
    SubsystemFlag = Status::SUBSYSTEM_FLAG,
    TerminalFlag = Status::TERMINAL_FLAG,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { terminal = 1, subaddress = 2 }")]
pub(crate) struct Endpoint {
    pub terminal: u8,
    pub subaddress: u8,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct Row {
    pub name: Option<String>,
    pub from: Option<Endpoint>,
    pub to: Option<Endpoint>,
    pub words: Option<usize>,
    pub terminal: Option<u8>,
    pub mode: Option<Mode>,
    pub command: Option<u16>,
    #[serde(default)]
    pub data: Vec<u16>,
    #[serde(default)]
    pub word_names: Vec<String>,
    pub frames: Option<Vec<usize>>,
    pub offset: Option<Span>,
    #[serde(default)]
    pub aperiodic: bool,
    pub enabled: Option<bool>,
    pub channel: Option<BusId>,
    pub retries: Option<Vec<RetryOn>>,
}

impl Endpoint {
    fn command(self, transmit: bool, words: u8) -> Result<Command, SettingError> {
        let (key, last_address) = if transmit { ("from", BROADCAST - 1) } else { ("to", BROADCAST) };
        let terminal = check_range(&format!("{key}.terminal"), self.terminal, 0..=last_address)?;
        let subaddress = check_range(&format!("{key}.subaddress"), self.subaddress, 1..=30)?;
        Ok(Command::new(terminal, transmit, subaddress, words))
    }
}

/// Whether the controller itself sends the message's data.
pub(super) fn sends_data(message: &Message) -> bool {
    message.transmit_command.is_none() && !message.command.is_transmit() && message.command.data_words() > 0
}

pub(crate) fn retry(order: &[RetryOn], on_status: u16) -> Result<Retry, SettingError> {
    if order.len() > MAX_RETRIES {
        return Err(SettingError::new("retries", format!("a message has at most {MAX_RETRIES} retries")));
    }
    Ok(Retry {
        count: order.len() as u8,
        on_other_bus: order.iter().rfold(0, |mask, &on| mask << 1 | u8::from(on == RetryOn::Other)),
        on_status,
    })
}

impl Row {
    fn word_count(&self) -> Result<u8, SettingError> {
        match self.words.unwrap_or(self.data.len().max(self.word_names.len())) {
            0 if self.words.is_none() => Err(SettingError::new("", "give `words`, `data` or `word_names`")),
            // Too long a list is refused under its own key.
            words if self.words.is_none() => Ok(words.min(MAX_DATA_WORDS) as u8),
            words => Ok(check_range("words", words, 1..=MAX_DATA_WORDS)? as u8),
        }
    }

    fn commands(&self) -> Result<Message, SettingError> {
        match (self.from, self.to, self.terminal.zip(self.mode), self.command) {
            _ if self.terminal.is_some() != self.mode.is_some() => {
                Err(SettingError::new("", "a mode command needs both `terminal` and `mode`"))
            }
            (None, None, ..) if self.words.is_some() => {
                Err(SettingError::new("words", "this goes only with `from` or `to`"))
            }
            (Some(from), None, None, None) => Ok(Message::new(from.command(true, self.word_count()?)?)),
            (None, Some(to), None, None) => Ok(Message::new(to.command(false, self.word_count()?)?)),
            (Some(from), Some(to), None, None) if from.terminal == to.terminal => {
                Err(SettingError::new("to", "a terminal cannot send to itself"))
            }
            (Some(from), Some(to), None, None) => {
                let words = self.word_count()?;
                Ok(Message::rt_to_rt(to.command(false, words)?, from.command(true, words)?))
            }
            (None, None, Some((terminal, Mode(code))), None) => {
                let terminal = check_range("terminal", terminal, 0..=BROADCAST)?;
                let transmit = ModeCode::from_code(code).is_none_or(ModeCode::is_transmit);
                Ok(Message::new(Command::new(terminal, transmit, 0, code)))
            }
            (None, None, None, Some(bits)) => Ok(Message::new(Command(bits))),
            _ => Err(SettingError::new(
                "",
                "give `from`, `to` or both; or `terminal` and `mode`; or `command`",
            )),
        }
    }

    fn message(&self, schedule: &Schedule) -> Result<Message, SettingError> {
        let mut message = self.commands()?;
        check_lengths(message.command.data_words(), &self.data, &self.word_names)?;
        if !self.data.is_empty() && !sends_data(&message) {
            return Err(SettingError::new("data", "in this message the controller sends no data"));
        }
        if self.name.is_none() && (self.aperiodic || !self.word_names.is_empty()) {
            return Err(SettingError::new("", "this message needs a `name`"));
        }
        message.data.extend(&self.data);
        let on_status = (schedule.fail_on.as_ref())
            .map_or(message.refusal_bits(), |bits| bits.iter().fold(0, |mask, &bit| mask | bit as u16));
        Ok(Message {
            bus: self.channel,
            retry: retry(self.retries.as_ref().unwrap_or(&schedule.retries), on_status)?,
            offset: self.offset.unwrap_or_default().0,
            suspended: self.enabled == Some(false),
            ..message
        })
    }

    fn enter(&self, schedule: &Schedule, spec: &mut ControllerSpec) -> Result<(), SettingError> {
        let place = spec.messages.len();
        spec.messages.push(self.message(schedule)?);
        spec.heard.extend(self.name.as_ref().map(|_| place));
        if self.aperiodic {
            spec.aperiodic.push(place);
            return match self.frames.is_some() || self.offset.is_some() || self.enabled.is_some() {
                true => Err(SettingError::new("aperiodic", "this excludes `frames`, `offset` and `enabled`")),
                false => Ok(()),
            };
        }
        let Some(last_frame) = spec.frames.len().checked_sub(1) else {
            return Err(SettingError::new(
                "",
                "give the controller a `minor_frame`, or make this `aperiodic`",
            ));
        };
        for frame in self.frames.clone().unwrap_or_else(|| (0..=last_frame).collect()) {
            let sent = &mut spec.frames[check_range("frames", frame, 0..=last_frame)?];
            if sent.last() == Some(&place) {
                return Err(SettingError::new("frames", format!("frame {frame} is listed twice")));
            }
            sent.push(place);
        }
        Ok(())
    }
}

impl Schedule {
    pub fn spec(&self) -> Result<ControllerSpec, SettingError> {
        let usual = ControllerConfig::default();
        let frames = match (self.minor_frame, self.minor_frames) {
            (None, None) => 0,
            (None, Some(_)) => return Err(SettingError::new("minor_frames", "this needs a `minor_frame`")),
            (Some(_), count) => check_range("minor_frames", count.unwrap_or(1), 1..=MAX_MINOR_FRAMES)?,
        };
        retry(&self.retries, 0)?;
        let config = ControllerConfig {
            minor_frame: self.minor_frame.map_or(Time::ZERO, |period| period.0),
            start: self.phase.0,
            gap: self.gap.map_or(usual.gap, |span| span.0),
            response_allowance: self.response_time.map_or(usual.response_allowance, |span| span.0),
            bus: self.channel,
            switch_over: self.switch_over.unwrap_or(usual.switch_over),
            ..usual
        };
        let mut spec = ControllerSpec { config, frames: vec![Vec::new(); frames], ..Default::default() };
        // One more than a controller holds is enough for the port to refuse them.
        for (place, row) in self.messages.iter().enumerate().take(flatsat_bus::MAX_MESSAGES + 1) {
            row.enter(self, &mut spec).map_err(|error| error.within(&format!("messages.{place}")))?;
        }
        Ok(spec)
    }
}
