//! Names and durations as people type them.

use jiff::{Span, SpanRelativeTo};

use crate::Time;

/// Whether `name` can name a model, a node or one part of a path.
pub fn is_name(name: &str) -> bool {
    (1..=128).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

pub fn check_name(name: &str) -> Result<(), String> {
    if is_name(name) {
        Ok(())
    } else {
        Err(format!("{name:?} is not a name: use up to 128 letters, digits, _ and -"))
    }
}

/// The end of a message about an unknown word: `; the nearest is "x"`, or nothing if none is known.
pub fn hint<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wrong, known).map(|near| format!("; the nearest is {near:?}")).unwrap_or_default()
}

/// The known word that `wrong` was most likely meant to be.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong: String = wrong.to_lowercase().chars().take(256).collect();
    known.into_iter().min_by_key(|word| strsim::osa_distance(&wrong, &word.to_lowercase()))
}

/// Reads `10ms`, `0.1s`, `1h 30m` or `7d`, exactly to the nanosecond.
pub fn parse_duration(text: &str) -> Result<Time, String> {
    let refuse = |cause: &str| format!("{text:?} is not a duration: {cause}");
    let unreadable =
        |_| refuse("write a whole number of nanoseconds with a unit, such as 250us, 0.1s or 1h 30m");
    let span: Span = text.trim().to_lowercase().replace('μ', "µ").parse().map_err(unreadable)?;
    let nanos = span.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(unreadable)?.as_nanos();
    match i64::try_from(nanos) {
        _ if nanos < 0 => Err(refuse("it is negative")),
        Ok(nanos) => Ok(Time::from_nanos(nanos as u64)),
        Err(_) => Err(refuse("the limit is 292 years")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_exact() {
        for (text, nanos) in [
            ("1h", 3_600_000_000_000),
            ("1d", 86_400_000_000_000),
            ("0.1s", 100_000_000),
            ("0,1 s", 100_000_000),
            ("10ms", 10_000_000),
            (" 10 MS ", 10_000_000),
            ("1007us", 1_007_000),
            ("4.5µs", 4_500),
            ("4.5μs", 4_500),
            ("1m 30s", 90_000_000_000),
            ("1000000.000000001s", 1_000_000_000_000_001),
            ("0s", 0),
        ] {
            assert_eq!(parse_duration(text), Ok(Time::from_nanos(nanos)), "{text}");
        }
    }

    #[test]
    fn what_is_no_whole_number_of_nanoseconds_is_refused() {
        for text in ["", "10", "0.1ns", "0.0000000001s", "-1s", "1 month", "200000d", "fast"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
