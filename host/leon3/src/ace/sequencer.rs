//! The walk through a frame's descriptors. The bus times each message, and makes its retries.
//!
//! A simulated message ends before the next is read. One on a board's wire ends only after the board's
//! latency, so the walk goes on ahead of it, and results reach the RAM later, in the frame's order.

use std::collections::VecDeque;

use flatsat_core::mil1553::{BusId, ControllerConfig, Outcome, Record, timing};
use flatsat_kernel::{Fault, Time};
use serde::{Deserialize, Serialize};

use super::bits::register::*;
use super::bits::{block_status, config_1, config_3, control, has, interrupt, when};
use super::block::Block;
use super::chip::Chip;
use super::ram::{Ram, advance};

pub const FRAME_TIME_UNIT: Time = Time::from_micros(100);
const SHORTEST_GAP: Time = Time::from_micros(10);
/// Each area has a stack pointer, a count, and their initial values.
const AREA_A: u16 = 0x0100;
const AREA_B: u16 = 0x0104;
const INITIAL: u16 = 2;
/// The count is stored inverted.
const NONE_LEFT: u16 = 0xFFFF;
const DESCRIPTOR_WORDS: u16 = 4;

pub fn bus_timing() -> ControllerConfig {
    ControllerConfig { gap: SHORTEST_GAP, switch_over: false, ..Default::default() }
}

/// A place in a frame.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Cursor {
    area: u16,
    pointer: u16,
    count: u16,
}

impl Cursor {
    fn load(ram: &Ram, area: u16, offset: u16) -> Self {
        Self { area, pointer: ram.get(area + offset), count: ram.get(area + offset + 1) }
    }

    fn store(self, ram: &mut Ram) {
        ram.set_all(self.area, &[self.pointer, self.count]);
    }
}

/// A message whose results are not yet in the RAM.
#[derive(Debug, Serialize, Deserialize)]
struct Pending {
    block: Block,
    descriptor: u16,
    after: Cursor,
    /// An outcome that has overtaken an earlier message's, and its words. That takes a board's wire, with
    /// which a bench cannot be stored.
    #[serde(skip)]
    early: Option<(Outcome<'static>, Vec<u16>)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sequencer {
    /// Whether more messages will start.
    is_walking: bool,
    /// The next message; none between frames.
    cursor: Option<Cursor>,
    is_last_frame: bool,
    /// When the next frame starts, if the bus is free.
    next_frame: Time,
    free_at: Time,
    pub frame_timer_ends: Time,
    pub gap_timer_ends: Time,
    /// The tag of the message that holds the bus.
    on_bus: Option<u32>,
    last_tag: u16,
    pending: VecDeque<Pending>,
}

impl Sequencer {
    pub fn start(&mut self, now: Time) {
        (self.is_walking, self.cursor, self.is_last_frame) = (true, None, false);
        (self.next_frame, self.gap_timer_ends) = (now, now);
    }

    pub fn stop(&mut self, after_message: bool, after_frame: bool) {
        self.is_last_frame |= after_frame;
        self.is_walking &= !(after_message || after_frame && self.cursor.is_none());
    }

    /// Forgets all results to come. A message that has started still holds the bus until it ends.
    pub fn abandon(&mut self) {
        *self =
            Self { on_bus: self.on_bus, free_at: self.free_at, last_tag: self.last_tag, ..Self::default() };
    }

    /// For a board that may not hear the end of that message.
    pub fn forget_bus(&mut self) {
        self.on_bus = None;
    }

    /// The status bits of configuration 1.
    pub fn activity(&self) -> u16 {
        let in_message = !self.pending.is_empty();
        when(in_message, config_1::MESSAGE_RUNNING)
            | when(in_message || self.is_walking && self.cursor.is_some(), config_1::FRAME_RUNNING)
            | when(in_message || self.is_walking, config_1::ENABLED)
    }

    pub fn due(&self) -> Time {
        if !self.is_walking || self.on_bus.is_some() {
            return Time::MAX;
        }
        self.free_at.max(self.gap_timer_ends).max(self.next_frame)
    }

    /// The message has gone to a board's wire, and has the time of one try there.
    pub fn handed_off(&mut self, tag: u32, now: Time) {
        if self.on_bus.take_if(|on_bus| *on_bus == tag).is_some() {
            let last = self.pending.back();
            self.free_at = now + last.map_or(Time::ZERO, |last| bus_timing().allowance(&last.block.message));
        }
    }
}

impl Chip {
    fn stack_words(&self) -> u32 {
        256 << (self.registers[CONFIG_3] >> config_3::STACK_SIZE_SHIFT & 3)
    }

    fn open_frame(&mut self, start: Time, ram: &Ram) -> Cursor {
        let area = if self.is_set(CONFIG_1, config_1::AREA_B) { AREA_B } else { AREA_A };
        self.sequencer.frame_timer_ends = start + FRAME_TIME_UNIT * self.registers[FRAME_TIME].into();
        Cursor::load(ram, area, when(self.is_set(CONFIG_1, config_1::AUTO_REPEAT), INITIAL))
    }

    /// The last message of a frame has started.
    fn close_frame(&mut self) {
        let repeats = self.is_set(CONFIG_1, config_1::AUTO_REPEAT);
        let is_timed = self.is_set(CONFIG_1, config_1::INTERNAL_TRIGGER);
        let sequencer = &mut self.sequencer;
        sequencer.cursor = None;
        sequencer.is_walking &= repeats && !sequencer.is_last_frame;
        sequencer.next_frame = if is_timed { sequencer.frame_timer_ends } else { Time::ZERO };
    }

    pub(super) fn start_message(&mut self, now: Time, ram: &mut Ram) -> Result<(), Fault> {
        // The timers count from the planned instant, so that the processor's long instructions add no drift.
        let (start, is_in_step) = (self.sequencer.due(), self.sequencer.pending.is_empty());
        let cursor = match self.sequencer.cursor {
            None => self.open_frame(start, ram),
            Some(cursor) if is_in_step => Cursor::load(ram, cursor.area, 0),
            Some(cursor) => cursor,
        };
        if is_in_step {
            cursor.store(ram);
            self.registers[STACK_POINTER] = cursor.pointer;
        }
        if cursor.count == NONE_LEFT {
            self.sequencer.free_at = start + SHORTEST_GAP;
            self.close_frame();
            self.signal(interrupt::END_OF_FRAME);
            return Ok(());
        }

        let place = |index| advance(cursor.pointer, index, self.stack_words());
        let [status, time_tag, gap, address, next] = [0, 1, 2, 3, DESCRIPTOR_WORDS].map(place);
        let mut block = Block::load(ram, ram.get(address), &self.registers)?;
        if is_in_step {
            ram.set(
                status,
                block_status::STARTED | when(block.message.bus == Some(BusId::B), block_status::BUS_B),
            );
            ram.set(time_tag, self.time_tag.at(now));
        }
        self.registers[CONTROL_WORD] = block.control;
        let gap = when(self.is_set(CONFIG_1, config_1::GAP_TIMER), ram.get(gap));
        let after = Cursor { pointer: next, count: cursor.count + 1, ..cursor };

        let sequencer = &mut self.sequencer;
        sequencer.last_tag = sequencer.last_tag.wrapping_add(1);
        block.message.tag = sequencer.last_tag.into();
        sequencer.gap_timer_ends = start + Time::from_micros(gap.into());
        (sequencer.on_bus, sequencer.cursor) = (Some(block.message.tag), Some(after));
        sequencer.pending.push_back(Pending { block, descriptor: cursor.pointer, after, early: None });
        self.outputs.message = Some(block.message);
        if after.count == NONE_LEFT {
            self.close_frame();
        }
        Ok(())
    }

    pub fn finish_message(&mut self, outcome: &Outcome, now: Time, ram: &mut Ram) {
        let sequencer = &mut self.sequencer;
        if sequencer.on_bus.take_if(|tag| *tag == outcome.tag).is_some() {
            sequencer.free_at = now + timing::idle(SHORTEST_GAP);
        }
        let is_it = |pending: &mut Pending| pending.block.message.tag == outcome.tag;
        if let Some(first) = sequencer.pending.pop_front_if(is_it) {
            self.retire(&first, outcome, now, ram);
        } else if let Some(later) =
            sequencer.pending.back_mut().filter(|last| last.block.message.tag == outcome.tag)
        {
            // Only a simulated message overtakes, and it ends before another starts.
            let record = Record { words: &[], ..outcome.record };
            later.early = Some((Outcome { record, ..*outcome }, outcome.record.words.to_vec()));
        }
        while let Some(mut next) = self.sequencer.pending.pop_front_if(|next| next.early.is_some())
            && let Some((kept, words)) = next.early.take()
        {
            let record = Record { words: &words, ..kept.record };
            self.retire(&next, &Outcome { record, ..kept }, now, ram);
        }
    }

    /// Shows the end of a message to the software.
    fn retire(&mut self, pending: &Pending, outcome: &Outcome, now: Time, ram: &mut Ram) {
        let Pending { block, descriptor, after, .. } = *pending;
        let status = block.judge(outcome);
        block.store(outcome, ram);
        ram.set(descriptor, status);
        ram.set(advance(descriptor, 1, self.stack_words()), self.time_tag.at(now));
        after.store(ram);
        self.registers[STACK_POINTER] = after.pointer;

        let (has_error, has_status) =
            (has(status, block_status::ERROR), has(status, block_status::MASKED_STATUS_SET));
        self.signal(
            interrupt::END_OF_MESSAGE
                | when(has_status, interrupt::STATUS_SET)
                | when(has_error, interrupt::FORMAT_ERROR)
                | when(after.count == NONE_LEFT, interrupt::END_OF_FRAME)
                | when(has(block.control, control::INTERRUPT), interrupt::SELECTED_MESSAGE)
                | when(outcome.retries > 0, interrupt::RETRY)
                | when(after.pointer < descriptor, interrupt::STACK_ROLLOVER),
        );
        let stops = |on_error, on_status| {
            self.is_set(CONFIG_1, when(has_error, on_error) | when(has_status, on_status))
        };
        let after_message = stops(config_1::ERROR_STOPS_MESSAGES, config_1::STATUS_STOPS_MESSAGES);
        let after_frame = stops(config_1::ERROR_STOPS_FRAMES, config_1::STATUS_STOPS_FRAMES);
        self.sequencer.stop(after_message, after_frame);
    }
}
