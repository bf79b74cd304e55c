//! `smc91c111`: the Ethernet controller, as `docs/smc91c111.md` describes it.

mod cable;

use flatsat_bench::SettingError;
use flatsat_kernel::{Entry, Fault, Field, ValueRef, pack, unpack};
use flatsat_net::Jack;
use flatsat_simfe_hal::smc91c111::{Counts, Registers, Smc91c111};
use flatsat_sparc::Memory;
use macaddr::MacAddr6;
use serde::{Deserialize, Serialize};

use self::cable::Cable;
use crate::clock::Clock;
use crate::device::{Access, Board, BuiltDevice, Device, Glance, Socket};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChipSettings {
    mac: String,
    network: Option<String>,
    #[serde(default)]
    trigger: Trigger,
}

/// How the board passes on the chip's interrupt pin.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Trigger {
    /// RTEMS's handler returns with the pin still high, so it would never get past a level.
    #[default]
    Edge,
    Level,
}

#[derive(Serialize, Deserialize)]
struct State {
    chip: Smc91c111,
    /// Frames that came with an impossible length.
    refused: u64,
    was_interrupting: bool,
    /// What the counters' fields hold.
    shown: [u64; 3],
}

struct Controller {
    state: State,
    trigger: Trigger,
    clock: Clock,
    jack: Jack,
    counters: [Field<i64>; 3],
}

pub fn build(socket: &mut Socket) -> BuiltDevice {
    let ChipSettings { mac, network, trigger } = socket.parse()?;
    let address = mac.parse::<MacAddr6>().ok().filter(MacAddr6::is_unicast).ok_or_else(|| {
        SettingError::new(
            "mac",
            format!("{mac:?} is not one station's address, such as \"02:00:00:00:00:01\""),
        )
    })?;
    let counters = ["sent", "received", "dropped"].map(|name| socket.path(name));
    let chip = Smc91c111::new(address.into_array());
    Ok(Box::new(Controller {
        state: State { chip, refused: 0, was_interrupting: false, shown: [0; 3] },
        trigger,
        clock: socket.clock,
        jack: Jack::publish(socket.publisher, socket.name, network),
        counters: counters.map(|path| socket.publisher.field::<i64>(&path, "", 0)),
    }))
}

/// Each of the chip's bytes lies at its own address, so the big-endian processor sees registers swapped.
fn lanes(value: &mut [u8; 4], access: Access) -> &mut [u8] {
    &mut value[4 - access.bytes as usize..]
}

impl Controller {
    fn advance(&mut self, mut cable: Cable, board: &mut Board) {
        self.state.chip.poll(board.now(), &mut cable);
        for frame in cable.outgoing {
            self.jack.send(board.bench(), &frame);
        }
        self.follow_pin(board);
        self.show_counts(board);
    }

    fn follow_pin(&mut self, board: &mut Board) {
        let is_high = self.state.chip.is_interrupting();
        let was_high = std::mem::replace(&mut self.state.was_interrupting, is_high);
        match self.trigger {
            Trigger::Edge if is_high && !was_high => board.pulse(),
            Trigger::Edge => {}
            Trigger::Level => board.hold(is_high),
        }
    }

    fn show_counts(&mut self, board: &mut Board) {
        let Counts { sent, received, dropped } = self.state.chip.counts();
        let counts = [sent, received, dropped + self.state.refused];
        for ((field, shown), count) in self.counters.into_iter().zip(&mut self.state.shown).zip(counts) {
            if std::mem::replace(shown, count) != count {
                board.bench().set(field, count as i64);
            }
        }
    }
}

impl Device for Controller {
    fn span(&self) -> u32 {
        16
    }

    fn read(&mut self, access: Access, _: &mut Board) -> Result<u32, Fault> {
        let mut value = [0; 4];
        self.state.chip.read(access.offset as u8, lanes(&mut value, access));
        Ok(u32::from_be_bytes(value))
    }

    fn peek(&self, access: Access, _: &Glance) -> Option<u32> {
        let mut value = [0; 4];
        self.state.chip.peek(access.offset as u8, lanes(&mut value, access));
        Some(u32::from_be_bytes(value))
    }

    fn write(&mut self, access: Access, value: u32, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        self.state.chip.write(access.offset as u8, lanes(&mut value.to_be_bytes(), access));
        self.follow_pin(board);
        self.advance(Cable::default(), board);
        Ok(())
    }

    fn reset(&mut self, board: &mut Board) -> Result<(), Fault> {
        self.state.chip.reset();
        self.advance(Cable::default(), board);
        Ok(())
    }

    fn handle(
        &mut self,
        entry: Entry,
        argument: ValueRef,
        board: &mut Board,
        _: &mut Memory,
    ) -> Result<(), Fault> {
        if let Some(frame) = self.jack.received(entry, argument) {
            let cable = Cable::bringing(frame);
            self.state.refused += u64::from(cable.is_err());
            self.advance(cable.unwrap_or_default(), board);
        }
        Ok(())
    }

    fn alarm(&self) -> Option<u64> {
        self.state.chip.due().map(|time| self.clock.cycle_at(time))
    }

    fn ring(&mut self, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        self.advance(Cable::default(), board);
        Ok(())
    }

    fn may_wake(&self, unmasked: u16) -> bool {
        unmasked & 1 != 0 && self.state.chip.may_interrupt()
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        pack(&self.state)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        self.state = unpack(state)?;
        Ok(())
    }
}
