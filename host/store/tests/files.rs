//! The file, and what it is refused for.

use std::fs;
use std::path::Path;

use flatsat_bench::{Built, Plan, Registry, Settings, Source};
use flatsat_kernel::*;
use flatsat_store::{Identity, restore, store};

const BENCH: &str = "[models.tick]\nkind = 'tick'\nstep = 1\n";

struct Tick(Field<i64>);

impl Model for Tick {
    fn handle(&mut self, _: Entry, _: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let next = cx.get(self.0) + 1;
        cx.set(self.0, next);
        Ok(())
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        Ok(Vec::new())
    }
}

fn tick(_: &Settings, publisher: &mut Publisher) -> Built {
    publisher.cyclic("step", Time::ZERO, Time::from_secs(1));
    Ok(Box::new(Tick(publisher.field("count", "", 0))))
}

fn plan(text: &str) -> Plan {
    let mut registry = Registry::default();
    registry.add_kind("tick", "", tick);
    Plan::parse(Source { text: text.into(), ..Source::default() }, Vec::new(), &registry).unwrap()
}

fn run(text: &str, seconds: u64) -> (Kernel, Identity) {
    let plan = plan(text);
    let mut bench = plan.build_local().unwrap();
    bench.kernel.initialise().unwrap();
    bench.kernel.run_until(Time::from_secs(seconds)).unwrap();
    (bench.kernel, Identity::of(&plan, &bench.files))
}

fn stored_at_two(path: &Path) -> Vec<u8> {
    let (mut kernel, identity) = run(BENCH, 2);
    assert_eq!(store(&mut kernel, &identity, path), Ok(fs::metadata(path).unwrap().len()));
    fs::read(path).unwrap()
}

/// Also checks that the bench runs on as if nothing had been asked.
fn refusal(text: &str, path: &Path) -> String {
    let (mut kernel, identity) = run(text, 5);
    let Err(Rejection::Refused(cause)) = restore(&mut kernel, &identity, path) else { panic!("not refused") };
    kernel.run_until(Time::from_secs(7)).unwrap();
    assert_eq!(kernel.read("tick.count"), Some(ValueRef::Int(7)));
    cause
}

#[test]
fn placement_comments_duration_and_recording_may_differ() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    stored_at_two(&path);
    let text = format!("{BENCH}at = 'IO1' # moved\n[bench]\nduration = '9s'\n[record]\nfields = ['*']");
    let (mut kernel, identity) = run(&text, 5);
    restore(&mut kernel, &identity, &path).unwrap();
    assert_eq!((kernel.now(), kernel.read("tick.count")), (Time::from_secs(2), Some(ValueRef::Int(2))));
}

#[test]
fn another_bench_is_refused_with_the_key_that_differs() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    stored_at_two(&path);
    for (text, cause) in [
        (BENCH.replace("step = 1", "step = 2"), "models.tick.step is 1 there, but 2 here"),
        (format!("{BENCH}[bench]\nseed = 4"), "bench.seed is 0 there, but 4 here"),
        (format!("{BENCH}[[timeline]]\nat = '9s'\nstop = 'x'"), "timeline.0.at is not set there"),
    ] {
        let refusal = refusal(&text, &path);
        assert!(refusal.contains("of another bench") && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_file_counts_by_its_content() {
    let identity = |path: &str, hash: &str| {
        let files = [("models.tick.table".to_owned(), hash.to_owned())].into();
        Identity::of(&plan(&format!("{BENCH}table = '{path}'")), &files)
    };
    assert_eq!(identity("here.csv", "11"), identity("there.csv", "11"));
    assert_ne!(identity("here.csv", "11"), identity("here.csv", "22"));
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    let whole = stored_at_two(&path);
    for index in 0..whole.len() {
        fs::write(&path, &whole[..index]).unwrap();
        assert!(refusal(BENCH, &path).contains("is cut off"));
        let mut changed = whole.clone();
        changed[index] ^= 2;
        fs::write(&path, changed).unwrap();
        let expected = match index {
            0..16 => "not a stored state",
            16..20 => "reads stored states of formats 1 to 2, not ",
            20..28 => "bytes of content instead of",
            _ => "its checksum is wrong",
        };
        assert!(refusal(BENCH, &path).contains(expected), "byte {index}");
    }
}

#[test]
fn only_a_stored_state_is_replaced_and_nothing_is_left_over() {
    let folder = tempfile::tempdir().unwrap();
    let (state, notes) = (folder.path().join("state"), folder.path().join("notes"));
    let earlier = stored_at_two(&state);
    fs::write(&notes, "mine").unwrap();
    let (mut kernel, identity) = run(BENCH, 3);
    store(&mut kernel, &identity, &state).unwrap();
    assert!(store(&mut kernel, &identity, &notes).unwrap_err().to_string().contains("not overwritten"));
    assert_ne!(fs::read(state).unwrap(), earlier);
    assert_eq!(fs::read(notes).unwrap(), b"mine");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
