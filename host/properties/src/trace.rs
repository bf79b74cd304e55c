//! Judges a recorded table: time in seconds in the first column, then one column for each field.

use std::collections::HashMap;
use std::io::Read;

use flatsat_bench::SettingError;
use flatsat_expr::{Condition, Source};
use flatsat_kernel::{Time, Type, Value, ValueRef, nearest};
use flatsat_record::spreadsheet::{self, Row, Sheet};

use crate::monitor::{Conditions, Monitor};
use crate::property::in_property;
use crate::untyped::Readings;
use crate::{Property, Verdict};

/// What a run's `values.csv` calls its first column. Such a table has every value in every row.
const OWN_TIME_COLUMN: &str = "time_s";

#[derive(Debug)]
pub enum TraceError {
    /// The key starts at the root of the properties' file.
    Property(SettingError),
    Table(spreadsheet::Error),
}

impl From<spreadsheet::Error> for TraceError {
    fn from(error: spreadsheet::Error) -> Self {
        Self::Table(error)
    }
}

#[derive(Debug)]
pub struct Checked {
    /// Their times count from the first row.
    pub verdicts: Vec<Verdict>,
    pub rows: u64,
    /// The first row's time in nanoseconds.
    pub start: i64,
    pub duration: Time,
    /// What the verdicts may owe to the table rather than to what it records.
    pub warnings: Vec<String>,
}

/// A column, read as one type.
struct Field {
    name: String,
    column: usize,
    value: Value,
    known_from: Option<Time>,
    /// The first lines on which it is not a number, and on which the row ends before it.
    nan_line: Option<u64>,
    short_line: Option<u64>,
    /// The texts that it is compared with and has not yet been, each with a cell that differs only in case.
    unmet: Vec<(String, Option<String>)>,
}

struct Fields(Vec<Field>);

struct NoValueYet;

impl Source<usize> for Fields {
    type Error = NoValueYet;

    #[inline]
    fn value(&mut self, field: usize) -> Result<ValueRef<'_>, NoValueYet> {
        let field = &self.0[field];
        field.known_from.map(|_| field.value.view()).ok_or(NoValueYet)
    }
}

struct Checker {
    monitors: Vec<(Monitor, Conditions<usize>)>,
    fields: Fields,
    is_own: bool,
}

/// Reads the table once, in constant memory. Of several rows with one time, the last counts.
pub fn check_trace(properties: &[Property], table: impl Read) -> Result<Checked, TraceError> {
    let names = bind(properties, |_| Ok(()))?.1.0;
    let mut sheet = Sheet::open(table, &names.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>())?;
    let (header, header_line) = (sheet.header().to_vec(), sheet.header_line());
    let mut checker = Checker::new(properties, &header)?;

    let no_rows =
        || spreadsheet::Error { line: header_line, cause: "there is no row below the header".into() };
    let first = sheet.next_row()?.ok_or_else(no_rows)?;
    // A table need not begin in the sheet's first column.
    let is_used = |&column: &usize| !header[column].is_empty() || !first.is_empty(column);
    let time_column = (0..header.len()).find(is_used).unwrap_or(0);
    check_time_column(&header, time_column)
        .map_err(|cause| spreadsheet::Error { line: header_line, cause })?;
    let time_of = |row: &Row| match row.is_empty(time_column) {
        true => Err(row.error("this row has no time".into())),
        false => row.nanos(time_column).map_err(|cause| row.error(cause)),
    };
    let start = time_of(&first)?;
    let since_start = |time: i64| Time::from_nanos(time.abs_diff(start));
    let (mut instant, mut rows) = (start, 1);
    checker.take(&first, Time::ZERO)?;
    while let Some(row) = sheet.next_row()? {
        let time = time_of(&row)?;
        if time < instant {
            let [from, to] = [instant, time].map(seconds);
            return Err(row.error(format!("time goes back from {from} s to {to} s")).into());
        }
        if time > instant {
            checker.see(since_start(instant));
        }
        checker.take(&row, since_start(time))?;
        (instant, rows) = (time, rows + 1);
    }
    let duration = since_start(instant);
    checker.see(duration);
    let warnings =
        checker.warnings(start).map_err(|cause| spreadsheet::Error { line: header_line, cause })?;
    let verdicts = checker.monitors.iter().map(|(monitor, _)| monitor.verdict()).collect();
    Ok(Checked { verdicts, rows, start, duration, warnings })
}

/// Refuses a header which says that the column is not the time in seconds.
fn check_time_column(header: &[String], column: usize) -> Result<(), String> {
    let has_word = |name: &str, words: &[&str]| {
        name.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word))
    };
    let (name, time_words) = (&header[column], ["time", "t", "s", "sec", "seconds", "timestamp"]);
    let is_just_time =
        |other: &&String| ["time", "time_s", "time (s)", "time [s]"].contains(&&*other.to_lowercase());
    match header[column + 1..].iter().find(is_just_time) {
        _ if has_word(
            name,
            &["ms", "us", "µs", "μs", "ns", "min", "h", "millis", "milliseconds", "minutes", "hours"],
        ) =>
        {
            Err(format!("the first column must be the time in seconds, but {name:?} names another unit"))
        }
        Some(other) if !has_word(name, &time_words) => {
            Err(format!("the first column must be the time, but it is {name:?}; put {other:?} first"))
        }
        _ => Ok(()),
    }
}

impl Checked {
    /// A verdict's time as the table would write it.
    pub fn seconds(&self, time: Time) -> String {
        seconds(self.start.saturating_add_unsigned(time.as_nanos()))
    }
}

fn seconds(nanos: i64) -> String {
    let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
    let text = format!("{sign}{}.{:09}", size / 1_000_000_000, size % 1_000_000_000);
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// `admit` may refuse a name.
fn bind(
    properties: &[Property],
    admit: impl Fn(&str) -> Result<(), String>,
) -> Result<(Vec<Conditions<usize>>, Readings), TraceError> {
    let mut readings = Readings::default();
    let bound = properties.iter().enumerate().map(|(index, property)| {
        Conditions::new(property, |text| readings.parse(text, &admit)).map_err(in_property(index))
    });
    Ok((bound.collect::<Result<_, _>>().map_err(TraceError::Property)?, readings))
}

/// `columns` has `None` for a name that several have.
fn column_of(name: &str, columns: &HashMap<&str, Option<usize>>, header: &[String]) -> Result<usize, String> {
    match columns.get(name) {
        Some(&column) => column.ok_or_else(|| format!("the trace has two columns called {name:?}")),
        None => {
            let near = nearest(name, header.iter().map(String::as_str)).unwrap_or_default();
            let is_plain = near.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
            let hint = if is_plain { "" } else { ", which a condition writes between backticks" };
            Err(format!("the trace has no column {name:?}; the nearest is {near:?}{hint}"))
        }
    }
}

impl Checker {
    fn new(properties: &[Property], header: &[String]) -> Result<Self, TraceError> {
        let mut columns = HashMap::new();
        for (column, name) in header.iter().enumerate() {
            columns.entry(name.as_str()).and_modify(|twice| *twice = None).or_insert(Some(column));
        }
        let (conditions, Readings(readings)) =
            bind(properties, |name| column_of(name, &columns, header).map(drop))?;
        let field = |(name, kind): (String, Type)| {
            let column = column_of(&name, &columns, header).expect("binding has admitted the name");
            Field {
                name,
                column,
                value: Value::default_of(kind),
                known_from: None,
                nan_line: None,
                short_line: None,
                unmet: Vec::new(),
            }
        };
        let mut fields: Vec<_> = readings.into_iter().map(field).collect();
        for compared in conditions.iter().flat_map(Conditions::iter).flat_map(Condition::texts) {
            fields[compared.field].unmet.push((compared.text.clone(), None));
        }
        Ok(Self {
            monitors: properties.iter().map(Monitor::new).zip(conditions).collect(),
            fields: Fields(fields),
            is_own: header[0] == OWN_TIME_COLUMN,
        })
    }

    #[inline]
    fn take(&mut self, row: &Row, now: Time) -> Result<(), spreadsheet::Error> {
        for field in &mut self.fields.0 {
            field
                .take(row, now, self.is_own)
                .map_err(|cause| row.error(format!("{}: {cause}", field.name)))?;
        }
        Ok(())
    }

    #[inline]
    fn see(&mut self, now: Time) {
        for (monitor, conditions) in &mut self.monitors {
            if monitor.decided().is_none() {
                monitor.see(now, conditions.evaluate(&mut self.fields));
            }
        }
    }

    /// Refuses a column on which a property would hold only because nothing in it can match.
    fn warnings(&self, start: i64) -> Result<Vec<String>, String> {
        let mut warnings = Vec::new();
        for Field { name, known_from, nan_line, short_line, unmet, .. } in &self.fields.0 {
            let known_from = known_from.ok_or_else(|| format!("{name} has no value in any row"))?;
            if let Some((text, Some(cell))) = unmet.iter().find(|(_, cell)| cell.is_some()) {
                return Err(format!("{name} is never {text:?}, but {cell:?}; write that in the condition"));
            }
            if known_from > Time::ZERO {
                let until = seconds(start.saturating_add_unsigned(known_from.as_nanos()));
                warnings.push(format!("{name} has no value until {until} s"));
            }
            warnings.extend(nan_line.map(|line| {
                format!("{name} is NaN, first on line {line}; every comparison with that is false, except !=")
            }));
            // Spreadsheets leave empty cells out at the end of a row, so this is not refused.
            warnings.extend(short_line.map(|line| {
                format!("rows end before the column {name}, first on line {line}; it keeps the value above")
            }));
        }
        warnings.sort();
        warnings.dedup();
        Ok(warnings)
    }
}

impl Field {
    /// An empty cell leaves the value as it was.
    #[inline]
    fn take(&mut self, row: &Row, now: Time, is_own: bool) -> Result<(), String> {
        if self.column >= row.width() {
            self.short_line.get_or_insert(row.line());
        }
        match &mut self.value {
            Value::Text(text) if is_own => spreadsheet::recover_text(row.text(self.column)?, text),
            _ if row.is_empty(self.column) => return Ok(()),
            Value::Text(text) => row.text(self.column)?.trim().clone_into(text),
            Value::Bool(truth) => *truth = row.truth(self.column)?,
            Value::Int(integer) => *integer = row.integer(self.column)?,
            Value::Float(number) => *number = row.number(self.column)?,
            _ => unreachable!("conditions read only scalars"),
        }
        self.known_from.get_or_insert(now);
        match &self.value {
            Value::Float(number) if number.is_nan() => _ = self.nan_line.get_or_insert(row.line()),
            Value::Text(cell) => self.unmet.retain_mut(|(text, lookalike)| {
                if lookalike.is_none() && text.eq_ignore_ascii_case(cell) {
                    *lookalike = Some(cell.clone());
                }
                text != cell
            }),
            _ => {}
        }
        Ok(())
    }
}
