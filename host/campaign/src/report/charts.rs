//! Intervals and verdicts as SVG.

use maud::{Markup, html};

use super::words;
use crate::results::PropertyResult;
use crate::statistics::Verdict;

/// The width of a chart's view box.
pub const WIDTH: f64 = 950.0;

/// Maps values to coordinates.
#[derive(Clone, Copy)]
pub struct Scale {
    pub values: [f64; 2],
    pub pixels: [f64; 2],
}

impl Scale {
    pub fn at(self, value: f64) -> f64 {
        let ([low, high], [from, to]) = (self.values, self.pixels);
        // Halved, so that the span between any two finite values is finite.
        let share = if high > low { (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) } else { 0.5 };
        ((from + share * (to - from)) * 10.0).round() / 10.0
    }
}

const BAR: Scale = Scale { values: [0.0, 1.0], pixels: [8.0, 272.0] };
const QUARTERS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// The labels over a column of [`interval_bar`]s.
pub fn interval_axis() -> Markup {
    html! {
        svg.bar viewBox="0 0 280 16" role="img" aria-label="Probability, from 0 to 1" {
            @for tick in QUARTERS { text.middle x=(BAR.at(tick)) y="12" { (tick) } }
        }
    }
}

/// The estimate, its interval and the required probability, on a scale that all rows share.
pub fn interval_bar(property: &PropertyResult) -> Markup {
    html! {
        svg.bar viewBox="0 0 280 22" aria-hidden="true" {
            @for tick in QUARTERS { path.grid d={ "M" (BAR.at(tick)) " 0v22" } {} }
            path.grid d={ "M" (BAR.at(0.0)) " 11H" (BAR.at(1.0)) } {}
            @if let Some(requirement) = property.requirement {
                path.required d={ "M" (BAR.at(requirement.probability)) " 0v22" } {}
            }
            (whiskers(property, BAR, 11.0))
        }
    }
}

fn whiskers(property: &PropertyResult, x: Scale, y: f64) -> Markup {
    let [low, high] = property.interval.map(|limit| x.at(limit));
    html! {
        path.line d={ "M" (low) " " (y - 5.0) "v10m0 -5H" (high) "m0 -5v10" } {}
        @if let Some(estimate) = property.estimate { circle.dot cx=(x.at(estimate)) cy=(y) r="2.5" {} }
    }
}

/// Three lanes over the thresholds: the interval, each test's verdict, and the runs that it took.
pub fn verdict_graph(property: &PropertyResult) -> Markup {
    let x = Scale { values: [0.0, 1.0], pixels: [76.0, WIDTH - 12.0] };
    let most = property.table.iter().map(|row| row.samples).max().unwrap_or(0);
    let decades = most.max(2).saturating_sub(1).ilog10() + 1;
    let floor = 210.0;
    let y = Scale { values: [0.0, decades.into()], pixels: [floor, 106.0] };
    let lane = |verdict| match verdict {
        Verdict::True => 46.0,
        Verdict::Undecided => 62.0,
        Verdict::False => 78.0,
    };
    let rule = |y: f64, label: &str| {
        html! {
            path.grid d={ "M" (x.at(0.0)) " " (y) "H" (x.at(1.0)) } {}
            text.end x=(x.at(0.0) - 8.0) y=(y + 4.0) { (label) }
        }
    };
    html! {
        svg.chart viewBox={ "0 0 " (WIDTH) " 246" } role="img" aria-label=(words::thresholds(property)) {
            (rule(26.0, "estimate"))
            @for verdict in [Verdict::True, Verdict::Undecided, Verdict::False] {
                (rule(lane(verdict), &verdict.to_string()))
            }
            @for decade in 0..=decades {
                @let label = if decade == 0 { "1 run".into() } else { 10f64.powi(decade as i32).to_string() };
                (rule(y.at(decade.into()), &label))
            }
            @for tenth in (0..=10).map(|tenth| f64::from(tenth) / 10.0) {
                text.middle x=(x.at(tenth)) y=(floor + 16.0) { (format!("{tenth:.1}")) }
            }
            text.middle x=(x.at(0.5)) y=(floor + 33.0) { "threshold θ" }
            @for row in &property.table {
                g.test.(words::tone(row.verdict).class()) {
                    title {
                        (format!("θ = {:.2}: {} after ", row.theta, row.verdict))
                        (row.samples) " runs, " (row.true_samples) " of them true"
                    }
                    circle cx=(x.at(row.theta)) cy=(lane(row.verdict)) r="3" {}
                    @let top = y.at((row.samples.max(1) as f64).log10()).min(floor - 1.0);
                    path d={ "M" (x.at(row.theta)) " " (floor) "V" (top) } {}
                }
            }
            @if let Some(requirement) = property.requirement {
                @let at = x.at(requirement.probability);
                path.required d={ "M" (at) " 15V" (floor) } {}
                text.middle.strong x=(at.min(WIDTH - 44.0)) y="10" { "required " (requirement.probability) }
            }
            (whiskers(property, x, 26.0))
        }
    }
}
