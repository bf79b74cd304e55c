//! The kernel's types as protobuf, and back. Reading gives `None` for what makes no sense.

use flatsat_bench::{BenchError, Override, Plan};
use flatsat_kernel::remote::{Action, Message, Step, Update};
use flatsat_kernel::{
    Access, Description, EntryInfo, FieldInfo, Level, Port, Role, Setup, Speed, Subject, Time, Value,
};
use flatsat_proto::simnetwork as pb;
use flatsat_proto::simnetwork::frame::Kind;

use crate::BOARD;

// Each in the order of its protobuf numbers.
const ACCESSES: [Access; 5] = [Access::Owns, Access::Reads, Access::Writes, Access::Appends, Access::Takes];

fn roles(phase: Time, period: Time) -> [Role; 8] {
    use Role::*;
    [Routine, Interrupt, Scheduled { phase, period }, Timer, Subscribes, Calls, Raises, Emits]
}

fn number<T: PartialEq>(all: &[T], one: T) -> i32 {
    all.iter().position(|item| *item == one).map_or(-1, |number| number as i32)
}

fn numbered<T: Copy>(all: &[T], number: i32) -> Option<T> {
    all.get(usize::try_from(number).ok()?).copied()
}

fn write_value(value: Value) -> Option<pb::Value> {
    use pb::value::Kind;
    let kind = match value {
        Value::Nothing => return None,
        Value::Bool(value) => Kind::Boolean(value),
        Value::Int(value) => Kind::Integer(value),
        Value::Float(value) => Kind::Float(value),
        Value::Text(text) => Kind::Text(text),
        Value::Bytes(bytes) => Kind::Bytes(bytes),
        Value::Words(words) => Kind::Words(words.into_iter().flat_map(u16::to_le_bytes).collect()),
    };
    Some(pb::Value { kind: Some(kind) })
}

fn read_value(value: Option<pb::Value>) -> Option<Value> {
    use pb::value::Kind;
    Some(match value.and_then(|value| value.kind) {
        None => Value::Nothing,
        Some(Kind::Boolean(value)) => Value::Bool(value),
        Some(Kind::Integer(value)) => Value::Int(value),
        Some(Kind::Float(value)) => Value::Float(value),
        Some(Kind::Text(text)) => Value::Text(text),
        Some(Kind::Bytes(bytes)) => Value::Bytes(bytes),
        Some(Kind::Words(bytes)) => {
            let (words, []) = bytes.as_chunks() else { return None };
            Value::Words(words.iter().copied().map(u16::from_le_bytes).collect())
        }
    })
}

fn write_updates(updates: Vec<Update>) -> Vec<pb::Update> {
    updates
        .into_iter()
        .map(|Update { field, value, is_forced }| pb::Update {
            field,
            value: write_value(value),
            forced: is_forced,
        })
        .collect()
}

fn read_updates(updates: Vec<pb::Update>) -> Option<Vec<Update>> {
    updates
        .into_iter()
        .map(|pb::Update { field, value, forced }| {
            Some(Update { field, value: read_value(value)?, is_forced: forced })
        })
        .collect()
}

fn write_action(action: Action) -> Option<pb::act::Action> {
    use pb::act::Action as Pb;
    Some(match action {
        Action::Raise(entry) => Pb::Raise(entry),
        Action::Emit(entry) => Pb::Emit(entry),
        Action::Arm(timer, delay) => Pb::Arm(pb::act::Arm { timer, delay: delay.as_nanos() }),
        Action::Disarm(timer) => Pb::Disarm(timer),
        Action::Advance(time) => Pb::Advance(time.as_nanos()),
        Action::Stop => Pb::Stop(pb::Empty {}),
        Action::Output(Subject::Log(level)) => Pb::Log(number(&Level::ALL, level)),
        Action::Output(Subject::Trace) => Pb::Trace(pb::Empty {}),
        Action::Output(Subject::File(name)) => Pb::Save(name.into()),
        // Only the server records fields.
        Action::Output(Subject::Column(_) | Subject::Watched(_)) => return None,
    })
}

fn read_action(action: pb::act::Action) -> Option<Action> {
    use pb::act::Action as Pb;
    Some(match action {
        Pb::Raise(entry) => Action::Raise(entry),
        Pb::Emit(entry) => Action::Emit(entry),
        Pb::Arm(arm) => Action::Arm(arm.timer, Time::from_nanos(arm.delay)),
        Pb::Disarm(timer) => Action::Disarm(timer),
        Pb::Advance(time) => Action::Advance(Time::from_nanos(time)),
        Pb::Stop(_) => Action::Stop,
        Pb::Log(level) => Action::Output(Subject::Log(numbered(&Level::ALL, level)?)),
        Pb::Trace(_) => Action::Output(Subject::Trace),
        Pb::Save(name) => Action::Output(Subject::File(name.into())),
    })
}

pub(crate) fn encode(message: Message) -> Kind {
    match message {
        Message::Invoke { model, step, time, horizon, argument, updates } => Kind::Invoke(pb::Invoke {
            model,
            step: Some(match step {
                Step::Entry(entry) => pb::invoke::Step::Entry(entry),
                Step::Start => pb::invoke::Step::Start(pb::Empty {}),
                Step::Store => pb::invoke::Step::Store(pb::Empty {}),
                Step::Restore => pb::invoke::Step::Restore(pb::Empty {}),
                Step::Finish => pb::invoke::Step::Finish(pb::Empty {}),
            }),
            time: time.as_nanos(),
            horizon: horizon.as_nanos(),
            argument: write_value(argument),
            updates: write_updates(updates),
        }),
        Message::Act { action, value } => {
            Kind::Act(pb::Act { action: write_action(action), value: write_value(value) })
        }
        Message::Call { routine, argument, updates } => {
            Kind::Call(pb::Call { routine, argument: write_value(argument), updates: write_updates(updates) })
        }
        Message::Return { result, updates } => {
            Kind::Return(pb::Return { result: write_value(result), updates: write_updates(updates) })
        }
        Message::Fail { cause } => Kind::Fail(cause),
    }
}

pub(crate) fn decode(kind: Kind) -> Option<Message> {
    Some(match kind {
        Kind::Invoke(pb::Invoke { model, step, time, horizon, argument, updates }) => Message::Invoke {
            model,
            step: match step? {
                pb::invoke::Step::Entry(entry) => Step::Entry(entry),
                pb::invoke::Step::Start(_) => Step::Start,
                pb::invoke::Step::Store(_) => Step::Store,
                pb::invoke::Step::Restore(_) => Step::Restore,
                pb::invoke::Step::Finish(_) => Step::Finish,
            },
            time: Time::from_nanos(time),
            horizon: Time::from_nanos(horizon),
            argument: read_value(argument)?,
            updates: read_updates(updates)?,
        },
        Kind::Act(pb::Act { action, value }) => {
            Message::Act { action: read_action(action?)?, value: read_value(value)? }
        }
        Kind::Call(pb::Call { routine, argument, updates }) => {
            Message::Call { routine, argument: read_value(argument)?, updates: read_updates(updates)? }
        }
        Kind::Return(pb::Return { result, updates }) => {
            Message::Return { result: read_value(result)?, updates: read_updates(updates)? }
        }
        Kind::Fail(cause) => Message::Fail { cause },
        _ => return None,
    })
}

pub(crate) fn model(description: &Description) -> pb::Model {
    let Description { name, kind, fields, entries, ports, stops, works_ahead, reaches_hardware } =
        description.clone();
    let field = |FieldInfo { name, access, unit, initial, on_write, states }| pb::Field {
        name,
        access: number(&ACCESSES, access),
        unit,
        initial: write_value(initial),
        on_write,
        states,
    };
    let entry = |EntryInfo { name, role, argument, result, never_appends }| {
        let (phase, period) =
            if let Role::Scheduled { phase, period } = role { (phase, period) } else { Default::default() };
        let [argument, result] = [argument, result].map(Value::default_of).map(write_value);
        let role = number(&roles(phase, period), role);
        let (phase, period) = (phase.as_nanos(), period.as_nanos());
        pb::Entry { name, role, argument, result, phase, period, never_appends }
    };
    let port = |Port { section, target, settings }| pb::Port { section, target, settings };
    pb::Model {
        name,
        kind,
        fields: fields.into_iter().map(field).collect(),
        entries: entries.into_iter().map(entry).collect(),
        ports: ports.into_iter().map(port).collect(),
        stops,
        works_ahead,
        reaches_hardware: Some(reaches_hardware),
    }
}

pub(crate) fn description(
    pb::Model { name, kind, fields, entries, ports, stops, works_ahead, reaches_hardware }: pb::Model,
) -> Option<Description> {
    // An older node does not say, and has only these two kinds of hardware.
    let reaches_hardware = reaches_hardware.unwrap_or_else(|| {
        let says_real =
            |field: &pb::Field| field.name == "real" && field.initial == write_value(Value::Bool(true));
        kind == "serial.port" || kind == BOARD && fields.iter().any(says_real)
    });
    let field = |pb::Field { name, access, unit, initial, on_write, states }| {
        Some(FieldInfo {
            name,
            access: numbered(&ACCESSES, access)?,
            unit,
            initial: read_value(initial)?,
            on_write,
            states,
        })
    };
    let entry = |pb::Entry { name, role, argument, result, phase, period, never_appends }| {
        let role = numbered(&roles(Time::from_nanos(phase), Time::from_nanos(period)), role)?;
        Some(EntryInfo {
            name,
            role,
            argument: read_value(argument)?.kind(),
            result: read_value(result)?.kind(),
            never_appends,
        })
    };
    let port = |pb::Port { section, target, settings }| Port { section, target, settings };
    Some(Description {
        name,
        kind,
        fields: fields.into_iter().map(field).collect::<Option<_>>()?,
        entries: entries.into_iter().map(entry).collect::<Option<_>>()?,
        ports: ports.into_iter().map(port).collect(),
        stops,
        works_ahead,
        reaches_hardware,
    })
}

pub(crate) fn welcome(plan: &Plan) -> pb::Welcome {
    let overrides = plan.overrides.iter().filter(|set| set.key.starts_with("models."));
    pb::Welcome {
        seed: plan.setup.seed,
        epoch: plan.setup.epoch.to_string(),
        mission_start: plan.setup.mission_start.to_string(),
        overrides: overrides.cloned().map(|Override { key, value }| pb::Override { key, value }).collect(),
        timeout: plan.network.timeout.as_nanos() as u64,
        armed: plan.site.armed,
        speed: if let Speed::Factor(factor) = plan.speed { factor } else { 0.0 },
    }
}

/// A node's own plan, with what the server has a say in.
pub(crate) fn welcomed(own: &Plan, node: &str, welcome: pb::Welcome) -> Option<Result<Plan, BenchError>> {
    let (epoch, mission_start) = (welcome.epoch.parse().ok()?, welcome.mission_start.parse().ok()?);
    let overrides = welcome.overrides.into_iter().map(|pb::Override { key, value }| Override { key, value });
    Some(own.overridden_by_server(node, &overrides.collect::<Vec<_>>()).map(|mut plan| {
        plan.setup = Setup { seed: welcome.seed, epoch, mission_start };
        plan.speed = if welcome.speed > 0.0 { Speed::Factor(welcome.speed) } else { Speed::Max };
        plan.site.armed = welcome.armed;
        plan
    }))
}

#[test]
fn hardware_is_known_from_a_newer_node_and_from_an_older_one() {
    for (kind, real_field, is_hardware) in [
        (BOARD, Some(true), true),
        (BOARD, Some(false), false),
        ("serial.port", None, true),
        ("plugin", Some(true), false),
    ] {
        let mut publisher = flatsat_kernel::Publisher::new("unit", kind, &Setup::default());
        if let Some(real) = real_field {
            publisher.field::<bool>("real", "", real);
        }
        let older = pb::Model { reaches_hardware: None, ..model(publisher.description()) };
        assert_eq!(description(older).unwrap().reaches_hardware, is_hardware, "{kind}");
        for reaches_hardware in [false, true] {
            let newer = Description { reaches_hardware, ..publisher.description().clone() };
            assert_eq!(description(model(&newer)), Some(newer));
        }
    }
}
