//! The rigs of this crate's own back ends.

use core::cell::RefCell;

use flatsat_core::mil1553::{Buffering, Buffers, Burst, Direction, Legality, TerminalConfig};
use flatsat_core::storage::Fixed;
use flatsat_core::time::Time;

use super::Rig;
use crate::chip_model::{Pins, Unit, Wire};
use crate::hi6138::{self, Hi6138};
use crate::loopback::Loopback;
use crate::port::{Capabilities, Port1553, PortError};

/// The loopback HAL, held to the limits of two chips, but exact in its times.
pub struct LoopbackRig {
    pub port: Loopback<Fixed<4>, Fixed<16>, Fixed<16>>,
    now: Time,
}

impl Default for LoopbackRig {
    fn default() -> Self {
        let limits = Capabilities { tolerance: Time::ZERO, ..hi6138::capabilities(2) };
        Self { port: Loopback::new(limits), now: Time::ZERO }
    }
}

impl Rig for LoopbackRig {
    fn port(&mut self) -> &mut dyn Port1553 {
        &mut self.port
    }

    fn now(&self) -> Time {
        self.now
    }

    fn wait_until(&mut self, time: Time) {
        self.now = self.now.max(time);
    }

    fn add_unit(&mut self, config: TerminalConfig) -> Result<(), PortError> {
        self.port.add_stand_in(config)?;
        self.port.declare(config.address, 1, Direction::WrapAround, Buffering::Single, Legality::ANY)
    }

    fn transmit(&mut self, burst: &Burst) {
        self.port.inject(burst);
    }
}

/// The HI-6138 driver on `N` modelled chips.
pub struct ChipRig<'a, const N: usize> {
    pub port: Hi6138<Pins<'a, N>, Pins<'a, N>, Pins<'a, N>, N>,
    wire: &'a RefCell<Wire<N>>,
}

impl<'a, const N: usize> ChipRig<'a, N> {
    pub fn new(wire: &'a RefCell<Wire<N>>) -> Self {
        let pins = |chip| Pins { wire, chip };
        Self { port: Hi6138::new(core::array::from_fn(pins), pins(0), pins(0)), wire }
    }
}

impl<const N: usize> Rig for ChipRig<'_, N> {
    fn port(&mut self) -> &mut dyn Port1553 {
        &mut self.port
    }

    fn now(&self) -> Time {
        self.wire.borrow().now()
    }

    fn wait_until(&mut self, time: Time) {
        self.wire.borrow_mut().run_until(time);
    }

    fn add_unit(&mut self, config: TerminalConfig) -> Result<(), PortError> {
        let mut buffers = Buffers::default();
        buffers.declare(1, Direction::WrapAround, Buffering::Single, Legality::ANY)?;
        let units = &mut self.wire.borrow_mut().units;
        let capacity = units.capacity() as u8;
        units.push(Unit::new(config, buffers)).map_err(|_| PortError::TooManyTerminals { capacity })
    }

    fn transmit(&mut self, burst: &Burst) {
        self.wire.borrow_mut().transmit(burst);
    }
}
