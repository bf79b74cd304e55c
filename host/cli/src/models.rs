//! `flatsat models`: the built-in kinds, or one bench's model shop.

use std::path::PathBuf;

use flatsat_bench::{Kind, Override, Parameter, Plan, Source};
use flatsat_kernel::{Description, EntryInfo, FieldInfo, Role, Type, ValueRef};
use serde_json::{Value, json};

use crate::{Failure, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// List this bench's models, instead of the built-in kinds
    #[arg(value_name = "BENCH.toml")]
    bench: Option<PathBuf>,
    /// Change a dotted key of the bench file; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", requires = "bench")]
    overrides: Vec<Override>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Options { bench, overrides, json }: Options) -> Result<(), Failure> {
    let registry = flatsat_models::registry();
    let Some(bench) = bench else {
        return match json {
            true => terminal::print(json!({"kinds": registry.kinds().map(kind_json).collect::<Vec<_>>()})),
            false => terminal::print(registry.kinds().map(kind_text).collect::<String>() + COMMON_KEYS),
        };
    };
    let plan = Plan::parse(Source::read(&bench)?, overrides, &registry)?;
    let kernel = plan.build_local()?.kernel;
    let nodes: std::collections::HashMap<_, _> =
        plan.models.iter().filter_map(|model| Some((&model.name, model.at.as_deref()?))).collect();
    let shop = kernel.shop().iter().map(|model| Listed { model, node: nodes.get(&model.name).copied() });
    match json {
        true => terminal::print(json!({"models": shop.map(Listed::json).collect::<Vec<_>>()})),
        false => terminal::print(shop.map(Listed::text).collect::<Vec<_>>().join("\n\n")),
    }
}

const COMMON_KEYS: &str = "Every model also takes `kind`, `at` (its node) and `real`.";

fn kind_json(Kind { name, description, parameters }: Kind) -> Value {
    fn list(parameters: &[Parameter]) -> Value {
        let one = |Parameter { name, shape, is_required }: &Parameter| json!({"name": name, "takes": shape.to_string(), "required": is_required, "keys": list(shape.keys())});
        parameters.iter().map(one).collect()
    }
    json!({"kind": name, "description": description, "parameters": list(&parameters)})
}

fn kind_text(Kind { name, description, parameters }: Kind) -> String {
    fn lines(parameters: &[Parameter], indent: usize) -> String {
        let one = |Parameter { name, shape, is_required }: &Parameter| {
            let (name, required) =
                (format!("{:indent$}{name}", ""), if *is_required { ", required" } else { "" });
            format!("{name:<25} {shape}{required}\n{}", lines(shape.keys(), indent + 2))
        };
        parameters.iter().map(one).collect()
    }
    format!("{name}: {description}\n{}\n", lines(&parameters, 2))
}

fn value_json(value: ValueRef) -> Value {
    match value {
        ValueRef::Nothing => Value::Null,
        ValueRef::Bool(value) => value.into(),
        ValueRef::Int(value) => value.into(),
        ValueRef::Float(value) => value.into(),
        ValueRef::Text(value) => value.into(),
        ValueRef::Bytes(value) => value.into(),
        ValueRef::Words(value) => value.into(),
    }
}

#[derive(Clone, Copy)]
struct Listed<'a> {
    model: &'a Description,
    node: Option<&'a str>,
}

impl<'a> Listed<'a> {
    fn fields(self) -> impl Iterator<Item = &'a FieldInfo> {
        self.model.own_fields()
    }

    fn entries(self, role: Role) -> impl Iterator<Item = &'a EntryInfo> {
        self.model.entries.iter().filter(move |entry| entry.role == role)
    }

    fn json(self) -> Value {
        let Self { model, node } = self;
        let field = |FieldInfo { name, unit, initial, .. }: &FieldInfo| {
            let (kind, initial) = (initial.kind().name(), value_json(initial.view()));
            json!({"path": model.path(name), "type": kind, "unit": unit, "initial": initial})
        };
        let callable = |EntryInfo { name, argument, result, .. }: &EntryInfo| json!({"path": model.path(name), "argument": argument.name(), "result": result.name()});
        let events = |role| self.entries(role).map(|event| event.name.as_str()).collect::<Value>();
        json!({
            "name": model.name,
            "kind": model.kind,
            "node": node,
            "fields": self.fields().map(field).collect::<Value>(),
            "routines": self.entries(Role::Routine).map(callable).collect::<Value>(),
            "interrupts": self.entries(Role::Interrupt).map(callable).collect::<Value>(),
            "emits": events(Role::Emits),
            "subscribes": events(Role::Subscribes),
        })
    }

    fn text(self) -> String {
        let Self { model, node } = self;
        let place = node.map_or("the server".into(), |node| format!("node {node}"));
        let mut lines = vec![format!("{}: {}, on {place}", model.name, model.kind)];
        lines.extend(self.fields().map(|FieldInfo { name, unit, initial, .. }| {
            let (path, kind) = (model.path(name), initial.kind().name());
            format!("  field       {path}: {kind} = {} {}", initial.view(), unit.escape_debug())
        }));
        for (role, label) in [(Role::Routine, "routine"), (Role::Interrupt, "interrupt")] {
            lines.extend(self.entries(role).map(|EntryInfo { name, argument, result, .. }| {
                let named = |kind: Type| (kind != Type::Nothing).then(|| kind.name());
                let result = named(*result).map(|kind| format!(" -> {kind}")).unwrap_or_default();
                format!(
                    "  {label:<11} {}({}){result}",
                    model.path(name),
                    named(*argument).unwrap_or_default()
                )
            }));
        }
        for (role, label) in [(Role::Emits, "emits"), (Role::Subscribes, "subscribes")] {
            lines.extend(self.entries(role).map(|event| format!("  {label:<11} {}", event.name)));
        }
        lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
    }
}
