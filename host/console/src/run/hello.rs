//! What never changes during a run: the bench and its model shop.

use std::collections::HashMap;

use flatsat_bench::Plan;
use flatsat_kernel::{Description, EntryInfo, FieldInfo, Kernel, Port, Role, Time, Type};
use flatsat_properties::Judge;
use serde_json::{Value, json};

use crate::layout::Layout;

/// What the bench file alone does not say of a run.
pub struct Circumstances<'a> {
    /// Whether the models placed on nodes run there.
    pub has_nodes: bool,
    /// The models that are, or reach, real hardware.
    pub real: Vec<&'a str>,
    pub is_debugged: bool,
    pub is_replayed: bool,
}

/// By path. JSON alone cannot tell bytes from text.
#[derive(Default)]
pub struct Types {
    pub fields: HashMap<String, Type>,
    pub arguments: HashMap<String, Type>,
}

fn routines(model: &Description) -> impl Iterator<Item = &EntryInfo> {
    model.entries.iter().filter(|entry| matches!(entry.role, Role::Routine | Role::Interrupt))
}

impl Types {
    pub fn of(kernel: &Kernel) -> Self {
        let mut types = Self::default();
        for model in kernel.shop() {
            types
                .fields
                .extend(model.own_fields().map(|field| (model.path(&field.name), field.initial.kind())));
            types.arguments.extend(routines(model).map(|entry| (model.path(&entry.name), entry.argument)));
        }
        types
    }
}

/// Before the nodes have described their models. Its `id` is not the run's, so the page then loads again.
pub fn joining(plan: &Plan) -> Value {
    let node = |name: &String| {
        let models: Vec<_> = plan.models_at(name).map(|model| &model.name).collect();
        json!({"name": name, "step": null, "models": models})
    };
    let nodes: Value = plan.nodes().iter().map(node).collect();
    json!({"mode": "joining", "id": "joining", "title": plan.source.name, "armed": plan.site.armed, "nodes": nodes})
}

pub fn whole(plan: &Plan, kernel: &Kernel, circumstances: &Circumstances, layout: &Layout) -> Value {
    let placed = plan.models.iter().filter(|_| circumstances.has_nodes);
    let nodes: HashMap<_, _> = placed.filter_map(|model| Some((&model.name, model.at.as_deref()?))).collect();
    let models = (kernel.shop().iter()).map(|one| {
        model(one, nodes.get(&one.name).copied(), circumstances.real.contains(&one.name.as_str()))
    });
    let properties = (kernel.overseer().map_or(&[][..], Judge::properties).iter())
        .map(|property| json!({"name": property.name, "meaning": property.to_string()}));
    json!({
        "mode": "run",
        "properties": properties.collect::<Value>(),
        "title": plan.source.name,
        "armed": plan.site.armed,
        "debugged": circumstances.is_debugged,
        "replayed": circumstances.is_replayed,
        "mission_offset": plan.setup.mission_time(Time::ZERO).as_secs_f64(),
        "models": models.collect::<Value>(),
        "layout": layout,
    })
}

fn model(model: &Description, node: Option<&str>, is_real: bool) -> Value {
    let field = |field: &FieldInfo| json!({"path": model.path(&field.name), "type": field.initial.kind().name(), "unit": field.unit});
    let routine =
        |entry: &EntryInfo| json!({"path": model.path(&entry.name), "argument": entry.argument.name()});
    let port = |Port { section, target, settings }: &Port| json!({"section": section, "target": target, "settings": settings.parse::<Value>().ok()});
    json!({
        "name": model.name,
        "kind": model.kind,
        "node": node,
        "real": is_real,
        "fields": model.own_fields().map(field).collect::<Value>(),
        "routines": routines(model).map(routine).collect::<Value>(),
        "ports": model.ports.iter().map(port).collect::<Value>(),
    })
}
