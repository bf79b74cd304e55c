//! A chip's RAM as the subsystem behind the core's terminal engine.

use flatsat_core::mil1553::{BusId, Command, Handled, ModeCode, Subsystem, TerminalConfig, Verdict};

use super::memory::Memory;

pub struct Tables {
    pub memory: Memory,
    /// The buffer of the message in progress. The chip reads its pointer once, at the command.
    buffer: Option<u16>,
}

impl Tables {
    pub fn new(memory: Memory) -> Self {
        Self { memory, buffer: None }
    }

    /// The engine's options, as the registers now stand.
    pub fn config(&mut self) -> TerminalConfig {
        let memory = &mut self.memory;
        memory.require(memory[0x17] & 0x36D0 == 0x00C0, "only one set of terminal options is modelled");
        let odd_parity = (memory[0x18] >> 10).count_ones() % 2 == 1;
        let address = if odd_parity { (memory[0x18] >> 11) as u8 } else { u8::MAX };
        TerminalConfig { accepts_broadcast: !memory.bit(0x17, 11), ..TerminalConfig::new(address) }
    }

    pub fn descriptor(&self, command: Command) -> u16 {
        let (table, number) =
            if command.is_mode() { (0x100, command.count_or_code()) } else { (0, command.subaddress()) };
        self.memory[0x19] + table + 0x80 * u16::from(command.is_transmit()) + 4 * u16::from(number)
    }

    /// Where the information word goes; the time tag and the data follow.
    fn find_buffer(&mut self, command: Command) -> u16 {
        let descriptor = self.descriptor(command);
        if command.is_mode() {
            return descriptor + 1;
        }
        let memory = &mut self.memory;
        let is_ping_pong = memory.bit(descriptor, 2);
        let is_single = memory[descriptor] & 7 == 0 && memory[descriptor + 2] == 0;
        memory.require(is_ping_pong || is_single, "only single and ping-pong buffers are modelled");
        memory[descriptor + 1 + u16::from(is_ping_pong && memory.bit(descriptor, 10))]
    }
}

impl Subsystem for Tables {
    fn is_legal(&self, command: Command) -> bool {
        let table = if command.is_broadcast() { 0x200 } else { 0x280 };
        !self.memory.bit(table + (command.0 >> 4 & 0x7F), command.0 as u8 & 15)
    }

    fn conditions(&self) -> u16 {
        self.memory[0x1A]
    }

    fn load(&mut self, command: Command, data: &mut [u16]) {
        let buffer = self.find_buffer(command);
        self.buffer = Some(buffer);
        let first = match command.mode_code() {
            Some(ModeCode::TransmitBuiltInTest) => 0x1E + u16::from(self.memory.bit(0x17, 5)),
            _ => buffer.wrapping_add(2),
        };
        data.iter_mut().zip(first..).for_each(|(word, address)| *word = self.memory[address]);
    }

    fn finish(&mut self, message: &Handled<'_>) {
        let command = message.command;
        let buffer = self.buffer.take().unwrap_or_else(|| self.find_buffer(command));
        let (descriptor, memory) = (self.descriptor(command), &mut self.memory);
        let trouble = match message.verdict {
            Verdict::Done => 0,
            Verdict::Busy => 1 << 9,
            Verdict::Illegal => 1 << 10 | 1 << 8,
            Verdict::InvalidWord => 1 << 14 | 1 << 10,
            Verdict::WordCount => 1 << 12 | 1 << 10,
            Verdict::RtToRt => 1 << 15 | 1 << 10,
            Verdict::Superseded => 1 << 10,
        };
        let on_b = message.bus == BusId::B;
        memory.store(
            buffer,
            trouble | u16::from(message.rt_to_rt) << 6 | u16::from(on_b) << 5 | command.0 & 31,
        );
        message.data.iter().zip(buffer + 2..).for_each(|(&word, address)| memory.store(address, word));

        memory[descriptor] |= 1 << 11 | u16::from(command.is_broadcast()) << 9;
        let was_refused = matches!(message.verdict, Verdict::Busy | Verdict::Illegal);
        if memory.bit(descriptor, 2) && (trouble == 0 || was_refused && !memory.bit(0x4D, 1)) {
            memory[descriptor] ^= 1 << 10;
        }
        match command.mode_code().filter(|_| trouble == 0) {
            Some(ModeCode::TransmitVector) if !memory.bit(0x17, 1) => memory[0x1A] &= !(1 << 8),
            // The chip resets its terminal, and without an EEPROM nothing starts it again.
            Some(ModeCode::Reset) if !memory.bit(0x17, 0) => memory[0] &= !(1 << 4),
            _ => {}
        }
    }
}
