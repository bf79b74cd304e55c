//! A bus's stored state.

use flatsat_kernel::{Fault, Time, pack, unpack};
use serde::{Deserialize, Serialize};

use super::{BusModel, COUNTERS};
use crate::stations::Engines;

/// The order of the fields is the format.
#[derive(Serialize, Deserialize)]
struct Stored<E> {
    engines: E,
    armed_for: Time,
    next_sweep: Time,
    woken: bool,
    published: [u64; COUNTERS.len()],
    underruns: u64,
    has_overrun: bool,
    direct_has_warned: bool,
}

impl BusModel {
    pub(super) fn pack_state(&mut self) -> Result<Vec<u8>, Fault> {
        if let Some(board) = self.stations.board() {
            return Err(Fault::new(format_args!("a part of its state is in the board {board}")));
        }
        if let Some(player) = &self.stations.player {
            return Err(Fault::new(format_args!("it plays the bursts of {}", player.model())));
        }
        let mut state = pack(&Stored {
            engines: &self.engines,
            armed_for: self.armed_for,
            next_sweep: self.next_sweep,
            woken: self.woken,
            published: self.published,
            underruns: self.stations.members.underruns,
            has_overrun: self.has_overrun,
            direct_has_warned: self.stations.direct.as_ref().is_some_and(|direct| direct.has_warned),
        })?;
        let terminals = &mut self.engines.terminals;
        let silent: Vec<u8> = (0..31)
            .filter(|&address| terminals.subsystem(address).is_some_and(|memory| memory.is_silent))
            .collect();
        // This part is optional, so that states without it stay valid.
        if self.has_been_injected || !silent.is_empty() {
            state.extend(pack(&(&self.injected, silent))?);
        }
        Ok(state)
    }

    pub(super) fn unpack_state(&mut self, state: &[u8]) -> Result<(), Fault> {
        let (stored, injected) = postcard::take_from_bytes::<Stored<Engines>>(state)
            .map_err(|error| Fault::new(format_args!("its stored state cannot be read: {error}")))?;
        let mut terminals = (0..31).filter_map(|address| stored.engines.terminals.get(address));
        if !stored.engines.is_sound() || !terminals.all(|terminal| terminal.subsystem.buffers.is_sound()) {
            return Err(Fault::new("its stored state is damaged"));
        }
        self.has_been_injected = !injected.is_empty();
        let silent: Vec<u8>;
        (self.injected, silent) = match injected {
            [] => (self.injected.afresh(self.random.clone()), Vec::new()),
            _ => unpack(injected)?,
        };
        (self.engines, self.published) = (stored.engines, stored.published);
        (self.armed_for, self.next_sweep, self.woken) = (stored.armed_for, stored.next_sweep, stored.woken);
        (self.stations.members.underruns, self.has_overrun) = (stored.underruns, stored.has_overrun);
        for address in (0..31).filter(|address| silent.contains(address)) {
            self.engines.terminals.subsystem(address).into_iter().for_each(|memory| memory.is_silent = true);
        }
        if let Some(direct) = &mut self.stations.direct {
            direct.has_warned = stored.direct_has_warned;
        }
        Ok(())
    }
}
