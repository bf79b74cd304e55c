//! A working model in each language, with its bench and its part of the SDK: what `flatsat new` copies.

pub struct Template {
    pub name: &'static str,
    /// The command that builds it.
    pub build: &'static str,
    /// Each file's name and text.
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! files {
    ($($folder:literal: [$($name:literal $(from $source:literal)?),*]),*) => {
        &[$($(($name, files!(@ $folder $name $($source)?))),*),*]
    };
    (@ $folder:literal $name:literal) => { include_str!(concat!("../", $folder, "/", $name)) };
    (@ $folder:literal $name:literal $source:literal) => { files!(@ $folder $source) };
}

// Manifests are kept under other names, since `cargo package` leaves out a folder that has a Cargo.toml.
pub const TEMPLATES: [Template; 4] = [
    Template {
        name: "model-c",
        build: "make",
        files: files!(
            "templates/c": ["bench.toml", "tests/wheel.rhai" from "test.rhai", "Makefile", "wheel.c"],
            "sdk": ["flatsat.h"]
        ),
    },
    Template {
        name: "model-cpp",
        build: "make",
        files: files!(
            "templates/cpp": ["bench.toml", "tests/gyro.rhai" from "test.rhai", "Makefile", "gyro.cpp"],
            "sdk": ["flatsat.h", "flatsat.hpp"]
        ),
    },
    Template {
        name: "model-fortran",
        build: "make",
        files: files!(
            "templates/fortran": ["bench.toml", "tests/thermal.rhai" from "test.rhai", "Makefile", "thermal.f90"],
            "sdk": ["flatsat.f90"]
        ),
    },
    Template {
        name: "model-rust",
        build: "cargo build",
        files: files!(
            "templates/rust": [
                "bench.toml", "tests/battery.rhai" from "test.rhai", "Cargo.toml" from "manifest.toml",
                "src/lib.rs" from "lib.rs"
            ],
            "sdk/rust": [
                "sdk/Cargo.toml" from "sdk.toml", "sdk/lib.rs" from "lib.rs", "sdk/abi.rs" from "abi.rs",
                "sdk/builder.rs" from "builder.rs", "sdk/context.rs" from "context.rs",
                "sdk/value.rs" from "value.rs",
                "sdk/derive/Cargo.toml" from "derive.toml", "sdk/derive/lib.rs" from "derive.rs"
            ]
        ),
    },
];

#[test]
fn the_header_and_the_fortran_module_have_the_loaders_numbers() {
    let lines = include_str!("../sdk/rust/abi.rs").lines();
    let constants: Vec<_> = lines
        .filter_map(|line| line.strip_prefix("pub const ")?.strip_suffix(';')?.split_once(": i32"))
        .collect();
    assert!(constants.len() > 40);
    for source in [include_str!("../sdk/flatsat.h"), include_str!("../sdk/flatsat.f90")] {
        for (name, value) in &constants {
            let (_, after) = source.split_once(&format!("FS_{name}{value}")).expect(name);
            assert!(!after.starts_with(|c: char| c.is_ascii_digit()), "{name}");
        }
    }
}
