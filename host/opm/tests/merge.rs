//! Several models as one federation.

use flatsat_kernel::Time;
use flatsat_opm::model::{LinkKind, Model, Nature, Thing};
use flatsat_opm::{merge, read};

/// The union of `a.opl`, `b.opl` and so on, and its conflicts.
fn union(texts: &[&str]) -> (Model, Vec<String>) {
    let models =
        texts.iter().zip('a'..).map(|(text, name)| read(&format!("{name}.opl"), text.as_bytes()).unwrap());
    let (model, conflicts) = merge(models.collect());
    (model, conflicts.iter().map(ToString::to_string).collect())
}

fn thing<'m>(model: &'m Model, name: &str) -> &'m Thing {
    model.things.iter().find(|thing| thing.name == name).unwrap()
}

#[test]
fn things_and_states_meet_by_name() {
    let (model, conflicts) = union(&[
        "Hatch can be shut or open.\nOpening changes Hatch from shut to open.",
        "Crew is physical.\nHATCH can be open or shut.\nshut is initial.\nLeaving requires open HATCH.",
    ]);
    assert_eq!(conflicts, [""; 0]);
    assert_eq!((model.things.len(), model.links.len()), (4, 3));
    let link = &model.links[2];
    assert_eq!((link.kind, &*model.things[link.process].name), (LinkKind::Instrument, "Leaving"));
    assert_eq!(model.state(link.other).unwrap().name, "open");
    assert_eq!(model.place(link.origin), "b.opl:4");
    assert!(thing(&model, "Hatch").states[0].is_initial);
}

#[test]
fn a_model_merged_with_itself_is_unchanged() {
    let model = read("a.opx", include_bytes!("airlock.opx")).unwrap();
    let (twice, conflicts) = merge(vec![model.clone(), model.clone()]);
    assert_eq!(conflicts, []);
    assert_eq!(Model { files: model.files.clone(), warnings: model.warnings.clone(), ..twice }, model);
}

#[test]
fn fans_follow_their_links() {
    let (model, _) = union(&["Mining yields Dust.\nMining yields Ice.", "Mining yields either Ore or Ice."]);
    let members = model.fans[0].links.iter().map(|&link| &model.things[model.links[link].other.thing].name);
    assert_eq!(members.collect::<Vec<_>>(), ["Ice", "Ore"]);
}

#[test]
fn an_object_and_a_process_of_one_name_stay_apart() {
    let (model, conflicts) = union(&["Mining yields Load.", "Load consumes Ore.", "Load yields Dust."]);
    assert_eq!(
        conflicts,
        [
            "a.opl:1 and b.opl:1: `Load` is an object in the first and a process in the second, which is called `Load 2`"
        ]
    );
    assert_eq!(
        (thing(&model, "Load").nature, thing(&model, "Load 2").nature),
        (Nature::Object, Nature::Process)
    );
    assert_eq!(model.links[1].process, model.links[2].process);
}

#[test]
fn states_are_united_and_the_first_initial_state_wins() {
    let (model, conflicts) = union(&[
        "Hatch can be shut or open.\nshut is initial.",
        "Hatch can be open or stuck.\nstuck is initial.",
    ]);
    let states: Vec<_> = thing(&model, "Hatch").states.iter().map(|it| (&*it.name, it.is_initial)).collect();
    assert_eq!(states, [("shut", true), ("open", false), ("stuck", false)]);
    assert_eq!(conflicts.len(), 2);
    assert!(conflicts[0].contains("`shut` or `open` in the first and `open` or `stuck` in the second"));
    assert!(
        conflicts[1].contains("initial state of `Hatch` is `shut` in the first and `stuck` in the second")
    );
}

#[test]
fn the_first_stated_value_wins() {
    let (model, conflicts) = union(&[
        "Ore is physical.\nMining yields Ore.",
        "Mining lasts 5 seconds.",
        "Mining lasts 6 seconds.\nSorting consumes Ore.",
    ]);
    assert_eq!(thing(&model, "Mining").duration.least, Time::from_secs(5));
    assert!(thing(&model, "Ore").is_physical);
    assert_eq!(
        conflicts,
        [
            "b.opl:1 and c.opl:1: the duration of `Mining` differs; the first is kept",
            "a.opl:1 and c.opl:2: the essence (physical or not) of `Ore` differs; the first is kept",
        ]
    );
}

#[test]
fn the_first_order_of_subprocesses_wins() {
    let (model, conflicts) = union(&[
        "Mining zooms into Digging and Sorting.",
        "Mining zooms into Drilling, Sorting, and Digging.",
    ]);
    let order = model.zooms[0].levels.iter().flatten().map(|&it| &model.things[it].name);
    assert_eq!(order.collect::<Vec<_>>(), ["Digging", "Sorting", "Drilling"]);
    assert_eq!((model.zooms.len(), conflicts.len()), (1, 1));
    assert!(conflicts[0].starts_with("a.opl:1 and b.opl:1: `Mining` zooms into different processes"));
}

#[test]
fn cycles_that_only_the_union_has_are_broken() {
    let (model, conflicts) = union(&[
        "Rover is a Vehicle.\nVehicle is a Machine.\nMining zooms into Digging.",
        "Rover is a Vehicle.\nMachine is a Rover.\nDigging zooms into Mining.",
    ]);
    let places: Vec<_> = model.relations.iter().map(|it| model.place(it.origin)).collect();
    assert_eq!((places, model.zooms.len()), (vec!["a.opl:1".into(), "a.opl:2".to_string()], 1));
    assert_eq!(conflicts.len(), 2);
    assert!(conflicts[0].starts_with("a.opl:1 and b.opl:2: inheritance forms a cycle"));
    assert!(conflicts[1].starts_with("a.opl:3 and b.opl:3: in-zooming forms a cycle"));
}

#[test]
fn time_limits_that_differ_are_a_conflict() {
    let [short, long] = [5, 8].map(|seconds| {
        format!("Filling lasts 2 to 10 seconds.\nFilling triggers Abort when it lasts more than {seconds} seconds.")
    });
    let (model, conflicts) = union(&[&short, &long]);
    assert_eq!(model.links[0].limit, Some(flatsat_kernel::Time::from_secs(5)));
    assert!(format!("{conflicts:?}").contains("time limit"), "{conflicts:?}");
}
