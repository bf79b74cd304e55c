//! A [`Shape`] in the words of JSON Schema.

use std::collections::BTreeMap;

use flatsat_bench::{Cases, Parameter, Shape};
use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

pub struct Writer {
    /// The keys of each case of a table, under names such as `model.signal.counter`.
    pub definitions: Schema,
    /// By the end of a table's path, and then by key.
    descriptions: BTreeMap<String, BTreeMap<String, String>>,
}

fn object(value: Value) -> Schema {
    let Value::Object(object) = value else { unreachable!("every schema is written as an object") };
    object
}

/// Holds for a table whose `tag` is `case`.
fn chooses(tag: &str, case: &str) -> Value {
    json!({"required": [tag], "properties": {tag: {"const": case}}})
}

impl Writer {
    pub fn new() -> Self {
        let written: BTreeMap<String, BTreeMap<String, String>> =
            toml::from_str(include_str!("descriptions.toml")).expect("these are tables of texts");
        let each =
            written.iter().flat_map(|(ends, keys)| ends.split(' ').map(|end| (end.into(), keys.clone())));
        Self { definitions: Schema::new(), descriptions: each.collect() }
    }

    /// The one for the longest end of `place`.
    fn description(&self, place: &str, key: &str) -> Option<&String> {
        let shorter = place.match_indices('.').map(|(dot, _)| &place[dot + 1..]);
        [place].into_iter().chain(shorter).chain(["any"]).find_map(|end| self.descriptions.get(end)?.get(key))
    }

    /// All but the [`requirements`] of the tables that merge when one file is laid over another.
    pub fn schema(&mut self, shape: &Shape, place: &str) -> Schema {
        object(match shape {
            Shape::Any => json!({}),
            Shape::Boolean => json!({"type": "boolean"}),
            Shape::Integer(i64::MIN, i64::MAX) => json!({"type": "integer"}),
            Shape::Integer(least, i64::MAX) => json!({"type": "integer", "minimum": least}),
            Shape::Integer(least, most) => json!({"type": "integer", "minimum": least, "maximum": most}),
            Shape::Number => json!({"type": "number"}),
            Shape::Text | Shape::Path => json!({"type": "string"}),
            // A number and a unit, or hours and minutes; the parser knows which units there are.
            Shape::Duration => json!({"type": "string", "pattern": "[0-9] *[a-zA-Zµμ:]"}),
            Shape::Choice(names) => json!({"type": "string", "enum": names}),
            Shape::List(item) => json!({"type": "array", "items": self.whole(item, place)}),
            Shape::Tuple(length) => json!({"type": "array", "minItems": length, "maxItems": length}),
            Shape::Map(item) => json!({"type": "object", "additionalProperties": self.schema(item, place)}),
            Shape::Table { keys, is_open } => {
                json!({"type": "object", "properties": self.keys(keys, place), "additionalProperties": is_open})
            }
            Shape::TableOr(table, other) => {
                json!({"if": {"type": "object"}, "then": self.schema(table, place), "else": self.schema(other, place)})
            }
            Shape::Cases(cases) => self.cases(cases),
        })
    }

    /// For the item of a list, to which no other file can add keys.
    fn whole(&mut self, shape: &Shape, place: &str) -> Schema {
        let mut schema = self.schema(shape, place);
        if let Some(required) = requirements(shape)
            && let Value::Array(all) = schema.entry("allOf").or_insert(json!([]))
        {
            all.push(required);
        }
        schema
    }

    fn keys(&mut self, keys: &[Parameter], place: &str) -> Schema {
        let one = |Parameter { name, shape, .. }: &Parameter| {
            let mut schema = self.schema(shape, &format!("{place}.{name}"));
            schema.extend(
                self.description(place, name).map(|text| ("description".into(), text.as_str().into())),
            );
            (name.to_string(), schema.into())
        };
        keys.iter().map(one).collect()
    }

    fn cases(&mut self, Cases { name, tag, common, cases }: &Cases) -> Value {
        let mut keys = self.keys(common, name);
        keys[*tag]["enum"] = cases.iter().map(|case| case.0).collect();
        // Without its tag, as in a campaign file, the table must fit some case.
        let (mut chosen, mut untagged) = (Vec::new(), vec![json!({"required": [tag]})]);
        for (case, own) in cases {
            let place = format!("{name}.{case}");
            let mut schema = Value::from(self.schema(own, &place));
            common.iter().for_each(|key| schema["properties"][key.name] = true.into());
            let reference = json!({"$ref": format!("#/definitions/{place}")});
            chosen.push(json!({"if": chooses(tag, case), "then": reference}));
            untagged.push(reference);
            self.definitions.insert(place, schema);
        }
        json!({"type": "object", "properties": keys, "allOf": chosen, "anyOf": untagged})
    }
}

/// The keys that must be there, if any, down to the first list.
pub fn requirements(shape: &Shape) -> Option<Value> {
    match shape {
        Shape::Map(item) => Some(json!({"additionalProperties": requirements(item)?})),
        Shape::Table { keys, .. } => requirements_of(keys),
        Shape::Cases(Cases { tag, common, cases, .. }) => {
            let own = |(case, own): &(&str, Shape)| {
                Some(json!({"if": chooses(tag, case), "then": requirements(own)?}))
            };
            let all: Vec<_> =
                requirements_of(common).into_iter().chain(cases.iter().filter_map(own)).collect();
            (!all.is_empty()).then(|| json!({"allOf": all}))
        }
        _ => None,
    }
}

fn requirements_of(keys: &[Parameter]) -> Option<Value> {
    let required: Vec<_> = keys.iter().filter(|key| key.is_required).map(|key| key.name).collect();
    let inner: Schema =
        keys.iter().filter_map(|key| Some((key.name.into(), requirements(&key.shape)?))).collect();
    (!required.is_empty() || !inner.is_empty()).then(|| json!({"required": required, "properties": inner}))
}
