//! A failing run's trace as SVG: a lane for each field and one for the stimuli, over one time axis.

use std::fmt::Write;

use maud::{Markup, html};
use serde_json::Value;

use super::charts::{Scale, WIDTH};
use super::words;
use crate::results::{FailingRun, Series};

const TOP: f64 = 16.0;
const LANE: f64 = 84.0;
const STIMULI_LANE: f64 = 40.0;
/// About what a character of a label takes.
const CHARACTER: f64 = 7.0;

pub fn plot(run: &FailingRun) -> Markup {
    let times = run.trace.iter().filter_map(|series| series.points.last()).map(|(time, _)| *time);
    let end = times.chain(run.at_s).fold(run.end_s, f64::max).max(1e-9);
    let x = Scale { values: [0.0, end], pixels: [76.0, WIDTH - 24.0] };
    let stimuli_top = TOP + LANE * run.trace.len() as f64;
    let bottom = stimuli_top + if run.stimuli.is_empty() { 0.0 } else { STIMULI_LANE };
    html! {
        svg.chart viewBox={ "0 0 " (WIDTH) " " (bottom + 22.0) } role="img" aria-label="The run's trace" {
            @for tick in ticks(end) {
                path.grid d={ "M" (x.at(tick)) " " (TOP + 18.0) "V" (bottom) } {}
                text.middle x=(x.at(tick)) y=(bottom + 16.0) { (words::tidy(tick)) " s" }
            }
            @for (index, series) in run.trace.iter().enumerate() {
                g transform={ "translate(0 " (TOP + LANE * index as f64) ")" } {
                    text.field x=(x.at(0.0) + 4.0) y="14" { (series.field) }
                    @if series.points.iter().any(|(_, value)| level(value).is_some()) {
                        (steps(series, x))
                    } @else {
                        (labels(series, x))
                    }
                }
            }
            @if !run.stimuli.is_empty() { text.end x=(x.at(0.0) - 8.0) y=(stimuli_top + 24.0) { "stimuli" } }
            @for stimulus in &run.stimuli {
                path.stimulus d={ "M" (x.at(stimulus.at_s)) " " (stimuli_top + 14.0) "l5 11h-10z" } {
                    title { (stimulus.text) }
                }
            }
            @if let Some(at) = run.at_s {
                path.violation d={ "M" (x.at(at)) " " (TOP) "V" (bottom) } {}
                text.middle.violated x=(x.at(at)) y="11" { "violated" }
            }
        }
    }
}

/// Multiples of 1, 2 or 5 times a power of ten: at most eleven.
fn ticks(end: f64) -> impl Iterator<Item = f64> {
    let unit = 10f64.powf((end / 10.0).log10().floor());
    let step = unit * [1.0, 2.0, 5.0].into_iter().find(|factor| unit * factor * 10.0 >= end).unwrap_or(10.0);
    (0..=10).map(move |index| step * f64::from(index)).filter(move |tick| *tick <= end * (1.0 + 1e-9))
}

fn level(value: &Value) -> Option<f64> {
    value.as_f64().or(value.as_bool().map(f64::from))
}

/// Each value with the coordinates between which it holds.
fn stretches(series: &Series, x: Scale) -> impl Iterator<Item = (f64, f64, &Value)> {
    let ends = series.points.iter().skip(1).map(|(time, _)| *time).chain([x.values[1]]);
    series.points.iter().zip(ends).map(move |((start, value), end)| (x.at(*start), x.at(end), value))
}

/// A line that holds each value until the next, with a gap where the value is not a finite number.
fn steps(series: &Series, x: Scale) -> Markup {
    let is_boolean = series.points.iter().all(|(_, value)| value.is_boolean());
    let levels = series.points.iter().filter_map(|(_, value)| level(value));
    let range = levels.fold([f64::MAX, f64::MIN], |[low, high], level| [low.min(level), high.max(level)]);
    let y = Scale { values: if is_boolean { [0.0, 1.0] } else { range }, pixels: [LANE - 14.0, 24.0] };
    let mut path = String::new();
    let mut is_drawing = false;
    for (from, to, value) in stretches(series, x) {
        let level = level(value);
        if let Some(level) = level {
            let _ = write!(path, "{}{from} {}H{to}", if is_drawing { 'L' } else { 'M' }, y.at(level));
        }
        is_drawing = level.is_some();
    }
    let [low, high] = y.values;
    html! {
        @for &limit in if low < high { &y.values[..] } else { &y.values[..1] } {
            path.grid d={ "M" (x.pixels[0]) " " (y.at(limit)) "H" (x.pixels[1]) } {}
            text.end x=(x.pixels[0] - 8.0) y=(y.at(limit) + 4.0) {
                @if is_boolean { (limit == 1.0) } @else { (short(limit)) }
            }
        }
        path.line d=(path) {}
    }
}

/// A number that fits the margin.
fn short(number: f64) -> String {
    let plain = number.to_string();
    match number.abs() {
        _ if plain.len() <= 9 => plain,
        0.01..1e5 => format!("{number:.3}"),
        _ => format!("{number:.2e}"),
    }
}

/// A box for each value, with as much of its text as fits.
fn labels(series: &Series, x: Scale) -> Markup {
    html! {
        @for (from, to, value) in stretches(series, x) {
            @let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            @let room = ((to - from - 8.0) / CHARACTER) as usize;
            path.stretch d={ "M" (from) " 30H" (to) "v28H" (from) "z" } { title { (text) } }
            text.strong x=(from + 4.0) y="48" { (text.chars().take(room).collect::<String>()) }
        }
    }
}
