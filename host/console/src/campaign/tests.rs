use std::sync::atomic::AtomicUsize;

use flatsat_bench::Source;
use flatsat_kernel::Interruption;

use super::*;

const WALK: &str = r#"
[campaign]
max_runs = 200
variants = { fair = {}, sinking = { "models.walk.up" = 0.0 } }

[bench]
duration = "1000s"

[models.walk]
kind = "walk"
up = 0.5

[[properties]]
name = "floats"
pattern = "absence"
p = "walk.position == 0"
"#;

/// Stands for a process, and counts how many there are.
struct Counted(Arc<AtomicUsize>, String);

impl Repeat for Counted {
    fn url(&self) -> &str {
        &self.1
    }

    fn is_alive(&mut self) -> bool {
        true
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A campaign that has run, though the console has not been told that its report is written.
fn watched(real_unit: Option<&str>) -> (Watch, Sitting, Arc<AtomicUsize>) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("campaign.toml");
    std::fs::write(&file, WALK).unwrap();
    let checked = Campaign::check(Source::read(&file).unwrap(), &[], None, &flatsat_models::registry());
    let mut campaign = checked.unwrap();
    campaign.real_unit = real_unit.map(Into::into);
    let (campaign, open) = (Arc::new(campaign), Arc::new(AtomicUsize::new(0)));
    let count = open.clone();
    let opener: Opener = Box::new(move |variant, culprit| {
        count.fetch_add(1, Ordering::Relaxed);
        Ok(Box::new(Counted(count.clone(), format!("{variant}/{}", culprit.run))))
    });
    let (watch, calm) = (Watch::new("walk", "out".into(), campaign.clone(), opener), Interruption::default());
    let staffing = campaign.on_this_machine(1, &calm);
    let sitting = campaign.conduct(folder.path(), &staffing, &calm, &mut |standing| watch.show(standing));
    (watch, sitting.unwrap(), open)
}

fn sinking(run: u64) -> Value {
    json!({ "variant": 1, "run": run, "property": 0 })
}

#[test]
fn the_interval_narrows_to_that_of_the_report() {
    let (watch, sitting, _) = watched(None);
    let standing = watch.answer("standing", json!({})).unwrap();
    let points = standing["details"][0]["narrowing"].as_array().unwrap();
    let interval = |point: &Value| ["low", "high"].map(|end| point[end].as_f64().unwrap());
    let ([low, high], last) = (interval(&points[0]), interval(points.last().unwrap()));
    assert_eq!(last, sitting.results.properties[0].interval);
    assert!(high - low > 0.9 && last[1] - last[0] < 0.3 && points.len() < 40, "{points:?}");
    assert!(watch.answer("standing", json!({ "variant": 2 })).is_err());
}

#[test]
fn listed_runs_are_located_and_no_others() {
    let (watch, sitting, _) = watched(None);
    let failing =
        |variant| watch.answer("standing", json!({ "variant": variant })).unwrap()["failing"].clone();
    let reported = sitting.results.properties[0].failing_run.as_ref().unwrap();
    let first = &failing(0)[0];
    assert_eq!((&first["seed"], &first["command"]), (&json!(reported.seed), &json!(reported.replay)));
    assert_eq!(watch.answer("locate", first["place"].clone()).unwrap()["time"], json!(reported.at_s));
    assert_eq!(failing(0)[0]["time"], json!(reported.at_s));

    // Five steps down from the middle.
    assert_eq!(watch.answer("locate", sinking(19)).unwrap()["time"].as_f64(), Some(5.0));
    assert_eq!(failing(1).as_array().unwrap().len(), 20);
    for place in
        [sinking(20), json!({ "variant": 9, "run": 0, "property": 0 }), json!({ "variant": 1, "run": 0 })]
    {
        assert!(watch.answer("open", place).unwrap_err().contains("not among the failing runs"));
    }
}

#[test]
fn few_runs_are_open_at_once_and_none_after_the_end() {
    let (watch, sitting, open) = watched(None);
    for run in [0, 1, 2, 3, 1] {
        assert_eq!(watch.answer("open", sinking(run)).unwrap()["url"], format!("1/{run}"));
    }
    assert!(watch.answer("open", sinking(4)).unwrap_err().contains("4 runs are open"));
    watch.answer("close", sinking(0)).unwrap();
    watch.answer("open", sinking(4)).unwrap();
    assert_eq!(open.load(Ordering::Relaxed), 4);

    assert!(watch.answer("end", json!({})).is_err() && !watch.is_ended());
    watch.finish(&sitting);
    assert!(watch.answer("end", json!({})).is_ok() && watch.is_ended());
    watch.close();
    assert!(watch.answer("open", sinking(0)).is_err());
    assert_eq!(open.load(Ordering::Relaxed), 0);
}

#[test]
fn no_run_is_repeated_on_real_hardware() {
    let (watch, _, _) = watched(Some("wheel"));
    let standing = watch.answer("standing", json!({ "variant": 1 })).unwrap();
    assert_eq!(
        (&standing["failing"][0]["place"], &standing["failing"][0]["command"]),
        (&sinking(0), &Value::Null)
    );
    for call in ["locate", "open"] {
        assert!(watch.answer(call, sinking(0)).unwrap_err().contains("Real hardware"));
    }
}
