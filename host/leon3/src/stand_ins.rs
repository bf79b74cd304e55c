//! Devices for what a user's board has and flatsat does not: `stub` and `model`.

use std::collections::BTreeMap;

use flatsat_bench::SettingError;
use flatsat_kernel::{Entry, Fault, Field, FieldType, Routine, Type, ValueRef, pack, unpack};
use flatsat_sparc::Memory;
use serde::Deserialize;

use crate::config::Size;
use crate::device::{Access, Board, BuiltDevice, Device, Glance, Socket};

const MAX_SPAN: u64 = 256 << 20;

fn span(size: Option<Size>) -> Result<u32, SettingError> {
    match size.map_or(0x100, |size| size.0) {
        bytes @ ..=MAX_SPAN if bytes.is_multiple_of(4) => Ok(bytes as u32),
        _ => Err(SettingError::new("size", "registers take a multiple of 4 bytes, up to 256MiB")),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StubSettings {
    size: Option<Size>,
    identity: Option<u32>,
    /// Of the first registers.
    values: Vec<u32>,
    /// Of all others.
    value: u32,
    stores: bool,
}

struct Stub {
    settings: StubSettings,
    span: u32,
    /// By offset.
    stored: BTreeMap<u32, u32>,
}

pub fn build_stub(socket: &mut Socket) -> BuiltDevice {
    let settings: StubSettings = socket.parse()?;
    let span = span(settings.size)?;
    if settings.values.len() > span as usize / 4 {
        return Err(SettingError::new("values", format!("its size holds only {} registers", span / 4)));
    }
    Ok(Box::new(Stub { settings, span, stored: BTreeMap::new() }))
}

impl Stub {
    fn register(&self, access: Access) -> u32 {
        let StubSettings { values, value, .. } = &self.settings;
        *self.stored.get(&access.register()).or(values.get(access.offset as usize / 4)).unwrap_or(value)
    }
}

impl Device for Stub {
    fn span(&self) -> u32 {
        self.span
    }

    fn identity(&self) -> Option<u32> {
        self.settings.identity
    }

    fn read(&mut self, access: Access, _: &mut Board) -> Result<u32, Fault> {
        Ok(access.part_of(self.register(access)))
    }

    fn peek(&self, access: Access, _: &Glance) -> Option<u32> {
        Some(access.part_of(self.register(access)))
    }

    fn write(&mut self, access: Access, value: u32, _: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        if self.settings.stores {
            let old = self.register(access);
            self.stored.insert(access.register(), old ^ (access.part_of(old) ^ value) << access.shift());
        }
        Ok(())
    }

    fn reset(&mut self, _: &mut Board) -> Result<(), Fault> {
        self.stored.clear();
        Ok(())
    }

    fn may_wake(&self, _: u16) -> bool {
        false
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        pack(&self.stored)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        self.stored = unpack(state)?;
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackedSettings {
    size: Option<Size>,
    identity: Option<u32>,
    read: Option<String>,
    write: Option<String>,
}

/// Registers that another model's routines serve.
struct Backed {
    span: u32,
    identity: Option<u32>,
    read: Option<Routine>,
    write: Option<Routine>,
    raise: Entry,
    line: Field<bool>,
}

pub fn build_backed(socket: &mut Socket) -> BuiltDevice {
    let BackedSettings { size, identity, read, write } = socket.parse()?;
    let [raise, line, changed] = ["raise", "line", "line_changed"].map(|name| socket.path(name));
    let publisher = &mut *socket.publisher;
    let (line, changed) =
        (publisher.field::<bool>(&line, "", false), publisher.interrupt(&changed, Type::Nothing));
    publisher.on_write(line, changed);
    Ok(Box::new(Backed {
        span: span(size)?,
        identity,
        read: read.map(|path| publisher.calls(&path, Type::Int, Type::Int)),
        write: write.map(|path| publisher.calls(&path, Type::Int, Type::Nothing)),
        raise: publisher.interrupt(&raise, Type::Nothing),
        line,
    }))
}

impl Backed {
    fn follow_line(&self, board: &mut Board) {
        let is_raised = board.bench().get(self.line);
        board.hold(is_raised);
    }
}

impl Device for Backed {
    fn span(&self) -> u32 {
        self.span
    }

    fn identity(&self) -> Option<u32> {
        self.identity
    }

    fn read(&mut self, access: Access, board: &mut Board) -> Result<u32, Fault> {
        let Some(routine) = self.read else { return Ok(0) };
        let register = board.bench().call(routine, ValueRef::Int(access.register().into()))?;
        Ok(access.part_of(i64::of(register) as u32))
    }

    fn write(&mut self, access: Access, value: u32, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        let argument = ValueRef::Int(i64::from(access.offset) << 32 | i64::from(value));
        self.write.map_or(Ok(()), |routine| board.bench().send(routine, argument))
    }

    fn reset(&mut self, board: &mut Board) -> Result<(), Fault> {
        self.follow_line(board);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, _: ValueRef, board: &mut Board, _: &mut Memory) -> Result<(), Fault> {
        match entry == self.raise {
            true => board.pulse(),
            false => self.follow_line(board),
        }
        Ok(())
    }

    fn store(&self) -> Result<Vec<u8>, Fault> {
        Ok(Vec::new())
    }
}
