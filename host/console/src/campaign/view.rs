//! A campaign's standing as the page wants it, in the report's own words and charts.

use flatsat_campaign::History;
use flatsat_campaign::report::{charts, words};
use flatsat_campaign::results::{Crash, PropertyResult, Results};
use flatsat_campaign::statistics::confidence_sequence;
use serde_json::{Value, json};

use super::Snapshot;
use super::repeats::{Place, Repeats};

fn name_of(results: &Results, variant: usize) -> Option<&String> {
    results.variants.get(variant).map(|variant| &variant.name)
}

pub fn properties(snapshot: &Snapshot, variant: usize) -> impl Iterator<Item = (&PropertyResult, &History)> {
    let name = name_of(&snapshot.results, variant);
    let all = snapshot.results.properties.iter().zip(&snapshot.histories);
    all.filter(move |(property, _)| Some(&property.variant) == name)
}

pub fn crashes(results: &Results, variant: usize) -> impl Iterator<Item = &Crash> {
    results.crashes.iter().filter(move |crash| Some(&crash.variant) == name_of(results, variant))
}

pub fn standing(
    snapshot: &Snapshot,
    chosen: Option<usize>,
    folder: &str,
    repeats: &Repeats,
) -> Result<Value, String> {
    let results = &snapshot.results;
    let latest = results.variants.iter().rposition(|variant| variant.runs > 0).filter(|_| !results.complete);
    let shown = chosen.or(latest).unwrap_or(0);
    name_of(results, shown).ok_or_else(|| format!("there is no variant {shown}"))?;
    let variants = results.variants.iter().enumerate().map(|(index, variant)| {
        json!({
            "name": variant.name,
            "overrides": variant.overrides,
            "runs": variant.runs,
            "crashed": variant.crashed,
            "properties": properties(snapshot, index).map(|(property, _)| summary(property)).collect::<Value>(),
        })
    });
    let details = properties(snapshot, shown).map(|(property, past)| detail(results, property, past));
    let (headline, conclusion) = words::conclusion(results);
    Ok(json!({
        "state": if snapshot.is_over { "over" } else { "running" },
        "verdict": results.verdict(),
        "headline": headline,
        "conclusion": conclusion,
        "remarks": snapshot.remarks,
        "share": snapshot.share,
        "runs": results.runs,
        "wall": results.wall_s,
        "seed": results.seed.to_string(),
        "parameters": results.parameters,
        "folder": folder,
        "unrepeatable": (!results.replayable).then_some(words::NOT_REPLAYABLE),
        "interval_label": words::interval_label(results),
        "axis": charts::interval_axis().into_string(),
        "variants": variants.collect::<Value>(),
        "shown": shown,
        "details": details.collect::<Value>(),
        "failing": failing(snapshot, shown, repeats),
        "open": repeats.list(),
    }))
}

fn summary(property: &PropertyResult) -> Value {
    json!({
        "name": property.name,
        "estimate": words::estimate(property.estimate),
        "interval": words::interval(property.interval),
        "bar": charts::interval_bar(property).into_string(),
        "violated": property.counts.violated,
        "required": property.requirement.map(|required| json!({
            "probability": required.probability,
            "verdict": required.verdict,
            "standing": words::standing(required),
        })),
    })
}

fn detail(results: &Results, property: &PropertyResult, history: &History) -> Value {
    let counts = history.milestones.iter().chain([&property.counts]).filter(|counts| counts.runs() > 0);
    let narrowing = counts.map(|counts| {
        let (runs, held) = (counts.runs(), counts.successes());
        let [low, high] = confidence_sequence(held, counts.failures(), results.parameters.alpha);
        json!({ "runs": runs, "estimate": held as f64 / runs as f64, "low": low, "high": high })
    });
    json!({
        "description": property.description,
        "thresholds": words::thresholds(property),
        "caveats": words::caveats(property),
        "graph": charts::verdict_graph(property).into_string(),
        "narrowing": narrowing.collect::<Value>(),
    })
}

/// In the order of the runs, so that new rows come last.
fn failing(snapshot: &Snapshot, variant: usize, repeats: &Repeats) -> Value {
    let violations = properties(snapshot, variant).enumerate().flat_map(|(index, (_, history))| {
        history.violations.iter().map(move |&run| (Place { variant, run, property: Some(index) }, None))
    });
    let crashes = crashes(&snapshot.results, variant)
        .map(|crash| (Place { variant, run: crash.run, property: None }, Some(&crash.message)));
    let mut all: Vec<_> = violations.chain(crashes).collect();
    all.sort();
    let row = |(place, crash): (Place, Option<&String>)| {
        let located = repeats.located(place);
        json!({
            "place": place,
            "seed": repeats.campaign.job.seed_of(place.run),
            "crash": crash,
            "command": repeats.campaign.replay(variant, place.run),
            "located": located.is_some(),
            "time": located.as_ref().and_then(|culprit| culprit.as_ref().ok()?.time),
            "trouble": located.and_then(Result::err),
        })
    };
    all.into_iter().map(row).collect()
}
