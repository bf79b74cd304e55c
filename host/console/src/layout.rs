//! A bench file's `[console]` section: the buttons, plots and pictures of the overview.

use flatsat_bench::{BenchError, Plan, SettingError, Shape, deserialize, value_from_toml};
use flatsat_kernel::{Kernel, Type, ValueRef};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use toml::{Table, Value};

const MAX_BUTTONS: usize = 200;
const MAX_PLOTS: usize = 64;
const MAX_PATHS_IN_PLOT: usize = 16;
const MAX_PICTURES: usize = 16;

/// The section, checked against the bench.
#[derive(Clone, Default, Serialize)]
pub struct Layout {
    buttons: Vec<Button>,
    plots: Vec<Vec<String>>,
    pub(crate) pictures: Vec<Picture>,
}

#[derive(Clone, Serialize)]
struct Button {
    label: String,
    group: Option<String>,
    /// What the page sends when it is pressed.
    command: Json,
}

/// Rows from the top, with a byte each of red, green and blue for a pixel.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table with `pixels`, `width` and `height`")]
pub(crate) struct Picture {
    /// A field of bytes, or a variable of a processor's program.
    pub pixels: String,
    pub width: String,
    pub height: String,
    /// A field that counts the blocks that have arrived.
    pub received: Option<String>,
    pub block_bytes: Option<std::num::NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    buttons: Vec<ButtonKeys>,
    plots: Vec<Value>,
    pictures: Vec<Picture>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `label`")]
struct ButtonKeys {
    label: String,
    group: Option<String>,
    write: Option<String>,
    value: Option<Value>,
    call: Option<String>,
    argument: Option<Value>,
    inject: Option<Table>,
}

/// The form of the section.
pub fn shape() -> Shape {
    Shape::of::<Section>()
}

type Checked<T> = Result<T, SettingError>;

impl Layout {
    pub fn read(plan: &Plan, kernel: &Kernel) -> Result<Self, BenchError> {
        Self::check(plan, kernel).map_err(|error| plan.locate(error.within("console")))
    }

    fn check(plan: &Plan, kernel: &Kernel) -> Checked<Self> {
        let Section { buttons, plots, pictures } = deserialize(plan.console.clone(), &[])?;
        let mut layout = Self {
            buttons: each("buttons", buttons, MAX_BUTTONS, |keys| button(keys, plan, kernel))?,
            plots: each("plots", plots, MAX_PLOTS, |paths| plot(paths, kernel))?,
            pictures: each("pictures", pictures, MAX_PICTURES, |picture| picture.checked(kernel))?,
        };
        let is_new = |found: &Picture| layout.pictures.iter().all(|given| given.pixels != found.pixels);
        let found: Vec<_> = Picture::find(kernel).filter(is_new).take(MAX_PICTURES).collect();
        layout.pictures.extend(found);
        Ok(layout)
    }
}

fn each<T, U>(key: &str, items: Vec<T>, limit: usize, check: impl Fn(T) -> Checked<U>) -> Checked<Vec<U>> {
    if items.len() > limit {
        return Err(SettingError::new(key, format!("list at most {limit}")));
    }
    let placed = |(place, item)| check(item).map_err(|error| error.within(&format!("{key}.{place}")));
    items.into_iter().enumerate().map(placed).collect()
}

fn type_of(key: &str, path: &str, kernel: &Kernel) -> Checked<Type> {
    kernel.field(path).map(|field| kernel.type_of(field)).map_err(|cause| SettingError::new(key, cause))
}

fn require(key: &str, path: &str, wanted: &[Type], kernel: &Kernel) -> Checked<()> {
    match type_of(key, path, kernel)? {
        kind if wanted.contains(&kind) => Ok(()),
        kind => Err(SettingError::new(key, format!("{path} holds {kind}, and {} is needed", wanted[0]))),
    }
}

fn button(keys: ButtonKeys, plan: &Plan, kernel: &Kernel) -> Checked<Button> {
    let ButtonKeys { label, group, write, value, call, argument, inject } = keys;
    if label.trim().is_empty() {
        return Err(SettingError::new("label", "a button needs a text"));
    }
    let command = match (write, value, call, argument, inject) {
        (Some(path), value, None, None, None) => {
            let value = as_json("value", value, type_of("write", &path, kernel)?)?;
            json!({"do": "write", "path": path, "value": value})
        }
        (None, None, Some(path), argument, None) => {
            let entry = kernel.entry(&path).map_err(|cause| SettingError::new("call", cause))?;
            json!({"do": "call", "path": path, "value": as_json("argument", argument, entry.argument)?})
        }
        (None, None, None, None, Some(stimulus)) => {
            flatsat_stimuli::check(&stimulus, plan, kernel).map_err(|error| error.within("inject"))?;
            json!({"do": "inject", "text": stimulus.to_string()})
        }
        _ => {
            return Err(SettingError::new(
                "",
                "give `write` and `value`, `call` and `argument`, or `inject`",
            ));
        }
    };
    Ok(Button { label, group, command })
}

fn as_json(key: &str, given: Option<Value>, kind: Type) -> Checked<Json> {
    match given {
        None if kind == Type::Nothing => Ok(Json::Null),
        None => Err(SettingError::new("", format!("the key {key:?} is missing; {kind} is needed"))),
        Some(given) => {
            let value = value_from_toml(&given, kind).map_err(|cause| SettingError::new(key, cause))?;
            Ok(crate::run::value::to_json(&flatsat_control::encode(value.view())))
        }
    }
}

fn plot(paths: Value, kernel: &Kernel) -> Checked<Vec<String>> {
    let path = |path| match path {
        Value::String(path) => {
            require("", &path, &[Type::Float, Type::Int, Type::Bool], kernel).map(|()| path)
        }
        _ => Err(SettingError::new("", "write a field's path here, or a list of them")),
    };
    match paths {
        Value::Array(paths) if !paths.is_empty() => each("", paths, MAX_PATHS_IN_PLOT, path),
        one => Ok(vec![path(one)?]),
    }
}

impl Picture {
    fn checked(self, kernel: &Kernel) -> Checked<Self> {
        if self.variable(kernel).is_none() {
            require("pixels", &self.pixels, &[Type::Bytes], kernel)?;
        }
        require("width", &self.width, &[Type::Int], kernel)?;
        require("height", &self.height, &[Type::Int], kernel)?;
        match (&self.received, self.block_bytes) {
            (Some(path), _) => require("received", path, &[Type::Int], kernel)?,
            (None, Some(_)) => return Err(SettingError::new("block_bytes", "this needs `received`")),
            (None, None) => {}
        }
        Ok(self)
    }

    /// The processor's place in the model shop and the variable's name, unless the pixels are a field.
    pub fn variable<'a>(&'a self, kernel: &Kernel) -> Option<(usize, &'a str)> {
        let (model, name) = self.pixels.split_once('.')?;
        let is_field = matches!(kernel.read(&self.pixels), Some(ValueRef::Bytes(_)));
        let place = kernel.shop().iter().position(|other| other.name == model && other.kind == "leon3");
        place.filter(|_| !is_field).map(|place| (place, name))
    }

    /// Every `NAME` that has the fields `NAME_width` and `NAME_height` beside it.
    fn find(kernel: &Kernel) -> impl Iterator<Item = Self> {
        kernel.values().filter_map(|(width, _)| {
            let pixels = width.strip_suffix("_width")?.to_owned();
            let height = format!("{pixels}_height");
            Self { pixels, width, height, received: None, block_bytes: None }.checked(kernel).ok()
        })
    }
}
