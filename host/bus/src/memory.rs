//! What lies behind a terminal's protocol engine: its buffers and its power.

use flatsat_core::mil1553::{Buffers, Command, Handled, Subsystem, Supply};
use flatsat_core::storage::Growing;
use flatsat_kernel::Fault;
use serde::{Deserialize, Serialize};

use crate::SubaddressSpec;
use crate::orders::{Order, not_understood};
use crate::terminal::{BUILT_IN_TEST, CONDITIONS, DISCARD, POWER, SILENCE, VECTOR, WRITE};

#[derive(Serialize, Deserialize)]
pub(crate) struct Memory {
    pub buffers: Buffers<Growing>,
    supply: Supply,
    /// The bus stores this apart.
    #[serde(skip)]
    pub is_silent: bool,
    /// What the buffers were declared from.
    subaddresses: Vec<SubaddressSpec>,
}

impl Memory {
    pub fn new(buffers: Buffers<Growing>, subaddresses: Vec<SubaddressSpec>) -> Self {
        Self { buffers, supply: Supply::On, is_silent: false, subaddresses }
    }

    /// Carries out one order of a [`TerminalPort`](crate::TerminalPort).
    pub fn obey(&mut self, Order { code, target, words }: Order) -> Result<(), Fault> {
        match code {
            POWER => self.switch(target != 0)?,
            _ if self.supply == Supply::Off => {}
            SILENCE => self.is_silent = target != 0,
            WRITE => self.buffers.write(target.try_into()?, words)?,
            DISCARD => self.buffers.discard(target.try_into()?)?,
            CONDITIONS => self.buffers.conditions = target,
            VECTOR => self.buffers.vector_word = target,
            BUILT_IN_TEST => self.buffers.built_in_test_word = target,
            _ => return Err(not_understood()),
        }
        Ok(())
    }

    #[cold]
    fn switch(&mut self, is_on: bool) -> Result<(), Fault> {
        if !is_on {
            (self.supply, self.is_silent) = (Supply::Off, false);
        } else if self.supply == Supply::Off {
            let mut buffers = Buffers::default();
            buffers.illegal_mode_codes = self.buffers.illegal_mode_codes;
            for &SubaddressSpec { number, direction, buffering, legality, .. } in &self.subaddresses {
                buffers.declare(number, direction, buffering, legality)?;
            }
            (self.buffers, self.supply) = (buffers, Supply::Returned);
        }
        Ok(())
    }
}

impl Subsystem for Memory {
    #[inline]
    fn supply(&mut self) -> Supply {
        if self.is_silent {
            return Supply::Off;
        }
        let supply = self.supply;
        if supply == Supply::Returned {
            self.supply = Supply::On;
        }
        supply
    }

    #[inline]
    fn is_legal(&self, command: Command) -> bool {
        self.buffers.is_legal(command)
    }

    #[inline]
    fn conditions(&self) -> u16 {
        self.buffers.conditions()
    }

    #[inline]
    fn load(&mut self, command: Command, data: &mut [u16]) {
        self.buffers.load(command, data);
    }

    #[inline]
    fn finish(&mut self, message: &Handled<'_>) {
        self.buffers.finish(message);
    }
}
