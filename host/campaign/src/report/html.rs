//! The report as one web page.

use flatsat_page::{Page, Tone, badge, banner, command, facts};
use maud::{Markup, html};

use super::{charts, trace, words};
use crate::results::{FailingRun, PropertyResult, Results};
use crate::statistics::{Parameters, Row};

/// One property's results in each variant, with their indices in [`Results::properties`] as anchors.
type Group<'a> = Vec<(usize, &'a PropertyResult)>;

/// A document that needs no other file and no network.
pub fn html(results: &Results) -> String {
    let Parameters { alpha, beta, delta, max_runs } = results.parameters;
    let facts = [
        ("Runs", results.runs.to_string()),
        ("Wall time", format!("{:.2} s", results.wall_s)),
        ("Seed", results.seed.to_string()),
        ("Alpha", alpha.to_string()),
        ("Beta", beta.to_string()),
        ("Delta", delta.to_string()),
        ("Cap on runs", max_runs.to_string()),
    ];
    let style = include_str!("report.css");
    let page = Page { kind: "Campaign report", title: &results.campaign, facts: &facts, style };
    let (headline, detail) = words::conclusion(results);
    let groups = groups(results);
    page.render(&html! {
        (banner(words::tone(results.verdict()), headline, &detail))
        @if !results.replayable { (banner(Tone::Open, "Not replayable.", words::NOT_REPLAYABLE)) }
        (summary(results, &groups))
        @if results.variants.iter().any(|variant| !variant.overrides.is_empty()) { (variants(results)) }
        @if results.crashed() > 0 { (crashes(results)) }
        @for group in &groups {
            h2 { (group[0].1.name) }
            @for &(index, property) in group { section.card id={ "result-" (index) } { (card(results, property)) } }
        }
        (method(results))
    })
}

fn groups(results: &Results) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    for (index, property) in results.properties.iter().enumerate() {
        match groups.iter_mut().find(|group| group[0].1.name == property.name) {
            Some(group) => group.push((index, property)),
            None => groups.push(vec![(index, property)]),
        }
    }
    groups
}

/// The variants of a property lie one under another on one scale, which is what compares them.
fn summary(results: &Results, groups: &[Group]) -> Markup {
    let has_variants = results.variants.len() > 1;
    html! {
        h2 { "Summary" }
        .scroll { table.summary {
            thead { tr {
                th { "Property" }
                @if has_variants { th { "Variant" } }
                th { (charts::interval_axis()) }
                th.number { "Estimate" }
                th.number { (words::interval_label(results)) }
                th { "Required" }
            } }
            @for group in groups { tbody { @for &(index, property) in group { tr {
                @let link = |text: &str| html! { a href={ "#result-" (index) } { (text) } };
                @if index == group[0].0 { td.name rowspan=(group.len()) { (link(&property.name)) } }
                @if has_variants { td { (link(&property.variant)) } }
                td { (charts::interval_bar(property)) }
                td.number { (words::estimate(property.estimate)) }
                td.number { (words::interval(property.interval)) }
                td { (requirement(property)) }
            } } } }
        } }
    }
}

fn requirement(property: &PropertyResult) -> Markup {
    html! {
        @if let Some(requirement) = property.requirement {
            @let text = format!("≥ {} {}", requirement.probability, words::standing(requirement));
            (badge(words::tone(requirement.verdict), &text))
        }
    }
}

fn variants(results: &Results) -> Markup {
    html! {
        h2 { "Variants" }
        .scroll { table {
            thead { tr { th { "Variant" } th { "Settings" } th.number { "Runs" } th.number { "Crashed" } } }
            tbody { @for variant in &results.variants { tr {
                td { (variant.name) }
                td {
                    @if variant.overrides.is_empty() { span.muted { "as in the file" } }
                    @else { pre { (variant.overrides.join("\n")) } }
                }
                td.number { (variant.runs) }
                td.number { (variant.crashed) }
            } } }
        } }
    }
}

fn crashes(results: &Results) -> Markup {
    html! {
        h2 { "Crashed runs" }
        p.lead.muted {
            "A crashed run counts against every property. Listed: "
            (results.crashes.len()) " of " (results.crashed()) "."
        }
        .scroll.tall { table {
            thead { tr { th { "Variant" } th.number { "Run" } th.number { "Seed" } th { "Cause" } } }
            tbody { @for crash in &results.crashes { tr {
                td { (crash.variant) }
                td.number { (crash.run) }
                td.number { (crash.seed) }
                td { pre { (crash.message) } @if let Some(replay) = &crash.replay { (command(replay)) } }
            } } }
        } }
    }
}

fn card(results: &Results, property: &PropertyResult) -> Markup {
    let counts = property.counts;
    html! {
        .heading {
            h3 { @if results.variants.len() > 1 { (property.variant) } @else { "Result" } }
            (requirement(property))
        }
        p.lead {
            @for (place, piece) in property.description.split('`').enumerate() {
                @if place % 2 == 0 { (piece) } @else { code { (piece) } }
            }
        }
        (facts(&[
            ("Estimate", words::estimate(property.estimate)),
            (&words::interval_label(results), words::interval(property.interval)),
            ("First false θ", property.first_false().map_or("none".into(), |theta| format!("{theta:.2}"))),
            ("Runs", counts.runs().to_string()),
            ("Held", counts.held.to_string()),
            ("Held vacuously", counts.vacuous.to_string()),
            ("Violated", counts.violated.to_string()),
            ("Crashed", counts.crashed.to_string()),
        ]))
        @let caveats = words::caveats(property);
        @if !caveats.is_empty() { (banner(Tone::Open, "Note.", &caveats.join(" "))) }
        h4 { "Verdict by threshold" }
        figure {
            (charts::verdict_graph(property))
            figcaption {
                "“It holds with probability at least θ” is " (words::thresholds(property)) ". "
                "Bars show the runs that each test took."
            }
        }
        details {
            summary { "Table of all thresholds" }
            .columns { @for rows in property.table.chunks(25) { (thresholds(rows)) } }
        }
        @if let Some(run) = &property.failing_run { (failing_run(run)) }
    }
}

fn thresholds(rows: &[Row]) -> Markup {
    html! {
        table.dense {
            thead { tr { th { "θ" } th.number { "Runs" } th.number { "True" } th { "Verdict" } } }
            tbody { @for row in rows { tr {
                td { (format!("{:.2}", row.theta)) }
                td.number { (row.samples) }
                td.number { (row.true_samples) }
                td { (badge(words::tone(row.verdict), &row.verdict.to_string())) }
            } } }
        }
    }
}

fn failing_run(run: &FailingRun) -> Markup {
    html! {
        h4 { "A failing run" }
        p { (words::violation(run)) @if run.replay.is_some() { " To replay it:" } }
        @if let Some(replay) = &run.replay { (command(replay)) }
        @if !run.trace.is_empty() { figure { (trace::plot(run)) } }
        @if run.abridged { p.muted { "The trace or the list of stimuli is abridged." } }
        @if !run.stimuli.is_empty() {
            details open[run.stimuli.len() <= 6] {
                summary { "Stimuli applied (" (run.stimuli.len()) ")" }
                .scroll.tall { table.dense {
                    thead { tr { th.number.time { "Time" } th { "Stimulus" } } }
                    tbody { @for stimulus in &run.stimuli {
                        tr { td.number { (words::tidy(stimulus.at_s)) " s" } td { (stimulus.text) } }
                    } }
                } }
            }
        }
    }
}

fn method(results: &Results) -> Markup {
    let Parameters { alpha, beta, delta, max_runs } = results.parameters;
    html! {
        h2 { "Method" }
        p.muted {
            "Each threshold θ has its own sequential probability ratio test, and all read one stream of runs. "
            "A test is set to say “false” with probability at most " (alpha) " if the property holds with "
            "probability θ + " (delta) " or more, and “true” with probability at most " (beta) " if that is θ − "
            (delta) " or less. In between, it may say either. These risks are for each threshold, not for the "
            "whole table. A test that is still open after " (max_runs) " runs is undecided."
        }
        p.muted {
            "The estimate is the share of runs in which the property held. Its " (words::interval_label(results))
            " is a confidence sequence: it keeps its level whenever the runs stop, and so is wider than an "
            "interval for a number of runs fixed beforehand. Dashed lines mark required probabilities."
        }
    }
}
