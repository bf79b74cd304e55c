//! A model as the bus controller.

use flatsat_bench::{SettingError, check_range};
use flatsat_core::mil1553::{
    BufferError, Command, Controller, ControllerConfig, DataWords, Message, Outcome, timing,
};
use flatsat_core::storage::Growing;
use flatsat_kernel::{Context, Entry, Event, Fault, FieldType, Outbox, Publisher, Time, ValueRef};
use serde::{Deserialize, Serialize};

use crate::orders::{Order, not_understood};
use crate::port::Role;
use crate::terminal::SLOWEST_RESPONSE;
use crate::trace::append_record;
use crate::{direct, record_from_trace};

/// The most messages in a controller's table.
pub const MAX_MESSAGES: usize = 4096;
/// The most minor frames in a major frame.
pub const MAX_MINOR_FRAMES: usize = 1024;
/// One word: no frame with a message in it is shorter.
const SHORTEST_FRAME: Time = timing::WORD;

const WRITE: u16 = 0;
const COMMAND: u16 = 1;
const SUSPEND: u16 = 2;
const RESUME: u16 = 3;
const SEND: u16 = 4;
pub(crate) const SEND_WHOLE: u16 = 5;
pub(crate) const TIMEOUT: u16 = 6;

/// A controller's table. Messages are known by their places in it, which also become their tags.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ControllerSpec {
    pub config: ControllerConfig,
    pub messages: Vec<Message>,
    /// What each minor frame sends.
    pub frames: Vec<Vec<usize>>,
    /// The messages that the model may send when it likes.
    pub aperiodic: Vec<usize>,
    /// The messages whose success the model hears of. It hears of every failure.
    pub heard: Vec<usize>,
    /// For a controller that has no table, and [gives each message whole](ControllerPort::send_whole):
    /// its usual time-out, which becomes the bus's unless the bench sets one.
    pub direct: Option<Time>,
}

impl ControllerSpec {
    /// Errors name the keys `minor_frame`, `minor_frames`, `gap`, `response_time` and `messages.N`.
    pub(crate) fn build(&self) -> Result<Controller<Growing>, SettingError> {
        let config = self.config;
        check_range("gap", config.gap, timing::MIN_GAP..=Time::from_secs(1))?;
        check_range("response_time", config.response_allowance, timing::MIN_RESPONSE..=SLOWEST_RESPONSE)?;
        check_range("minor_frames", self.frames.len(), 0..=MAX_MINOR_FRAMES)?;
        if self.messages.len() > MAX_MESSAGES {
            return Err(SettingError::new(
                "messages",
                format!("a controller holds at most {MAX_MESSAGES} messages"),
            ));
        }
        let mut controller = Controller::new(config);
        for (tag, &message) in (0..).zip(&self.messages) {
            controller
                .add_message(Message { tag, ..message })
                .map_err(|e| SettingError::new("messages", e))?;
        }
        for (index, frame) in self.frames.iter().enumerate() {
            let refuse = |error| SettingError::new("minor_frame", format!("minor frame {index}: {error}"));
            controller.add_frame(frame).map_err(refuse)?;
        }
        if !self.frames.is_empty() && config.minor_frame < SHORTEST_FRAME {
            return Err(SettingError::new("minor_frame", format!("this must be at least {SHORTEST_FRAME}")));
        }
        for &place in &self.aperiodic {
            let key = format!("messages.{place}");
            let message = self
                .messages
                .get(place)
                .ok_or_else(|| SettingError::new(&key, "there is no such message"))?;
            controller.check_spare_time(message).map_err(|error| SettingError::new(key, error))?;
        }
        Ok(controller)
    }

    /// For each message, whether the model hears of its success.
    pub(crate) fn interest(&self) -> Vec<bool> {
        let mut heard = vec![false; self.messages.len()];
        for &place in &self.heard {
            if let Some(heard) = heard.get_mut(place) {
                *heard = true;
            }
        }
        heard
    }

    /// The named event by which `model` wakes an idle bus, if it ever needs to.
    pub(crate) fn wake_event(&self, model: &str) -> Option<String> {
        (self.direct.is_some() || !self.aperiodic.is_empty()).then(|| format!("{model}.queued"))
    }
}

/// Puts the notice of `outcome` in `words`.
#[inline]
pub(crate) fn notice(outcome: &Outcome, words: &mut Vec<u16>) {
    words.clear();
    words.extend_from_slice(&[outcome.tag as u16, outcome.succeeded.into(), outcome.retries.into()]);
    append_record(words, &outcome.record);
}

/// Carries out one order of a [`ControllerPort`].
pub(crate) fn obey(controller: &mut Controller<Growing>, now: Time, order: Order) -> Result<(), Fault> {
    let message = controller.message_mut(order.target.into()).ok_or_else(not_understood)?;
    match (order.code, order.words) {
        (WRITE, words) => {
            message.data = DataWords::from_slice(words).ok_or(BufferError::TooLong(words.len()))?
        }
        (COMMAND, &[bits]) => message.command = Command(bits),
        (SUSPEND | RESUME, []) => message.suspended = order.code == SUSPEND,
        (SEND, []) => {
            let message = *message;
            controller.send(now, message)?;
        }
        _ => return Err(not_understood()),
    }
    Ok(())
}

/// A model's handle on the controller. What it sets holds for every message that starts from then on,
/// though not for the retries of one that has started.
#[derive(Clone, Copy, Debug)]
pub struct ControllerPort {
    outbox: Outbox,
    service: Entry,
    wake: Option<Event>,
}

impl ControllerPort {
    /// Plugs the model into `bus`, or into the bench's only one. A model has at most one port.
    pub fn publish(
        publisher: &mut Publisher,
        bus: Option<String>,
        spec: ControllerSpec,
    ) -> Result<Self, SettingError> {
        spec.build()?;
        let wake = spec.wake_event(publisher.name()).map(|event| publisher.emits(&event));
        let (outbox, service) = Role::Controller(spec).publish(publisher, bus);
        Ok(Self { outbox, service, wake })
    }

    /// How a message has just ended, if that is why the model's handler runs.
    #[inline]
    pub fn outcome<'a>(&self, entry: Entry, argument: ValueRef<'a>) -> Option<Outcome<'a>> {
        let (&[place, succeeded, retries], trace) = <[u16]>::of(argument).split_first_chunk()?;
        (entry == self.service).then(|| Outcome {
            tag: place.into(),
            succeeded: succeeded != 0,
            retries: retries as u8,
            record: record_from_trace(trace),
        })
    }

    /// Sets the data that a message sends.
    pub fn write(&self, cx: &mut Context, place: usize, words: &[u16]) {
        self.order(cx, WRITE, place, words);
    }

    /// Changes a message's command. If that makes a frame too long, it overruns.
    pub fn set_command(&self, cx: &mut Context, place: usize, command: Command) {
        self.order(cx, COMMAND, place, &[command.0]);
    }

    /// Says whether frames send a message, or pass over it.
    pub fn set_enabled(&self, cx: &mut Context, place: usize, enabled: bool) {
        self.order(cx, if enabled { RESUME } else { SUSPEND }, place, &[]);
    }

    /// Queues one of [`ControllerSpec::aperiodic`], with the data that it has now.
    pub fn send(&self, cx: &mut Context, place: usize) {
        self.order(cx, SEND, place, &[]);
        self.wake(cx);
    }

    /// Queues a message of a [`ControllerSpec::direct`] controller, which hears of every outcome. The
    /// low 16 bits of the tag come back with it.
    pub fn send_whole(&self, cx: &mut Context, message: &Message) {
        self.order(cx, SEND_WHOLE, (message.tag as u16).into(), direct::encode(message, &mut [0; _]));
        self.wake(cx);
    }

    /// The tag of a whole message that has just gone to a board's wire, if that is why the model's handler
    /// runs. The bus is free again after [`ControllerConfig::allowance`], and the outcome comes later.
    pub fn handed_off(&self, entry: Entry, argument: ValueRef) -> Option<u32> {
        let &[tag] = <[u16]>::of(argument) else { return None };
        (entry == self.service).then_some(tag.into())
    }

    /// Tells the bus which time-out a direct controller is set to. The bus warns if its own differs.
    pub fn declare_timeout(&self, cx: &mut Context, timeout: Time) {
        let nanos = timeout.as_nanos().min(u32::MAX.into());
        self.order(cx, TIMEOUT, 0, &[(nanos >> 16) as u16, nanos as u16]);
    }

    fn wake(&self, cx: &mut Context) {
        if let Some(wake) = self.wake {
            cx.emit_unlogged(wake);
        }
    }

    fn order(&self, cx: &mut Context, code: u16, place: usize, words: &[u16]) {
        Order { code, target: place.try_into().unwrap_or(u16::MAX), words }.post(cx, self.outbox);
    }
}
