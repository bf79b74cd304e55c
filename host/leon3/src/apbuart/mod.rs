//! APBUART. Bytes take no simulated time, whatever the baud rate.

mod host;

use std::collections::VecDeque;

use flatsat_bench::SettingError;
use flatsat_kernel::{Entry, Fault, Field, FieldType, Level, Routine, Time, Type, ValueRef, pack, unpack};
use flatsat_sparc::Memory;
use serde::{Deserialize, Serialize};

use crate::device::{Access, Board, BuiltDevice, Device, Glance, Socket};
use host::HostLink;

const DATA: u32 = 0x0;
const STATUS: u32 = 0x4;
const CONTROL: u32 = 0x8;
const SCALER: u32 = 0xC;

const DATA_READY: u32 = 1 << 0;
const SHIFTER_EMPTY: u32 = 1 << 1;
const HOLDER_EMPTY: u32 = 1 << 2;
const OVERRUN: u32 = 1 << 4;

const RECEIVER: u32 = 1 << 0;
const TRANSMITTER: u32 = 1 << 1;
const RECEIVER_INTERRUPT: u32 = 1 << 2;
const TRANSMITTER_INTERRUPT: u32 = 1 << 3;
const LOOP_BACK: u32 = 1 << 7;

/// Received bytes that may wait for the program.
const MAX_WAITING: usize = 1 << 16;
/// A longer line is split in the log.
const MAX_LINE: usize = 4096;
/// How often the terminal or the TCP port is looked at.
const POLL: Time = Time::from_millis(5);

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Destination {
    #[default]
    Log,
    Terminal,
    Tcp,
    Model,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UartSettings {
    to: Destination,
    port: Option<u16>,
    send: Option<String>,
    log: Option<bool>,
}

#[derive(Default, Serialize, Deserialize)]
struct Registers {
    control: u32,
    scaler: u32,
    has_overrun: bool,
    /// What was written while the transmitter was off.
    held: Option<u8>,
}

struct Uart {
    name: String,
    registers: Registers,
    waiting: VecDeque<u8>,
    /// The unfinished line, if lines are logged.
    line: Option<Vec<u8>>,
    link: Option<HostLink>,
    next_poll: u64,
    tx: Option<Field<[u8]>>,
    send: Option<Routine>,
    rx: Field<[u8]>,
    rx_written: Entry,
}

pub fn build(socket: &mut Socket) -> BuiltDevice {
    for key in ["kind", "to", "port"] {
        let whole = format!("devices.{}.{key}", socket.name);
        let refused = |_| SettingError::new(key, "a server cannot open a node's terminal or TCP ports");
        socket.settings.forbid_to_server(&whole, "").map_err(refused)?;
    }
    let UartSettings { to, port, send, log } = socket.parse()?;
    if port.is_some() != (to == Destination::Tcp) {
        return Err(SettingError::new("port", "`port` and to = \"tcp\" go together"));
    } else if send.is_some() && to != Destination::Model {
        return Err(SettingError::new("send", "this needs to = \"model\""));
    } else if to == Destination::Terminal && socket.settings.is_spawned() {
        return Err(SettingError::new(
            "to",
            "a spawned node has no terminal; use \"tcp\", or join the node by hand",
        ));
    }
    let [tx, rx, rx_written, receive] = ["tx", "rx", "rx_written", "receive"].map(|name| socket.path(name));
    let publisher = &mut *socket.publisher;
    let (rx, rx_written) =
        (publisher.field::<[u8]>(&rx, "", &[]), publisher.interrupt(&rx_written, Type::Nothing));
    publisher.on_write(rx, rx_written);
    publisher.routine(&receive, Type::Bytes, Type::Nothing);
    Ok(Box::new(Uart {
        name: socket.name.into(),
        registers: Registers::default(),
        waiting: VecDeque::new(),
        line: log.unwrap_or(matches!(to, Destination::Log | Destination::Tcp)).then(Vec::new),
        link: (to == Destination::Terminal || port.is_some()).then(|| HostLink::new(port)),
        next_poll: 0,
        tx: (to == Destination::Model).then(|| publisher.field::<[u8]>(&tx, "", &[])),
        send: send.map(|path| publisher.calls(&path, Type::Bytes, Type::Nothing)),
        rx,
        rx_written,
    }))
}

impl Uart {
    fn has(&self, bits: u32) -> bool {
        self.registers.control & bits == bits
    }

    fn show(&self, access: Access) -> u32 {
        let Registers { control, scaler, has_overrun, held } = self.registers;
        let flag = |is_set: bool, bits| if is_set { bits } else { 0 };
        access.part_of(match access.register() {
            DATA if self.is_ready() => self.waiting[0].into(),
            STATUS => {
                let transmitter = SHIFTER_EMPTY | flag(held.is_none(), HOLDER_EMPTY);
                transmitter | flag(self.is_ready(), DATA_READY) | flag(has_overrun, OVERRUN)
            }
            CONTROL => control,
            SCALER => scaler,
            _ => 0,
        })
    }

    fn is_ready(&self) -> bool {
        self.has(RECEIVER) && !self.waiting.is_empty()
    }

    /// To be called when another byte has come to the front.
    fn announce(&self, board: &mut Board) {
        if self.is_ready() && self.has(RECEIVER_INTERRUPT) {
            board.pulse();
        }
    }

    fn receive(&mut self, bytes: &[u8], board: &mut Board) {
        let (kept, lost) = bytes.split_at(bytes.len().min(MAX_WAITING.saturating_sub(self.waiting.len())));
        if !lost.is_empty() && !std::mem::replace(&mut self.registers.has_overrun, true) {
            let warning = format!("{}: input is lost, as {MAX_WAITING} bytes wait to be read", self.name);
            board.bench().log(Level::Warning, warning);
        }
        self.waiting.extend(kept);
        if !kept.is_empty() {
            self.announce(board);
        }
    }

    fn transmit(&mut self, board: &mut Board) -> Result<(), Fault> {
        let is_on = self.has(TRANSMITTER);
        let Some(byte) = self.registers.held.take_if(|_| is_on) else { return Ok(()) };
        if self.has(TRANSMITTER_INTERRUPT) {
            board.pulse();
        }
        if self.has(LOOP_BACK) {
            self.receive(&[byte], board);
            return Ok(());
        }
        if let Some(line) = &mut self.line {
            line.push(byte);
            if byte == b'\n' || line.len() == MAX_LINE {
                self.log_line(board);
            }
        }
        if let Some(link) = &mut self.link {
            link.unsent.push(byte);
        }
        if let Some(tx) = self.tx {
            board.bench().set(tx, &[byte]);
        }
        self.send.map_or(Ok(()), |routine| board.bench().send(routine, ValueRef::Bytes(&[byte])))
    }

    fn log_line(&mut self, board: &mut Board) {
        let Some(line) = self.line.as_mut().filter(|line| !line.is_empty()) else { return };
        let text = String::from_utf8_lossy(line);
        board
            .bench()
            .log(Level::Information, format_args!("{}: {}", self.name, text.trim_matches(['\r', '\n'])));
        line.clear();
    }

    fn blame(&self, error: std::io::Error) -> Fault {
        Fault::new(format_args!("{}: {error}", self.name))
    }
}

impl Device for Uart {
    fn span(&self) -> u32 {
        0x100
    }

    fn identity(&self) -> Option<u32> {
        Some(0x0100_C020)
    }

    fn read(&mut self, access: Access, board: &mut Board) -> Result<u32, Fault> {
        let value = self.show(access);
        if access.register() == DATA && self.is_ready() {
            self.waiting.pop_front();
            self.announce(board);
        }
        Ok(value)
    }

    fn peek(&self, access: Access, _: &Glance) -> Option<u32> {
        Some(self.show(access))
    }

    fn write(&mut self, access: Access, value: u32, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        match access.register() {
            DATA => self.registers.held = Some(value as u8),
            STATUS => self.registers.has_overrun = value & OVERRUN != 0,
            CONTROL => {
                let was_listening = self.has(RECEIVER | RECEIVER_INTERRUPT);
                self.registers.control = value & 0x7FFF;
                if !was_listening {
                    self.announce(board);
                }
            }
            SCALER => self.registers.scaler = value & 0xF_FFFF,
            _ => {}
        }
        self.transmit(board)
    }

    /// As a boot loader leaves it, with both directions on.
    fn reset(&mut self, board: &mut Board) -> Result<(), Fault> {
        self.flush(board)?;
        self.registers = Registers { control: RECEIVER | TRANSMITTER, ..Default::default() };
        self.waiting.clear();
        let opened = self.link.as_mut().map_or(Ok(None), HostLink::open);
        if let Some(address) = opened.map_err(|error| self.blame(error))? {
            board.bench().log(Level::Information, format_args!("{} listens on {address}", self.name));
        }
        Ok(())
    }

    fn handle(
        &mut self,
        entry: Entry,
        argument: ValueRef,
        board: &mut Board,
        _: &mut Memory,
    ) -> Result<(), Fault> {
        let bytes = if entry == self.rx_written { board.bench().get(self.rx) } else { <[u8]>::of(argument) };
        self.receive(&Vec::from(bytes), board);
        Ok(())
    }

    fn alarm(&self) -> Option<u64> {
        self.link
            .as_ref()
            .filter(|link| link.may_receive() || !link.unsent.is_empty())
            .map(|_| self.next_poll)
    }

    fn ring(&mut self, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        self.next_poll = board.cycle() + board.shared.clock.cycle_at(POLL);
        let is_awaited = board.shared.has_one_waker && self.has(RECEIVER | RECEIVER_INTERRUPT);
        let Some(link) = &mut self.link else { return Ok(()) };
        let bytes = link.poll(self.waiting.len() + host::CHUNK <= MAX_WAITING, is_awaited);
        if let Some(stranger) = link.refused.take() {
            board.bench().log(Level::Warning, format_args!("{} refused {stranger}", self.name));
        }
        self.receive(&bytes.map_err(|error| self.blame(error))?, board);
        Ok(())
    }

    fn may_wake(&self, unmasked: u16) -> bool {
        let is_listening = unmasked & 1 != 0 && self.has(RECEIVER | RECEIVER_INTERRUPT);
        is_listening && self.link.as_ref().is_none_or(HostLink::may_receive)
    }

    fn flush(&mut self, board: &mut Board) -> Result<(), Fault> {
        self.log_line(board);
        self.link.as_mut().map_or(Ok(()), HostLink::send).map_err(|error| self.blame(error))
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        if self.link.as_ref().and_then(HostLink::port).is_some() {
            let cause = "is on a TCP port, and the state of its client cannot be read or set back";
            return Err(Fault::new(format_args!("{} {cause}", self.name)));
        }
        pack(&(&self.registers, &self.waiting, &self.line, self.next_poll))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        (self.registers, self.waiting, self.line, self.next_poll) = unpack(state)?;
        Ok(())
    }
}
