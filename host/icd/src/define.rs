//! Makes a signal of one row.

use std::collections::HashSet;

use flatsat_kernel::{Type, ValueRef};

use crate::encoding::{Encoding, mask};
use crate::entry::{Entry, Numbering, quoted, whole};
use crate::signal::{Place, Scaling, Signal};

const MAX_NAME_BYTES: usize = 200;

pub(crate) fn signal(entry: &Entry, numbering: Numbering) -> Result<Signal, String> {
    let name = name(entry, "name")?.ok_or_else(|| entry.expected("name", "a name"))?;
    let (encoding, place) = (encoding(entry)?, place(entry, numbering)?);
    let (fewest, most) = encoding.widths();
    if !(fewest..=most).contains(&place.width) {
        let needed = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
        let column = if entry.text("bits").is_some() { "bits" } else { "word" };
        return Err(
            entry.error(column, format!("this is {} bits wide, but the type has {needed}", place.width))
        );
    }
    let mut signal = Signal {
        name,
        unit: entry.text("unit").unwrap_or_default().into(),
        min: entry.number("min")?,
        max: entry.number("max")?,
        encoding,
        scaling: scaling(entry, encoding, place.width)?,
        states: states(entry, encoding, place.width)?,
        place,
        initial: 0,
    };
    check_limits(entry, &signal)?;
    signal.initial = initial(entry, &signal)?;
    Ok(signal)
}

pub(crate) fn name(entry: &Entry, column: &str) -> Result<Option<String>, String> {
    match entry.text(column) {
        Some(name) if !is_one_line(name) => {
            Err(entry.expected(column, format!("one line of at most {MAX_NAME_BYTES} bytes")))
        }
        name => Ok(name.map(Into::into)),
    }
}

fn is_one_line(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control)
}

fn encoding(entry: &Entry) -> Result<Encoding, String> {
    Ok(match entry.keyword("type").as_str() {
        "unsigned" | "uint" => Encoding::Unsigned,
        "signed" | "twoscomplement" | "2scomplement" => Encoding::Signed,
        "bcd" => Encoding::Bcd,
        "float32" | "ieee32" => Encoding::Float32,
        "float64" | "ieee64" => Encoding::Float64,
        "1750a32" | "milstd1750a32" => Encoding::Mil1750a32,
        "1750a48" | "milstd1750a48" => Encoding::Mil1750a48,
        "enum" | "enumeration" => Encoding::Enumeration,
        "flag" | "bool" | "boolean" => Encoding::Flag,
        _ => {
            let types = "one of unsigned, signed, bcd, float32, float64, 1750a32, 1750a48, enum and flag";
            return Err(entry.expected("type", types));
        }
    })
}

fn place(entry: &Entry, Numbering { first_word, bits }: Numbering) -> Result<Place, String> {
    if let Some((high, low)) = entry.ends("word").filter(|(one, other)| one > other) {
        let cause =
            format!("write {low}..{high}, and say in `order` whether the high or the low word is sent first");
        return Err(entry.error("word", cause));
    }
    let last_word = first_word + 31;
    let words = entry.span("word", first_word, last_word).filter(|(first, last)| last - first < 4);
    let (first, last) = words.ok_or_else(|| {
        let what = format!("a word from {first_word} to {last_word}, or up to four of them such as 3..4");
        entry.expected("word", what)
    })?;
    let low_word_first = match entry.keyword("order").as_str() {
        "highfirst" | "mswfirst" => false,
        "lowfirst" | "lswfirst" => true,
        "" if first == last => false,
        _ => return Err(entry.expected("order", "a word order: high first or low first")),
    };
    let last_bit = bits.first + 16 * (last - first + 1) - 1;
    let (low, high) = match entry.text("bits") {
        None => (bits.first, last_bit),
        Some(_) => entry.span("bits", bits.first, last_bit).ok_or_else(|| {
            entry
                .expected("bits", format!("a bit from {} to {last_bit}, or a range such as 4..7", bits.first))
        })?,
    };
    Ok(Place {
        words: (first - first_word) as usize..(last - first_word) as usize + 1,
        low_word_first,
        shift: if bits.from_msb { last_bit - high } else { low - bits.first } as u32,
        width: (high - low + 1) as u32,
    })
}

fn scaling(entry: &Entry, encoding: Encoding, width: u32) -> Result<Option<Scaling>, String> {
    let (scale, offset) = (entry.factor("scale")?.unwrap_or(1.0), entry.number("offset")?.unwrap_or(0.0));
    match encoding {
        _ if (scale, offset) == (1.0, 0.0) => Ok(None),
        Encoding::Flag | Encoding::Enumeration => {
            let column = if scale == 1.0 { "offset" } else { "scale" };
            Err(entry.error(column, "flags and enumerations have no scale or offset"))
        }
        _ if scale == 0.0 => Err(entry.error("scale", "a scale cannot be zero")),
        _ => Ok(Some(Scaling::new(scale, offset, encoding.range(width).1 + 1.0))),
    }
}

fn states(entry: &Entry, encoding: Encoding, width: u32) -> Result<Vec<(u64, String)>, String> {
    let malformed = || entry.expected("states", "a list such as 0=off | 1=on");
    let list = match (entry.text("states"), encoding) {
        (list, Encoding::Enumeration) => list.unwrap_or_default(),
        (None, _) => return Ok(Vec::new()),
        _ => return Err(entry.error("states", "only the type enum has states")),
    };
    let (mut states, mut codes, mut names) = (Vec::new(), HashSet::new(), HashSet::new());
    for state in list.split(['|', ';', ',', '\n']).filter(|state| !state.trim().is_empty()) {
        let (code, name) = state.split_once('=').ok_or_else(malformed)?;
        let name = name.trim();
        let code = whole(code).filter(|_| is_one_line(name)).ok_or_else(malformed)?;
        let cause = if code > mask(width) {
            format!("{code} does not fit {width} bits")
        } else if !codes.insert(code) || !names.insert(name) {
            format!("{} repeats a code or a name", quoted(state.trim()))
        } else if name.parse().is_ok_and(|other: u64| other != code) {
            format!("the name {name} would be taken for a code")
        } else {
            states.push((code, name.to_owned()));
            continue;
        };
        return Err(entry.error("states", cause));
    }
    states.sort();
    if states.is_empty() { Err(malformed()) } else { Ok(states) }
}

fn check_limits(entry: &Entry, signal: &Signal) -> Result<(), String> {
    for (column, limit) in [("min", signal.min), ("max", signal.max)] {
        let Some(limit) = limit else { continue };
        let (least, greatest) = signal.range();
        if !(least..=greatest).contains(&limit) {
            signal.bits_of(ValueRef::Float(limit)).map_err(|misfit| entry.error(column, misfit))?;
        }
    }
    match signal.min.zip(signal.max) {
        Some((min, max)) if min > max => {
            Err(entry.error("max", format!("{max} is less than the minimum, {min}")))
        }
        _ => Ok(()),
    }
}

fn initial(entry: &Entry, signal: &Signal) -> Result<u64, String> {
    let value = match (entry.text("initial"), signal.kind()) {
        (None, Type::Text) => return Ok(signal.states[0].0),
        (None, _) => {
            let (least, greatest) = signal.range();
            ValueRef::Float(0_f64.clamp(least, greatest))
        }
        (Some(text), Type::Text) => match signal.states.iter().find(|state| state.1 == text) {
            Some(state) => return Ok(state.0),
            None => whole(text).map_or(ValueRef::Text(text), |code| ValueRef::Float(code as f64)),
        },
        (Some(text), _) => match text.parse().ok().or_else(|| whole(text)?.try_into().ok()) {
            Some(whole) => ValueRef::Int(whole),
            None => ValueRef::Float(entry.number("initial")?.unwrap_or_default()),
        },
    };
    signal.bits_of(value).map_err(|misfit| entry.error("initial", misfit))
}
