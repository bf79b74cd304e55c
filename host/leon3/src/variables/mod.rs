//! The program's variables, as fields.

mod dwarf;
mod shape;

use std::collections::HashSet;

use flatsat_bench::{SettingError, Settings};
use flatsat_kernel::{Context, Entry, Fault, Field, Level, Publisher, Type, Value, ValueRef, nearest};
use flatsat_sparc::Memory;

use crate::program::{Program, Symbol};
pub use dwarf::Structures;
use dwarf::Types;
use shape::{Place, Shape};

/// Reaches a variable whose name the board uses itself.
const PREFIX: &str = "guest.";
/// Each store to a variable costs as much as its size.
const MAX_BYTES: u32 = 1 << 16;

struct Variable {
    name: String,
    place: Place,
    field: Field<Value>,
    /// The memory that the field shows.
    shown: Vec<u8>,
}

pub struct Variables {
    all: Vec<Variable>,
    pub written: Entry,
}

/// The symbol with which `path` starts, and the rest. The symbol of a function's `static` holds a dot.
fn find<'s, 'p>(symbols: &'s [Symbol<'s>], path: &'p str) -> Result<(&'s Symbol<'s>, &'p str), String> {
    let data = || symbols.iter().filter(|symbol| symbol.bytes != 0 && symbol.is_data);
    let ends = path.rmatch_indices('.').map(|(dot, _)| dot);
    for end in [path.len()].into_iter().chain(ends) {
        let (name, rest) = (&path[..end], path.get(end + 1..).unwrap_or_default());
        let named: Vec<_> = data().filter(|symbol| symbol.name == name).collect();
        match (named.iter().find(|symbol| symbol.is_global), &named[..]) {
            (Some(symbol), _) | (None, [symbol]) => return Ok((symbol, rest)),
            (None, []) => {}
            (None, _) => return Err(format!("{} static variables are called {name:?}", named.len())),
        }
    }
    let name = path.split('.').next().unwrap_or_default();
    Err(match nearest(name, data().map(|symbol| symbol.name)) {
        Some(near) => format!("unknown variable {name:?}; the nearest is {near:?}"),
        None => format!("unknown variable {name:?}; the program has no symbols of variables"),
    })
}

fn locate(symbols: &[Symbol], types: &Types, path: &str) -> Result<Place, String> {
    let (symbol, rest) = find(symbols, path.strip_prefix(PREFIX).unwrap_or(path))?;
    let place = match types.locate(symbol, rest).map_err(|cause| format!("{path}: {cause}"))? {
        Some(place) => place,
        None if rest.is_empty() => {
            Place { address: symbol.address, bytes: symbol.bytes, shape: Shape::by_size(symbol.bytes) }
        }
        None => return Err(format!("{path}: the parts of {} are unknown; compile it with -g", symbol.name)),
    };
    match place.bytes {
        1..=MAX_BYTES => Ok(place),
        bytes => Err(format!("{path} has {bytes} bytes, and a field 1 to {MAX_BYTES}; use read_memory")),
    }
}

impl Variables {
    /// Publishes those that are `listed`, and those that the bench mentions and the board lacks.
    pub fn publish(
        listed: &[String],
        settings: &Settings,
        program: &Program,
        memory: &mut Memory,
        publisher: &mut Publisher,
    ) -> Result<Self, SettingError> {
        let written = publisher.interrupt("variables_written", Type::Nothing);
        let mut taken: HashSet<_> =
            publisher.description().fields.iter().map(|field| field.name.clone()).collect();
        if let Some(index) = listed.iter().position(|name| taken.contains(name)) {
            let cause = format!("the board has a field of this name; write \"{PREFIX}{}\"", listed[index]);
            return Err(SettingError::new(format!("variables.{index}"), cause));
        }
        let listed =
            listed.iter().enumerate().map(|(index, name)| (format!("variables.{index}"), name.as_str()));
        let mentioned = settings.mentioned_fields().map(|name| (String::new(), name));
        let wanted: Vec<_> = listed.chain(mentioned).filter(|&(_, name)| taken.insert(name.into())).collect();
        let mut all = Vec::new();
        if !wanted.is_empty() {
            if Types::are_compressed(program) {
                return Err(SettingError::new(
                    "program",
                    "its debug sections are compressed; build it with -gz=none",
                ));
            }
            let types = Types::read(program)
                .map_err(|error| SettingError::new("program", format!("its DWARF is damaged: {error}")))?;
            let symbols = program.symbols();
            for (key, name) in wanted {
                let place = locate(&symbols, &types, name).map_err(|cause| SettingError::new(&key, cause))?;
                let outside = |error| SettingError::new(&key, format!("{name}: {error}"));
                memory.watch(place.address, place.bytes as usize).map_err(outside)?;
                let shown = place.content(memory).to_vec();
                let field = publisher.field::<Value>(name, "", place.shape.decode(&shown).view());
                publisher.on_write(field, written);
                all.push(Variable { name: name.into(), place, field, shown });
            }
        }
        Ok(Self { all, written })
    }

    /// The memory that each field shows.
    pub fn shown(&self) -> Vec<Vec<u8>> {
        self.all.iter().map(|variable| variable.shown.clone()).collect()
    }

    pub fn set_shown(&mut self, shown: Vec<Vec<u8>>) -> Result<(), Fault> {
        if !self.all.iter().map(|variable| variable.shown.len()).eq(shown.iter().map(Vec::len)) {
            return Err(Fault::new("the stored board shows other variables"));
        }
        self.all.iter_mut().zip(shown).for_each(|(variable, shown)| variable.shown = shown);
        Ok(())
    }

    pub fn have_changed(&self, memory: &Memory) -> bool {
        self.all.iter().any(|variable| variable.place.content(memory) != variable.shown)
    }

    /// Brings the fields up to date with memory.
    pub fn show(&mut self, memory: &Memory, cx: &mut Context) {
        for Variable { place, field, shown, .. } in &mut self.all {
            let content = place.content(memory);
            if content != shown {
                if !place.shape.is_same(content, shown) {
                    cx.set(*field, place.shape.decode(content).view());
                }
                shown.copy_from_slice(content);
            }
        }
    }

    /// Brings memory up to date with the fields that others have written.
    pub fn store(&mut self, memory: &mut Memory, cx: &mut Context) -> Result<(), Fault> {
        for Variable { name, place, field, shown } in &mut self.all {
            let (given, before) = (cx.get(*field).to_value(), place.shape.decode(shown));
            if is_identical(&given, &before) {
                continue;
            }
            shown.copy_from_slice(place.content(memory));
            let fits = place.shape.encode(given.view(), shown);
            memory.write(place.address, shown)?;
            let held = place.shape.decode(shown);
            if !fits {
                cx.log(Level::Warning, format_args!("what was written to {name} does not fit, and was cut"));
            }
            if !is_identical(&given, &held) {
                cx.set(*field, held.view());
            }
        }
        self.show(memory, cx);
        Ok(())
    }
}

fn is_identical(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Float(one), Value::Float(other)) => one.to_bits() == other.to_bits(),
        _ => one == other,
    }
}

/// The routine `read_memory`, whose argument is `START` or `START,BYTES`. `START` is an address, or a
/// variable's symbol with an optional `+OFFSET`.
pub fn read_memory<'m>(range: &str, program: &Program, memory: &'m Memory) -> Result<ValueRef<'m>, String> {
    let number = |text: &str| {
        let parsed =
            text.trim().strip_prefix("0x").map_or(text.trim().parse(), |hex| u32::from_str_radix(hex, 16));
        parsed.map_err(|_| format!("{text:?} is not a number"))
    };
    let (start, bytes) = range.split_once(',').map_or((range, None), |(start, bytes)| (start, Some(bytes)));
    let (base, offset) = start.split_once('+').unwrap_or((start, "0"));
    let (address, size) = match number(base) {
        Ok(address) => (address, None),
        Err(_) => match find(&program.symbols(), base.trim())? {
            (symbol, "") => (symbol.address, Some(symbol.bytes)),
            _ => return Err("name a whole variable, and add an offset with +".into()),
        },
    };
    let offset = number(offset)?;
    let bytes = bytes.map(number).transpose()?.or(size.map(|size| size.saturating_sub(offset)));
    let bytes = bytes.ok_or("write ADDRESS,BYTES")?;
    if let Some(size) = size.filter(|&size| offset.saturating_add(bytes) > size) {
        return Err(format!("{base} has only {size} bytes"));
    }
    let content = memory.read(address.saturating_add(offset), bytes as usize);
    content.map(ValueRef::Bytes).map_err(|error| error.to_string())
}
