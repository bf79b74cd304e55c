//! Where each unit's protocol engine runs, and what is refused because a board cannot do it.

use flatsat_bench::{Attachment, SettingError, Settings};
use flatsat_core::mil1553::{BROADCAST, Buffering};

use super::Reach;
use super::interface::BoardSpec;
use crate::{ControllerSpec, TerminalSpec};

pub(crate) struct Board<'a> {
    pub name: &'a str,
    pub spec: BoardSpec,
    node: Option<&'a str>,
    /// How many terminals it has been given to be.
    terminals: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seat {
    Server,
    /// On the lock-step board of this rank.
    LockStep(usize),
    Wire,
}

/// One bus's boards. Sets of terminals are masks with a bit for each address.
#[derive(Default)]
pub(crate) struct Seating<'a> {
    pub lock_step: Vec<Board<'a>>,
    pub real_time: Option<Board<'a>>,
    on_wire: u32,
    /// The terminals that are not on it: address and model.
    off_wire: Vec<(u8, &'a str)>,
    /// Whether the real-time board's controller has messages to send.
    sends: bool,
    has_real_controller: bool,
}

impl<'a> Seating<'a> {
    pub fn add_board(&mut self, attachment: &Attachment<'a>, spec: BoardSpec) -> Result<(), SettingError> {
        let Attachment { model: name, node, real, .. } = *attachment;
        let refuse = |key, cause: String| Err(SettingError::in_model(name, key, cause));
        if real {
            return refuse(
                "real",
                "a board is real when its node is joined with --serial; remove this key".into(),
            );
        }
        let mut boards = self.lock_step.iter().chain(&self.real_time);
        if let Some(other) = boards.find(|other| other.node == node) {
            return refuse("at", format!("{} is already this node's board on the bus", other.name));
        }
        let board = Board { name, spec, node, terminals: 0 };
        match &self.real_time {
            _ if !spec.real_time => self.lock_step.push(board),
            None => self.real_time = Some(board),
            Some(other) => {
                return refuse("mode", format!("the board {} already owns the bus's wire", other.name));
            }
        }
        Ok(())
    }

    pub fn seat_terminal(
        &mut self,
        attachment: &Attachment<'a>,
        spec: &TerminalSpec,
    ) -> Result<Seat, SettingError> {
        let is_here = |board: &Board| attachment.node.is_some() && board.node == attachment.node;
        let seat = if attachment.real {
            self.wire_for(attachment.model)?;
            Seat::Wire
        } else if let Some(board) = self.real_time.as_mut().filter(|board| is_here(board)) {
            board.admit(attachment.model, spec)?;
            Seat::Wire
        } else if let Some(rank) = self.lock_step.iter().position(is_here) {
            self.lock_step[rank].admit(attachment.model, spec)?;
            Seat::LockStep(rank)
        } else {
            Seat::Server
        };
        match seat {
            Seat::Wire => self.on_wire |= 1 << spec.config.address,
            _ => self.off_wire.push((spec.config.address, attachment.model)),
        }
        Ok(seat)
    }

    /// Call it after all terminals are seated. Says whether a real unit does the controller's work.
    pub fn seat_controller(
        &mut self,
        attachment: &Attachment,
        spec: &ControllerSpec,
    ) -> Result<bool, SettingError> {
        let model = attachment.model;
        if attachment.real {
            if spec.direct.is_some() {
                let cause = "a controller that software drives cannot be marked real; remove this key";
                return Err(SettingError::in_model(model, "real", cause));
            }
            let board = self.wire_for(model)?;
            if let Some((_, terminal)) = self.off_wire.first() {
                let (name, node) = (board.name, board.node.unwrap_or("NODE"));
                let cause = format!(
                    "the real controller {model} reaches only the wire: mark this terminal real, or place it with the board {name} (at = {node:?})"
                );
                return Err(SettingError::in_model(terminal, "at", cause));
            }
            let is_real = board.spec.offer.port.real;
            self.has_real_controller = true;
            if is_real {
                return Ok(true);
            }
        }
        let Some(reach) = self.reach() else { return Ok(false) };
        self.sends = spec.direct.is_some() && self.elsewhere() != 0;
        for (place, message) in spec.messages.iter().enumerate() {
            self.sends |= reach.carries(message);
            reach
                .check(message)
                .map_err(|cause| SettingError::in_model(model, &format!("messages.{place}"), cause))?;
        }
        Ok(false)
    }

    /// None without a real-time board.
    pub fn reach(&self) -> Option<Reach> {
        self.real_time.as_ref().map(|board| Reach {
            name: board.name.into(),
            spec: board.spec,
            elsewhere: self.elsewhere(),
            off_wire: self.off_wire.first().map(|&(address, _)| address),
            has_both_roles: board.terminals > 0 && !self.has_real_controller,
        })
    }

    /// The addresses whose messages go to the wire.
    pub fn elsewhere(&self) -> u32 {
        match self.on_wire {
            _ if self.has_real_controller => u32::MAX,
            0 => 0,
            terminals => terminals | 1 << BROADCAST,
        }
    }

    /// Refuses a run in which a real port would transmit unasked, or be out of step with the bench.
    pub fn check_run(&self, settings: &Settings) -> Result<(), SettingError> {
        let Some(board) = self.real_time.as_ref().filter(|board| board.spec.offer.port.real) else {
            return Ok(());
        };
        let cause = if !settings.is_real_time() {
            "the board is on a real bus, which runs only in real time: pass --speed 1"
        } else if (self.sends || board.terminals > 0) && !settings.is_armed() {
            "the board would transmit on a real bus: pass --arm to allow that"
        } else {
            return Ok(());
        };
        Err(SettingError::in_model(board.name, "mode", cause))
    }

    fn wire_for(&self, model: &str) -> Result<&Board<'a>, SettingError> {
        let cause = "a real unit needs a board on its bus with mode = \"real-time\"";
        self.real_time.as_ref().ok_or_else(|| SettingError::in_model(model, "real", cause))
    }
}

impl Board<'_> {
    fn admit(&mut self, model: &str, terminal: &TerminalSpec) -> Result<(), SettingError> {
        let (name, spec, subaddresses) = (self.name, &self.spec, &terminal.subaddresses);
        self.terminals += 1;
        if self.terminals > spec.terminals() {
            let cause = format!(
                "the board {name} has no room for another terminal; its limit is {}",
                spec.terminals()
            );
            return Err(SettingError::in_model(model, "at", cause));
        }
        if let (true, Err(error)) = (spec.real_time, spec.offer.port.admit_terminal(&terminal.config)) {
            return Err(SettingError::in_model(model, "at", format!("on the board {name}, {error}")));
        }
        let queues =
            subaddresses.iter().filter(|subaddress| subaddress.buffering != Buffering::Single).count();
        let (needed, offered) = (spec.buffers_needed(subaddresses.len(), queues), spec.buffers());
        if needed > offered {
            let cause =
                format!("these need {needed} buffers, but a terminal on the board {name} has {offered}");
            return Err(SettingError::in_model(model, "subaddresses", cause));
        }
        Ok(())
    }
}
