//! The mapping from OPM to the BOM's tables, a test for each rule.

use flatsat_opm::bom::{self, Action, Bom, Characteristic, Name, Source};
use flatsat_opm::fom::Form;
use flatsat_opm::{Index, Model};

fn map(text: &str) -> (Model, Bom) {
    let model = flatsat_opm::read("test.opl", text.replace(". ", ".\n").as_bytes()).unwrap();
    let bom = Bom::of(&Index::new(&model));
    bom.check().unwrap();
    (model, bom)
}

fn bom(text: &str) -> Bom {
    map(text).1
}

fn list<'n>(names: impl IntoIterator<Item = &'n Name>) -> String {
    names.into_iter().map(|name| &**name).collect::<Vec<_>>().join(", ")
}

fn names(characteristics: &[Characteristic]) -> String {
    list(characteristics.iter().map(|it| &it.name))
}

fn action<'b>(bom: &'b Bom, name: &str) -> &'b Action {
    bom.actions().find(|action| &*action.name == name).unwrap()
}

/// The senders and receivers of Loading.
fn parties(text: &str) -> String {
    let (model, bom) = map(text);
    let action = action(&bom, "Loading");
    let sender = bom::sender(&Index::new(&model), action.process).map(|it| model.things[it].name.as_str());
    assert_eq!(sender, action.senders.first().map(|it| &**it));
    format!("{} > {}", list(&action.senders), list(&action.receivers))
}

fn sequences(bom: &Bom) -> Vec<String> {
    let steps = |actions: &[Action]| {
        actions.iter().map(|it| format!(" {} {}", it.sequence, it.name)).collect::<String>()
    };
    bom.patterns.iter().map(|it| format!("{}:{}", it.name, steps(&it.actions))).collect()
}

fn exits(text: &str) -> Vec<String> {
    let bom = bom(text);
    let exits =
        bom.state_machines[0].states.iter().flat_map(|state| state.exits.iter().map(move |it| (state, it)));
    exits.map(|(state, exit)| format!("{} {} {}", state.name, exit.action, exit.next)).collect()
}

fn attributes(bom: &Bom, class: &str) -> String {
    let class = bom.object_model.objects.iter().find(|it| &*it.name == class).unwrap();
    list(class.members.iter().map(|it| &it.name))
}

fn unmapped(text: &str) -> Vec<String> {
    let (model, bom) = map(text);
    bom.unmapped.iter().map(|it| format!("{}: {}", it.source.describe(&model), it.reason)).collect()
}

#[test]
fn an_in_zoomed_process_is_a_pattern_and_its_subprocesses_are_the_actions() {
    let bom = bom("Flying zooms into Launching and parallel Cruising and Talking, in that sequence.");
    assert_eq!(sequences(&bom)[1], "Flying: 1 Launching 2 Cruising 2 Talking");
    assert!(action(&bom, "Flying").is_pattern && !action(&bom, "Talking").is_pattern);
}

#[test]
fn processes_within_nothing_follow_their_causes() {
    let bom = bom("Smelting consumes Ore. Mining yields Ore. Surveying invokes Mining.");
    assert!(sequences(&bom)[0].ends_with(": 1 Surveying 2 Mining 3 Smelting"));
}

#[test]
fn agents_and_instruments_send_and_results_receive() {
    assert_eq!(
        parties("Loading requires Crane. Pilot handles Loading. Loading yields Stack."),
        "Pilot, Crane > Stack"
    );
}

#[test]
fn a_consumed_object_receives_if_there_is_a_sender_and_else_sends() {
    assert_eq!(parties("Loading consumes Ore. Pilot handles Loading."), "Pilot > Ore");
    assert_eq!(parties("Loading consumes Ore. Loading yields Stack."), "Ore > Stack");
}

#[test]
fn an_affected_object_receives_if_there_is_a_sender_and_else_sends() {
    assert_eq!(parties("Loading affects Hold. Pilot handles Loading."), "Pilot > Hold");
    assert_eq!(parties("Loading affects Hold. Loading yields Stack."), "Hold > Stack");
}

#[test]
fn an_object_sends_to_itself_only_when_nothing_else_receives() {
    let change = "Hold can be empty or full. Loading changes Hold from empty to full.";
    assert_eq!(parties(change), "Hold > Hold");
    assert_eq!(parties(&format!("{change} Loading yields Receipt.")), "Hold > Receipt");
    assert_eq!(parties("Loading affects Hold."), "Hold > Hold");
}

#[test]
fn the_exhibitor_sends_for_its_attribute() {
    let text = "Shuttle exhibits Mass. Mass exhibits Error. Loading requires Error. Loading yields Stack.";
    assert_eq!(parties(text), "Shuttle > Stack");
}

#[test]
fn a_subprocess_without_an_enabler_takes_that_of_the_process_around_it() {
    assert_eq!(
        parties("Docking zooms into Loading. Pilot handles Docking. Loading affects Hold."),
        "Pilot > Hold"
    );
}

#[test]
fn a_linked_state_is_an_event_and_a_linked_object_a_condition() {
    let bom = bom(
        "Hatch can be open or shut. Loading occurs if Hatch is open. Crane triggers Loading. Loading requires Crane.",
    );
    assert_eq!(list(&action(&bom, "Loading").events), "Loading, open Hatch");
    assert_eq!(list(&action(&bom, "Loading").conditions), "Crane exists");
}

#[test]
fn an_invocation_makes_an_output_that_is_receiver_and_event() {
    let bom = bom("Docking invokes Loading.");
    assert_eq!(list(&action(&bom, "Docking").receivers), "Output of Docking");
    assert_eq!(list(&action(&bom, "Loading").events), "Loading, Output of Docking");
}

#[test]
fn special_processes_are_variations() {
    let bom =
        bom("Pilot handles Loading. Loading affects Hold. Robot handles Lifting. Pouring yields Dust. \
         Lifting is Loading. Pouring is Lifting.");
    assert!(sequences(&bom)[0].ends_with(": 1 Loading"));
    let variations = action(&bom, "Loading").variations.iter();
    let mut rows: Vec<_> =
        variations.map(|it| format!("{} {} {}", it.name, list(&it.senders), list(&it.receivers))).collect();
    rows.sort();
    assert_eq!(rows, ["Lifting Robot Hold", "Pouring Robot Dust"]);
}

#[test]
fn time_outs_are_exceptions() {
    let bom =
        bom("Hatch can be open or shut. Closing changes Hatch from open to shut. Loading affects Hold. \
         Loading triggers Aborting when it lasts more than 5 seconds. \
         Hatch triggers Warning when open lasts more than 9 seconds.");
    assert!(sequences(&bom)[0].ends_with(": 1 Closing 2 Loading"));
    let exception = |name| {
        action(&bom, name)
            .exceptions
            .iter()
            .map(|it| format!("{}: {}", it.name, list(&it.conditions)))
            .collect::<String>()
    };
    assert_eq!(exception("Loading"), "Aborting: Loading lasts more than 5s");
    assert_eq!(exception("Closing"), "Warning: Hatch stays open more than 9s");
}

#[test]
fn an_object_with_states_is_a_machine_that_its_heirs_share() {
    let bom = bom("Hatch can be open or shut. Airlock is a Hatch. Pilot handles Loading.");
    let [machine] = &bom.state_machines[..] else { panic!("{:?}", bom.state_machines) };
    assert_eq!((&*machine.name, &*list(&machine.entities)), ("Hatch", "Hatch, Airlock"));
    assert_eq!(list(machine.states.iter().map(|it| &it.name)), "open, shut");
}

#[test]
fn each_process_that_changes_a_state_is_an_exit_action() {
    let text = "Hatch can be open or shut. Closing changes Hatch from open to shut. Slamming changes Hatch from open to shut.";
    assert_eq!(exits(text), ["open Closing shut", "open Slamming shut"]);
}

#[test]
fn a_result_alone_leaves_the_required_state_or_else_any() {
    let text = "Hatch can be open, ajar, or shut. Closing yields shut Hatch.";
    assert_eq!(exits(text), ["open Closing shut", "ajar Closing shut"]);
    assert_eq!(exits(&format!("{text} Closing occurs if Hatch is ajar.")), ["ajar Closing shut"]);
}

#[test]
fn states_attributes_and_parts_are_characteristics_of_an_entity_type() {
    let bom = bom("Shuttle can be idle or busy. Shuttle exhibits Mass. Shuttle consists of Tank and Hold.");
    assert_eq!(list(bom.entity_types.iter().map(|it| &it.name)), "Shuttle, Mass, Tank, Hold");
    assert_eq!(names(&bom.entity_types[0].characteristics), "idle, busy, Mass, Tank, Hold");
}

#[test]
fn only_a_leaf_process_is_an_event_type() {
    assert_eq!(list(bom("Docking zooms into Loading.").event_types.iter().map(|it| &it.name)), "Loading");
}

#[test]
fn enablers_are_sources_results_targets_and_effects_content() {
    let bom =
        bom("Pilot handles Loading. Loading requires Crane. Loading yields Stack. Loading affects Hold.");
    assert_eq!(bom.event_types[0].roles().map(|(_, it)| names(it)), ["Pilot, Crane", "Stack", "Hold"]);
}

#[test]
fn event_links_are_trigger_conditions() {
    let bom = bom(
        "Hatch can be open or shut. Hatch triggers Loading when it enters open. Loading requires open Hatch. \
         Order triggers Loading. Loading consumes Order.",
    );
    assert_eq!(list(&bom.event_types[0].trigger_conditions), "Hatch is open, Order exists");
}

#[test]
fn a_subclass_does_not_declare_what_it_inherits() {
    let bom = bom(
        "Shuttle is a Vehicle. Vehicle exhibits Mass. Shuttle exhibits Mass and Range. Shuttle can be idle or busy.",
    );
    assert_eq!(attributes(&bom, "Shuttle"), "ShuttleState, Range");
    let mapping = bom.entity_mappings.iter().find(|it| &*it.name == "Shuttle").unwrap();
    assert_eq!(&*mapping.class, "HLAobjectRoot.Vehicle.Shuttle");
    assert_eq!(list(mapping.members.iter().map(|it| &it.1)), "ShuttleState, ShuttleState, Mass, Range");
    assert_eq!(bom.object_model.data_types[0].form, Form::Enumerated(vec!["Idle".into(), "Busy".into()]));
}

#[test]
fn a_second_general_object_has_its_attributes_copied() {
    let bom = bom(
        "Shuttle is a Vehicle. Shuttle is a Depot. Vehicle exhibits Mass. Depot exhibits Mass and Stock.",
    );
    assert_eq!(attributes(&bom, "Shuttle"), "Stock");
    assert!(bom.unmapped[0].reason.contains("one superclass"));
}

#[test]
fn a_row_names_the_elements_that_it_came_from() {
    let (model, bom) = map("Loading yields Stack. Pilot handles Loading.");
    let describe = |it: &Source| format!("{} at {}", it.describe(&model), model.place(it.origin(&model)));
    assert_eq!(
        action(&bom, "Loading").sources.iter().map(describe).collect::<Vec<_>>(),
        [
            "Loading at test.opl:1",
            "result link of Loading and Stack at test.opl:1",
            "agent link of Loading and Pilot at test.opl:2"
        ]
    );
}

#[test]
fn what_is_not_mapped_is_listed() {
    assert_eq!(unmapped("Pilot handles Loading."), [""; 0]);
    assert_eq!(
        unmapped("Pilot relates to Shuttle."),
        ["tagged relation from Pilot to Shuttle: a BOM has no tagged relations"]
    );
    assert!(unmapped("Loading consumes either Ore or Ice.")[0].starts_with("XOR fan of 2 links"));
    assert!(unmapped("Loading lasts 5 minutes.")[0].starts_with("Loading: its duration"));
}

#[test]
fn a_broken_reference_stops_the_export() {
    type Damage = fn(&mut Bom);
    let damages: [(Damage, &str); 9] = [
        (|it| it.patterns[0].actions[0].senders.push("Ghost".into()), "no entity type"),
        (|it| it.patterns[0].actions[0].events.push("Ghost".into()), "no event type"),
        (|it| it.patterns[0].actions[0].is_pattern = true, "no pattern of interplay"),
        (|it| it.state_machines[0].states[0].exits[0].action = "Ghost".into(), "no pattern action"),
        (|it| it.state_machines[0].states[0].exits[0].next = "Ghost".into(), "no state"),
        (|it| it.entity_types.push(it.entity_types[0].clone()), "twice"),
        (|it| it.entity_mappings[0].class = "HLAobjectRoot.Ghost.Hatch".into(), "no class"),
        (|it| it.object_model.objects[0].members.clear(), "does not have"),
        (|it| it.object_model.data_types.clear(), "no data type"),
    ];
    for (damage, expected) in damages {
        let (mut bom, mut out) =
            (bom("Hatch can be open or shut. Closing changes Hatch from open to shut."), Vec::new());
        damage(&mut bom);
        let error = bom::write(&bom, &mut out).unwrap_err().to_string();
        assert!(error.contains(expected) && out.is_empty(), "{error}");
    }
}

#[test]
fn only_the_stated_changes_are_exits() {
    let text = "Tank can be empty, half or full. Filling changes Tank from empty to half. Filling changes Tank from half to full.";
    assert_eq!(exits(text), ["empty Filling half", "half Filling full"]);
}

#[test]
fn an_exception_has_its_own_limit() {
    let bom = bom("Filling lasts 2 to 10 seconds. Filling triggers Abort when it lasts more than 5 seconds.");
    assert!(action(&bom, "Filling").exceptions[0].conditions[0].starts_with("Filling lasts more than 5"));
}

#[test]
fn inherited_states_are_one_attribute() {
    let bom =
        bom("Vehicle can be parked or moving. Car is a Vehicle. Driving changes Car from moving to parked.");
    let members = bom.object_model.objects.iter().flat_map(|class| &class.members).map(|it| &it.name);
    assert_eq!(list(members.filter(|it| it.ends_with("State"))), "VehicleState");
}
