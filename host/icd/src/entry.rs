//! One signal's cells, whichever kind of file they came from.

/// How much of a cell an error shows.
const SHOWN_CHARACTERS: usize = 60;

/// Each column's name, and then its other names as [`plain`] leaves them.
pub(crate) const COLUMNS: [&[&str]; 17] = [
    &["name", "signal", "signalname"],
    &["terminal", "rt"],
    &["subaddress", "sa"],
    &["direction", "tr"],
    &["word", "words"],
    &["bits", "bit"],
    &["type"],
    &["order", "wordorder"],
    &["scale"],
    &["offset"],
    &["unit", "units"],
    &["min", "minimum"],
    &["max", "maximum"],
    &["states"],
    &["device"],
    &["rate", "ratehz"],
    &["initial"],
];
const REMARKS: [&str; 6] = ["description", "comment", "comments", "note", "notes", "remarks"];

/// Only the letters and digits, in lower case.
pub(crate) fn plain(text: &str) -> String {
    text.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The column that `heading` names; none for remarks. Others are refused, since a misspelt scale would be lost.
pub(crate) fn column(heading: &str) -> Result<Option<&'static str>, String> {
    let name = plain(heading);
    if heading.starts_with('#') || REMARKS.contains(&name.as_str()) {
        return Ok(None);
    }
    let known = COLUMNS.iter().find(|names| names.contains(&name.as_str()));
    known.map(|names| Some(names[0])).ok_or_else(|| {
        let known = COLUMNS.map(|names| names[0]).join(", ");
        format!("{} is none of {known} and description; put # before it to have it ignored", quoted(heading))
    })
}

pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(SHOWN_CHARACTERS).collect::<String>())
}

/// Decimal, `0x1F` or `0b101`.
pub(crate) fn whole(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    match text.split_at_checked(2) {
        Some(("0x", digits)) => u64::from_str_radix(digits, 16).ok(),
        Some(("0b", digits)) => u64::from_str_radix(digits, 2).ok(),
        _ => text.parse().ok(),
    }
}

/// `2^-15`, or a number alone. A minus sign applies to the whole power.
fn power(text: &str) -> Option<f64> {
    let (base, exponent) = text.split_once('^').unwrap_or((text, "1"));
    let base: f64 = base.trim().parse().ok()?;
    Some(base.abs().powi(exponent.trim().parse().ok()?).copysign(base))
}

#[derive(Clone, Copy)]
pub(crate) struct Numbering {
    pub first_word: u64,
    pub bits: BitNumbering,
}

#[derive(Clone, Copy)]
pub(crate) struct BitNumbering {
    pub from_msb: bool,
    pub first: u64,
}

impl BitNumbering {
    pub const CHOICES: &str = "msb 0, msb 1, lsb 0 or lsb 1";

    pub fn parse(text: &str) -> Option<Self> {
        let (from_msb, first) = match plain(text).as_str() {
            "msb0" => (true, 0),
            "msb1" => (true, 1),
            "lsb0" => (false, 0),
            "lsb1" => (false, 1),
            _ => return None,
        };
        Some(Self { from_msb, first })
    }
}

pub(crate) struct Cell {
    pub column: &'static str,
    /// Such as "column C".
    pub place: String,
    pub text: String,
    pub number: Result<f64, String>,
}

pub(crate) struct Entry {
    /// Such as "row 3".
    pub place: String,
    pub cells: Vec<Cell>,
}

impl Entry {
    fn cell(&self, column: &str) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.column == column)
    }

    pub fn error(&self, column: &str, cause: impl std::fmt::Display) -> String {
        match self.cell(column) {
            Some(cell) => format!("{}, {}: {cause}", self.place, cell.place),
            None => format!("{}, `{column}`: {cause}", self.place),
        }
    }

    /// Says what the cell should have been.
    pub fn expected(&self, column: &str, what: impl std::fmt::Display) -> String {
        match self.text(column) {
            Some(text) => self.error(column, format!("{} is not {what}", quoted(text))),
            None => self.error(column, format!("this needs {what}")),
        }
    }

    /// None if the cell is empty or missing.
    pub fn text(&self, column: &str) -> Option<&str> {
        self.cell(column).map(|cell| cell.text.as_str()).filter(|text| !text.is_empty())
    }

    pub fn keyword(&self, column: &str) -> String {
        self.text(column).map(plain).unwrap_or_default()
    }

    pub fn number(&self, column: &str) -> Result<Option<f64>, String> {
        let Some(cell) = self.cell(column).filter(|cell| !cell.text.is_empty()) else { return Ok(None) };
        match cell.number.clone().or_else(|cause| whole(&cell.text).map(|whole| whole as f64).ok_or(cause)) {
            Ok(number) if number.is_finite() => Ok(Some(number)),
            Ok(_) => Err(self.expected(column, "a finite number")),
            Err(cause) => Err(self.error(column, cause)),
        }
    }

    /// A number, or a quotient or power such as `1/32768`, `2^-15` or `180/2^15`.
    pub fn factor(&self, column: &str) -> Result<Option<f64>, String> {
        let Some(text) = self.text(column).filter(|text| text.contains(['/', '^'])) else {
            return self.number(column);
        };
        let (dividend, divisor) = text.split_once('/').unwrap_or((text, "1"));
        match power(dividend).zip(power(divisor)).map(|(dividend, divisor)| dividend / divisor) {
            Some(factor) if factor.is_finite() => Ok(Some(factor)),
            _ => Err(self.expected(column, "a finite number such as 0.5, 1/32768 or 2^-15")),
        }
    }

    /// Both ends of a range as they are written, or one number twice.
    pub fn ends(&self, column: &str) -> Option<(u64, u64)> {
        let text = self.text(column)?;
        match ["..", "-", "–", ":"].iter().find_map(|mark| text.split_once(mark)) {
            Some((one, other)) => whole(one).zip(whole(other)),
            None => {
                let number = self.number(column).ok()?.filter(|number| number.fract() == 0.0)? as u64;
                Some((number, number))
            }
        }
    }

    /// One number, or both ends of a range in either order, within `least..=greatest`.
    pub fn span(&self, column: &str, least: u64, greatest: u64) -> Option<(u64, u64)> {
        let (one, other) = self.ends(column)?;
        let (low, high) = (one.min(other), one.max(other));
        (low >= least && high <= greatest).then_some((low, high))
    }
}
