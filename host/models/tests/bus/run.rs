//! Runs a bench file and keeps all that it puts out.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use flatsat_bench::{Bench, BenchError, Plan, Source};
use flatsat_core::mil1553::{BusId, Errors};
use flatsat_kernel::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Traffic {
    pub start_us: u64,
    pub bus: BusId,
    pub errors: Errors,
    pub words: Vec<u16>,
    /// Its start and its gaps, to the nanosecond.
    pub times: [Time; 3],
}

#[derive(Default, PartialEq)]
pub struct Outputs {
    pub traffic: Vec<Traffic>,
    /// Each write to a recorded field: when, the path and the value.
    pub values: Vec<(Time, String, String)>,
    pub log: Vec<String>,
    pub files: BTreeMap<String, Vec<u8>>,
}

/// With the paths of the recorded fields.
pub struct Keeper(pub Rc<RefCell<Outputs>>, pub Vec<String>);

impl Observer for Keeper {
    fn observe(&mut self, Observation { time, subject, value, .. }: Observation) -> Result<(), Fault> {
        let outputs = &mut *self.0.borrow_mut();
        match subject {
            Subject::Trace => {
                let record = flatsat_bus::record_from_trace(<[u16]>::of(value));
                let (start_us, words) = (record.start.as_nanos() / 1_000, record.words.to_vec());
                let times = [record.start, record.gaps[0], record.gaps[1]];
                outputs.traffic.push(Traffic {
                    start_us,
                    bus: record.bus,
                    errors: record.errors,
                    words,
                    times,
                });
            }
            Subject::Watched(_) => {}
            Subject::Log(_) => outputs.log.push(str::of(value).into()),
            Subject::File(name) => drop(outputs.files.insert(name.to_string(), <[u8]>::of(value).into())),
            Subject::Column(column) => {
                outputs.values.push((time, self.1[*column].clone(), format!("{value:?}")))
            }
        }
        Ok(())
    }

    fn wants_traces(&self) -> bool {
        true
    }

    fn flush(&mut self, _: Time) -> Result<(), Fault> {
        Ok(())
    }

    fn close(&mut self, _: Time) -> Result<(), Fault> {
        Ok(())
    }
}

pub struct Run {
    pub kernel: Kernel,
    pub ending: Ending,
    pub outputs: Outputs,
}

impl Run {
    pub fn int(&self, path: &str) -> i64 {
        let Some(ValueRef::Int(value)) = self.kernel.read(path) else { panic!("{path} is no integer field") };
        value
    }

    pub fn words(&self, path: &str) -> &[u16] {
        let Some(ValueRef::Words(value)) = self.kernel.read(path) else {
            panic!("{path} is no list of words")
        };
        value
    }

    pub fn failure(&self) -> &str {
        let Ending::Failed(failure) = &self.ending else { panic!("the run ended with {:?}", self.ending) };
        &failure.cause
    }

    pub fn logged(&self, text: &str) -> usize {
        self.outputs.log.iter().filter(|line| line.contains(text)).count()
    }
}

pub fn build(text: &str, folder: &Path) -> Result<(Plan, Bench), BenchError> {
    let source =
        Source { name: "bench.toml".into(), text: text.into(), folder: folder.into(), ..Default::default() };
    let plan = Plan::parse(source, Vec::new(), &flatsat_models::registry())?;
    plan.build_local().map(|bench| (plan, bench))
}

pub fn run_in(text: &str, folder: &Path) -> Run {
    let (plan, bench) = build(text, folder).unwrap();
    run_bench(&plan, bench)
}

pub fn run_bench(plan: &Plan, Bench { mut kernel, columns, .. }: Bench) -> Run {
    let outputs = Rc::<RefCell<Outputs>>::default();
    kernel.add_observer(Box::new(Keeper(outputs.clone(), columns)));
    let ending = Driver { end: plan.duration, ..Default::default() }.run(&mut kernel, |_| {}).ending;
    Run { kernel, ending, outputs: outputs.take() }
}

pub fn run(text: &str) -> Run {
    run_in(text, Path::new("."))
}

/// Terminals `one` and `two`, and then the controller's table, left open for more keys.
pub const TWO_TERMINALS: &str = r#"
[models.one]
kind = "mil1553.terminal"
address = 1
vector = 0x7EC7
subaddresses = [
    { number = 1, direction = "receive", word_names = ["first"] },
    { number = 2, direction = "transmit", data = [11, 12], word_names = ["first"] },
    { number = 3, direction = "transmit", queue = 2, words = 1 },
    { number = 30, direction = "wrap_around" },
]

[models.two]
kind = "mil1553.terminal"
address = 2
subaddresses = [{ number = 1, direction = "receive" }, { number = 2, direction = "transmit", data = [21, 22] }]

[models.bc]
kind = "mil1553.controller"
"#;

/// Runs [`TWO_TERMINALS`] with `rest` after it.
pub fn run_for(duration: &str, rest: &str) -> Run {
    run(&format!("[bench]\nduration = \"{duration}\"\n{TWO_TERMINALS}{rest}"))
}
