//! The kernel's types as `control.proto` has them.

use std::time::Duration;

use flatsat_core::mil1553::BusId;
use flatsat_kernel::{Description, Failure, Kernel, Lateness, Rejection, Role, Speed, Type, Value, ValueRef};
use flatsat_proto::control::{self as proto, value::Kind};
use tonic::Status;

pub fn rejected(rejection: Rejection) -> Status {
    match rejection {
        Rejection::Refused(cause) => Status::failed_precondition(cause),
        Rejection::Failed(failure) => failed(failure),
    }
}

pub fn failed(failure: Failure) -> Status {
    Status::aborted(format!("the run has failed {failure}"))
}

pub fn kind(kind: Type) -> i32 {
    i32::from(match kind {
        Type::Nothing => proto::Type::Nothing,
        Type::Bool => proto::Type::Bool,
        Type::Int => proto::Type::Int,
        Type::Float => proto::Type::Float,
        Type::Text => proto::Type::Text,
        Type::Bytes => proto::Type::Bytes,
        Type::Words => proto::Type::Words,
    })
}

fn little_endian(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn encode(value: ValueRef) -> proto::Value {
    let kind = match value {
        ValueRef::Nothing => None,
        ValueRef::Bool(value) => Some(Kind::Bool(value)),
        ValueRef::Int(value) => Some(Kind::Int(value)),
        ValueRef::Float(value) => Some(Kind::Float(value)),
        ValueRef::Text(value) => Some(Kind::Text(value.into())),
        ValueRef::Bytes(value) => Some(Kind::Bytes(value.into())),
        ValueRef::Words(value) => Some(Kind::Words(little_endian(value))),
    };
    proto::Value { kind }
}

pub fn decode(value: Option<proto::Value>) -> Result<Value, Status> {
    Ok(match value.and_then(|value| value.kind) {
        None => Value::Nothing,
        Some(Kind::Bool(value)) => Value::Bool(value),
        Some(Kind::Int(value)) => Value::Int(value),
        Some(Kind::Float(value)) => Value::Float(value),
        Some(Kind::Text(value)) => Value::Text(value),
        Some(Kind::Bytes(value)) => Value::Bytes(value),
        Some(Kind::Words(bytes)) => match bytes.as_chunks() {
            (words, []) => Value::Words(words.iter().copied().map(u16::from_le_bytes).collect()),
            _ => return Err(Status::invalid_argument("words take an even number of bytes")),
        },
    })
}

pub fn speed(speed: Speed) -> proto::Speed {
    proto::Speed { factor: if let Speed::Factor(factor) = speed { Some(factor) } else { None } }
}

pub fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub fn lateness(Lateness { p50, p99, max, .. }: Lateness) -> proto::Lateness {
    proto::Lateness { p50: nanos(p50), p99: nanos(p99), max: nanos(max) }
}

pub fn bus_message(bus: &str, trace: &[u16]) -> proto::BusMessage {
    let record = flatsat_bus::record_from_trace(trace);
    proto::BusMessage {
        bus: bus.into(),
        start: record.start.as_nanos(),
        on_b: record.bus == BusId::B,
        rt_to_rt: record.rt_to_rt,
        has_error: record.errors.any(),
        block_status: record.block_status().into(),
        words: little_endian(record.words),
        first_gap: record.gaps[0].as_nanos(),
        second_gap: record.gaps[1].as_nanos(),
    }
}

pub fn shop(kernel: &Kernel) -> proto::Shop {
    proto::Shop { models: kernel.shop().iter().map(|description| model(kernel, description)).collect() }
}

fn model(kernel: &Kernel, model: &Description) -> proto::Model {
    let with_role = |role| model.entries.iter().filter(move |entry| entry.role == role);
    let entries = |role| {
        with_role(role)
            .map(|entry| proto::Entry { path: model.path(&entry.name), argument: kind(entry.argument) })
    };
    let fields = model.own_fields().map(|field| {
        let path = model.path(&field.name);
        let forced = kernel.field(&path).is_ok_and(|field| kernel.is_forced(field));
        proto::Field { path, r#type: kind(field.initial.kind()), unit: field.unit.clone(), forced }
    });
    proto::Model {
        name: model.name.clone(),
        kind: model.kind.clone(),
        fields: fields.collect(),
        routines: entries(Role::Routine).collect(),
        interrupts: entries(Role::Interrupt).collect(),
        events: with_role(Role::Emits).map(|entry| entry.name.clone()).collect(),
    }
}
