//! A row's cells as numbers, times, truth values and text.

use std::borrow::Cow;

use super::Error;

/// How much of a cell an error shows.
const SHOWN_BYTES: usize = 60;

/// A table's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Point,
    Comma,
    Unknown,
}

/// Columns count from 0. A refusal is a phrase that quotes the cell.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) text: &'a [u8],
    pub(super) ends: &'a [usize],
    pub(super) line: u64,
    pub(super) mark: Mark,
}

impl<'a> Row<'a> {
    pub fn line(&self) -> u64 {
        self.line
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.ends.len()
    }

    #[cold]
    pub fn error(&self, cause: String) -> Error {
        Error { line: self.line, cause }
    }

    #[inline]
    pub(super) fn raw(&self, column: usize) -> &'a [u8] {
        let Some(&end) = self.ends.get(column) else { return &[] };
        &self.text[column.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    /// The cell without the spaces around it.
    #[inline]
    pub fn bytes(&self, column: usize) -> &'a [u8] {
        self.raw(column).trim_ascii()
    }

    #[inline]
    pub fn is_empty(&self, column: usize) -> bool {
        self.bytes(column).is_empty()
    }

    /// The cell exactly as it is.
    pub fn text(&self, column: usize) -> Result<&'a str, String> {
        str::from_utf8(self.raw(column))
            .map_err(|_| self.refuse(column, "is not UTF-8; save the table as UTF-8"))
    }

    pub(super) fn name(&self, column: usize) -> String {
        let name = String::from_utf8_lossy(self.raw(column));
        // A space after the separator hides the quotation marks from the parser.
        let name = name.trim();
        name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name).into()
    }

    /// `true` or `false` in any case, or 1 or 0.
    #[inline]
    pub fn truth(&self, column: usize) -> Result<bool, String> {
        match self.number(column) {
            Ok(1.0) => Ok(true),
            Ok(0.0) => Ok(false),
            _ => Err(self.refuse(column, "is not true or false, nor 1 or 0")),
        }
    }

    /// Also reads `0x1F`, `NaN` and `inf`, and `true` and `false` as 1 and 0.
    #[inline]
    pub fn number(&self, column: usize) -> Result<f64, String> {
        let cell = self.bytes(column);
        match cell {
            [digit @ b'0'..=b'9'] => return Ok(f64::from(digit - b'0')),
            _ if cell.eq_ignore_ascii_case(b"true") => return Ok(1.0),
            _ if cell.eq_ignore_ascii_case(b"false") => return Ok(0.0),
            _ => {}
        }
        let plain = self.with_point(column)?;
        let number = fast_float2::parse(&*plain).ok().or_else(|| whole(&plain).map(|whole| whole as f64));
        number.ok_or_else(|| self.refuse(column, "is not a number"))
    }

    /// Exact for all of 64 bits, and also reads `3.0` and `0x1F`.
    pub fn integer(&self, column: usize) -> Result<i64, String> {
        whole(self.bytes(column)).map(Ok).unwrap_or_else(|| match self.number(column)? {
            number if number.fract() == 0.0 && number.abs() < 2_f64.powi(53) => Ok(number as i64),
            _ => Err(self.refuse(column, "is not a whole number")),
        })
    }

    /// Seconds, read in decimal and rounded to the nearest nanosecond.
    #[inline]
    pub fn nanos(&self, column: usize) -> Result<i64, String> {
        nanos(&self.with_point(column)?)
            .ok_or_else(|| self.refuse(column, "is not a time in seconds, within 292 years of zero"))
    }

    pub(super) fn evident_mark(&self, column: usize) -> Option<Mark> {
        let cell = self.bytes(column);
        let mark = match cell.iter().find(|byte| matches!(byte, b'.' | b','))? {
            b'.' => Mark::Point,
            _ => Mark::Comma,
        };
        (!may_be_grouped(cell) && self.number(column).is_ok()).then_some(mark)
    }

    /// The cell with a point as its decimal mark. `1,234` is refused unless the table shows what it means.
    #[inline]
    fn with_point(&self, column: usize) -> Result<Cow<'a, [u8]>, String> {
        let cell = self.bytes(column);
        let has_comma = cell.contains(&b',');
        if has_comma != (self.mark == Mark::Comma) && may_be_grouped(cell) {
            let cause =
                "may have a thousands separator; save numbers without one, all with the same decimal mark";
            return Err(self.refuse(column, cause));
        }
        Ok(match has_comma {
            true => cell.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect(),
            false => cell.into(),
        })
    }

    #[cold]
    fn refuse(&self, column: usize, cause: &str) -> String {
        let cell = self.bytes(column);
        format!("{:?} {cause}", String::from_utf8_lossy(&cell[..cell.len().min(SHOWN_BYTES)]))
    }
}

fn signed(text: &[u8]) -> (i64, &[u8]) {
    match text {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    }
}

/// Whether a number reads as one to three digits, a mark, and groups of three.
fn may_be_grouped(cell: &[u8]) -> bool {
    let mut groups = signed(cell).1.split(|byte| matches!(byte, b'.' | b','));
    let is_digits = |group: &[u8]| group.iter().all(u8::is_ascii_digit);
    matches!(groups.next(), Some(first @ [b'1'..=b'9', ..]) if first.len() <= 3 && is_digits(first))
        && groups.next().is_some_and(|second| second.len() == 3 && is_digits(second))
}

fn whole(cell: &[u8]) -> Option<i64> {
    let text = str::from_utf8(cell).ok()?;
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16)).ok()
}

/// Not through a float, which would lose the nanoseconds of a time since 1970.
#[inline]
fn nanos(seconds: &[u8]) -> Option<i64> {
    let (sign, text) = signed(seconds);
    let (mut digits, mut power, mut has_point, mut has_digit) = (0_u64, 9_i32, false, false);
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' if digits < 10_u64.pow(18) => {
                (digits, has_digit) = (10 * digits + u64::from(byte - b'0'), true);
                power -= i32::from(has_point);
            }
            b'0'..=b'9' => power += i32::from(!has_point),
            b'.' if !has_point => has_point = true,
            b'e' | b'E' => {
                power += i32::from(str::from_utf8(&text[index + 1..]).ok()?.parse::<i16>().ok()?);
                break;
            }
            _ => return None,
        }
    }
    let magnitude = match 10_u64.checked_pow(power.unsigned_abs()) {
        Some(scale) if power >= 0 => digits.checked_mul(scale)?,
        Some(scale) => (digits + scale / 2) / scale,
        None => (power < 0 || digits == 0).then_some(0)?,
    };
    Some(sign * i64::try_from(magnitude).ok().filter(|_| has_digit)?)
}
