//! The kind `plugin`: loads a library and has it build one instance.

use std::ffi::c_void;
use std::path::{Path, PathBuf};

use flatsat_bench::{Built, SettingError, Settings};
use flatsat_kernel::{Publisher, parse_duration};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use crate::abi;
use crate::draft::Draft;
use crate::instance::Instance;
use crate::parameters::Parameters;

const KEY: &str = "library";

/// The keys that the host reads. All others are the library's.
#[derive(serde::Deserialize)]
struct Keys {
    library: PathBuf,
    power: Option<bool>,
    bus: Option<String>,
}

pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
    settings.forbid_to_server(KEY, "choose a node's code")?;
    let Keys { library: path, power, bus } = settings.parse()?;
    forbid_texts_to_server(settings)?;
    let (_, hash) =
        settings.read_with_hash(KEY, &path).map_err(|error| match settings.locate(&path).exists() {
            true => error,
            false => SettingError::new(KEY, format!("{} does not exist: build it first", path.display())),
        })?;
    let mut instance = Box::new(Instance::new(publisher, hash));
    let mut loading = Loading { file: settings.locate(&path), found: Err(String::new()) };
    instance.enter(load, (&raw mut loading).cast());
    let builder = instance.outcome().map_err(|fault| fault.to_string()).and(loading.found);
    let builder = builder.map_err(|cause| SettingError::new(KEY, cause))?;
    instance.build(
        builder,
        Draft::new(publisher, Parameters::new(settings.parse()?)),
        power.unwrap_or(true),
        bus,
    )?;
    Ok(instance)
}

/// The library opens files by itself, so any text but a duration may be a path on a node.
fn forbid_texts_to_server(settings: &Settings) -> Result<(), SettingError> {
    let deed =
        "give a node's plugin a text, which may name a file; to allow it, give `flatsat join` the same --set";
    let table: toml::Table = settings.parse()?;
    let is_text = |value: &toml::Value| value.as_str().is_some_and(|text| parse_duration(text).is_err());
    let mut texts = table.iter().filter(|(key, value)| *key != "bus" && is_text(value));
    texts.try_for_each(|(key, _)| settings.forbid_to_server(key, deed))
}

struct Loading {
    file: PathBuf,
    found: Result<abi::Handler, String>,
}

/// Has a handler's form so that it is guarded like one: loading runs the library's constructors.
unsafe extern "C" fn load(_: *mut abi::Model, loading: *mut c_void) {
    // SAFETY: `build` passes its own `Loading`.
    let loading = unsafe { &mut *loading.cast::<Loading>() };
    loading.found = find_builder(&loading.file);
}

fn find_builder(file: &Path) -> Result<abi::Handler, String> {
    // A name without a folder would be looked for among the system's libraries.
    let whole = std::path::absolute(file).map_err(|error| error.to_string())?;
    // SAFETY: a bench that names a library asks for its code to be run.
    let library = unsafe { Library::open(Some(whole), RTLD_NOW | RTLD_LOCAL) };
    // Never unloaded: language run-times leave destructors behind that point into it.
    let library = std::mem::ManuallyDrop::new(library.map_err(|error| format!("cannot load it: {error}"))?);
    let lacks = |symbol| format!("{} is not a flatsat model: it lacks the symbol {symbol}", file.display());
    // SAFETY: every version of the ABI gives this symbol this type.
    let version = unsafe {
        library.get::<unsafe extern "C" fn() -> i32>(b"flatsat_abi").map_err(|_| lacks("flatsat_abi"))?()
    };
    if version != abi::ABI {
        return Err(format!(
            "{} was built for version {version} of the model ABI, and this flatsat has version {}: \
             rebuild it with the files that `flatsat new` writes",
            file.display(),
            abi::ABI
        ));
    }
    // SAFETY: this version gives it this type.
    unsafe { library.get(b"flatsat_build") }.map(|symbol| *symbol).map_err(|_| lacks("flatsat_build"))
}
