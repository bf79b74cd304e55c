//! The form of a stimulus's table, from the lists of keys by which it is checked.

use flatsat_bench::{Cases, Parameter, Shape};

use crate::draw::LAWS;
use crate::stimulus::{COMMON, FORMS, Form};
use crate::technique::Action;
use crate::{aim, timing};

const TAG: &str = "inject";

/// A value, or a distribution to draw it from.
fn drawn(fixed: Shape) -> Shape {
    Shape::TableOr(Shape::table(LAWS.map(|law| Parameter::optional(law, Shape::Any))).into(), fixed.into())
}

fn parameter(name: &'static str) -> Parameter {
    let shape = match name {
        "at" | "until" | "every" | "mean_interval" | "lasts" | "delay" | "jitter" => drawn(Shape::Duration),
        "offset" | "factor" | "probability" | "loss" => drawn(Shape::Number),
        "times" | "pick" | "flip_bit" => drawn(Shape::of::<u64>()),
        "value" | "argument" => drawn(Shape::Any),
        "enabled" | "force" => Shape::Boolean,
        TAG | "when" | "state" | "bus" => Shape::Text,
        "action" => Shape::of::<Action>(),
        "region" => Shape::Map(Shape::Tuple(2).into()),
        "fault" => Shape::table(
            flatsat_bus::injection::keys()
                .into_iter()
                .map(|key| Parameter { shape: drawn(key.shape), ..key }),
        ),
        _ => Shape::Any,
    };
    Parameter { name, shape, is_required: name == TAG }
}

pub fn shape() -> Shape {
    let Shape::Choice(names) = Shape::of::<Form>() else { unreachable!("this is an enum") };
    let case = |name: &'static str| {
        let form: Option<Form> = flatsat_bench::deserialize(name, &[]).ok();
        let rows = FORMS
            .iter()
            .filter(|row| form == Some(if row.0 == Form::BusFault { Form::Message } else { row.0 }));
        let keys = rows
            .flat_map(|&(_, _, is_aimed, own)| own.iter().chain(aim::KEYS.iter().filter(move |_| is_aimed)));
        (name, Shape::table(keys.copied().map(parameter)))
    };
    Shape::Cases(Cases {
        name: "stimulus",
        tag: TAG,
        common: COMMON.into_iter().chain(timing::KEYS).map(parameter).collect(),
        cases: names.into_iter().map(case).collect(),
    })
}
