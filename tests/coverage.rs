//! `--coverage`, against gcov, QEMU with addr2line, and genhtml.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::leon3::guest::{desk_doing, desk_with};
use crate::support::*;

const SOURCE: &str = include_str!("leon3/guests/covered.c");
const OBC: &str = "[models.obc]\nkind = \"leon3\"\nprogram = \"guest.elf\"\non_halt = \"wait\"\n";

fn covered(flags: &[&str]) -> Option<Desk> {
    desk_with("covered.c", &[&["-g", "-ffunction-sections", "-Wl,--gc-sections"], flags].concat())
}

/// What a tool prints, unless it is missing.
fn tool(desk: &Desk, command: &str) -> Option<String> {
    let mut words = command.split_whitespace();
    let program = words.next().unwrap();
    if Command::new(program).arg("--version").output().is_err() {
        eprintln!("skipped: {program} is missing; run `cargo xtask test`");
        return None;
    }
    Some(desk.spawn(Command::new(program).args(words)).finish().succeeds().stdout)
}

fn report(desk: &Desk, command: &str) -> String {
    desk.run(&format!("{command} --coverage c.info")).succeeds();
    desk.text("c.info")
}

fn record(report: &str) -> &str {
    report.split("end_of_record").find(|record| record.contains("/covered.c\n")).unwrap()
}

fn lines(report: &str) -> BTreeMap<usize, u64> {
    let counts = record(report).lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    counts.map(|(line, count)| (line.parse().unwrap(), count.parse().unwrap())).collect()
}

fn line(comment: &str) -> usize {
    SOURCE.lines().position(|line| line.ends_with(&format!("/* {comment} */"))).unwrap() + 1
}

#[test]
fn lines_functions_and_branches_have_exact_counts() {
    for version in ["-gdwarf-2", "-gdwarf-5"] {
        let Some(desk) = covered(&["-O0", version]) else { return };
        let report = report(&desk, "exec guest.elf");
        let counts = ["dropped", "uncalled", "inlined", "annulled", "delayed", "trap"]
            .map(|comment| lines(&report).get(&line(comment)).copied());
        assert_eq!(counts, [None, Some(0), Some(375), Some(0), Some(1), Some(1)]);
        let branches =
            [("quarter", "225", "75"), ("taken", "1", "0"), ("not taken", "0", "1"), ("uncalled", "-", "-")]
                .map(|(at, taken, not)| format!("BRDA:{0},0,0,{taken}\nBRDA:{0},0,1,{not}", line(at)));
        let functions = ["FNDA:375,inlined", "FNDA:300,collatz", "FNDA:0,uncalled"].map(String::from);
        for expected in branches.iter().chain(&functions) {
            assert!(record(&report).contains(&format!("\n{expected}\n")), "{expected} is not in {report}");
        }
        assert!(!report.contains("dropped"));
    }
}

#[test]
fn dropped_code_is_told_from_code_at_address_zero() {
    let Some(desk) = covered(&["-O0"]) else { return };
    let Some(low) = covered(&["-O0", "-Wl,-Ttext=0,-Tdata=0x40000000"]) else { return };
    let at_zero = report(&low, "exec guest.elf");
    assert!(at_zero.contains("start.S"));
    let [at_zero, usual] = [at_zero, report(&desk, "exec guest.elf")].map(|report| {
        // The test's name tells the builds apart.
        report.lines().filter(|line| !line.starts_with("TN:")).collect::<Vec<_>>().join("\n")
    });
    assert_eq!(at_zero, usual);
}

#[test]
fn gcov_counts_the_same() {
    let Some(desk) = covered(&["-O0"]) else { return };
    let ours = lines(&report(&desk, "exec guest.elf"));
    desk.write("covered.c", SOURCE);
    let Some(_) = tool(&desk, "gcc --coverage covered.c -o covered") else { return };
    desk.spawn(&mut Command::new(desk.path("covered"))).finish().succeeds();
    let Some(listing) = tool(&desk, "gcov --stdout covered.c") else { return };
    let mut compared = 0;
    for (count, rest) in listing.lines().filter_map(|line| line.split_once(':')) {
        let number = rest.split(':').next().unwrap().trim().parse().unwrap();
        let theirs = count.trim().trim_end_matches('*').replace("#####", "0").parse::<u64>();
        // The line of a call has no instruction of its own once it is inlined.
        let is_callers = rest.contains("inlined(");
        if let (Ok(theirs), Some(&ours), false) = (theirs, ours.get(&number), is_callers) {
            assert_eq!(ours, theirs, "{rest}");
            compared += 1;
        }
    }
    assert!(compared >= 12, "{compared} lines of {listing}");
}

#[test]
fn qemu_runs_the_same_lines_of_optimised_code() {
    let Some(desk) = covered(&["-O2", "-DROUNDS=20"]) else { return };
    let ours = lines(&report(&desk, "exec guest.elf"));
    // Without chaining and at one instruction a block, the log holds every instruction that runs.
    let qemu =
        "qemu-system-sparc -M leon3_generic -nographic -kernel guest.elf -singlestep -d exec,nochain -D log";
    let Some(_) = tool(&desk, qemu) else { return };
    let log = desk.text("log");
    let addresses: BTreeSet<_> = log.lines().filter_map(|line| line.split('/').nth(1)).collect();
    let addresses = Vec::from_iter(addresses).join(" ");
    let Some(places) = tool(&desk, &format!("sparc64-linux-gnu-addr2line -e guest.elf {addresses}")) else {
        return;
    };
    let numbers = places.lines().filter_map(|place| place.split_once("covered.c:")?.1.split(' ').next());
    let theirs: BTreeSet<usize> = numbers.map(|number| number.parse().unwrap()).collect();
    assert!(theirs.len() > 10);
    assert_eq!(ours.iter().filter(|it| *it.1 > 0).map(|it| *it.0).collect::<BTreeSet<_>>(), theirs);
}

#[test]
fn engine_and_placement_change_nothing_and_genhtml_reads_it() {
    let Some(desk) = covered(&["-O2", "-DROUNDS=30000"]) else { return };
    let interpreted = report(&desk, "exec guest.elf --interpret");
    assert_eq!(report(&desk, "exec guest.elf"), interpreted);
    desk.write("bench.toml", format!("{OBC}at = \"board\"\n"));
    assert_eq!(report(&desk, "run bench.toml --for 1s --spawn"), interpreted);
    let Some(said) = tool(&desk, "genhtml --branch-coverage c.info -o html") else { return };
    assert!(said.contains("branches") && !said.contains("no data found"), "{said}");
}

#[test]
fn boards_resets_and_scripts_add_up() {
    let Some(desk) = covered(&["-O0"]) else { return };
    let reset = "[[timeline]]\nat = \"50ms\"\ncall = \"obc.reset\"\n";
    desk.write("bench.toml", format!("{OBC}{}at = \"board\"\n{reset}", OBC.replace("obc", "spare")));
    ["a.rhai", "b.rhai"].iter().for_each(|script| desk.write(script, "wait(\"100ms\"); expect(true);"));
    assert_eq!(lines(&report(&desk, "run bench.toml --for 100ms --spawn"))[&line("trap")], 3);
    assert_eq!(lines(&report(&desk, "test ."))[&line("trap")], 6);
}

#[test]
fn a_rebuilt_program_starts_afresh_and_another_is_kept_apart() {
    let (Some(desk), Some(other)) = (covered(&["-O0"]), covered(&["-O1"])) else { return };
    let traps_after = |program: &str| {
        desk.run(&format!("exec {program} --set coverage=c.info")).succeeds();
        let text = desk.text("c.info");
        let own = text.split("end_of_record").filter(|record| record.contains("/covered.c\n"));
        own.map(|record| lines(record)[&line("trap")]).collect::<Vec<_>>()
    };
    assert_eq!([traps_after("guest.elf"), traps_after("guest.elf")], [[1], [2]]);
    desk.write("other.elf", other.read("guest.elf"));
    assert_eq!(traps_after("other.elf"), [2, 1]);
    desk.write("guest.elf", other.read("guest.elf"));
    assert_eq!(traps_after("guest.elf"), [1, 1]);
}

#[test]
fn a_run_that_fails_or_is_interrupted_keeps_its_coverage() {
    let Some(desk) = covered(&["-O0"]) else { return };
    let failing = "[[timeline]]\nat = \"50ms\"\ncall = \"other.read_memory\"\nargument = \"nowhere\"\n";
    desk.write("bench.toml", format!("{OBC}at = \"board\"\n{}{failing}", OBC.replace("obc", "other")));
    for placement in ["--local", "--spawn"] {
        desk.run(&format!("run bench.toml --for 1s {placement} --coverage c.info")).fails(1, "nowhere");
        assert_eq!(lines(&desk.text("c.info"))[&line("trap")], 2, "{placement}");
    }
    desk.write("bench.toml", OBC);
    let mut run =
        desk.start("run bench.toml --speed 1 --set models.obc.devices.uart.to=terminal --coverage c.info");
    run.word_after("has exited with code");
    run.signal("INT");
    run.finish();
    assert_eq!(lines(&desk.text("c.info"))[&line("trap")], 1);
}

#[test]
fn the_demo_records_the_same_with_coverage() {
    let desk = Desk::new();
    desk.run("demo obsw --for 2s --out plain").succeeds();
    assert!(report(&desk, "demo obsw --for 2s --out counted").contains("FNDA:1,main\n"));
    desk.assert_same_run("plain", "counted");
}

#[test]
fn a_replay_has_the_coverage_of_its_run_whether_or_not_that_counted() {
    let desk = Desk::new();
    desk.run("demo obsw --local --for 50ms --store early").succeeds();
    let run = "demo obsw --local --for 100ms --restore early";
    desk.run(&format!("{run} --out plain")).succeeds();
    desk.run(&format!("{run} --out counted --coverage first.info")).succeeds();
    desk.run("demo obsw --local --replay plain --coverage again.info").succeeds();
    assert!(desk.text("first.info").contains("DA:") && desk.text("first.info") == desk.text("again.info"));
    desk.run("demo obsw --local --replay counted").succeeds();
}

#[test]
fn a_refused_command_leaves_the_earlier_report() {
    let Some(desk) = covered(&[]) else { return };
    desk.write("bench.toml", "[models.obc]\nkind = \"leon3\"\nprogram = \"gest.elf\"\n");
    desk.write("nothing.rhai", "");
    desk.run("exec guest.elf --coverage c.info").succeeds();
    let earlier = desk.text("c.info");
    for command in ["exec gest.elf", "run bench.toml", "test nothing.rhai"] {
        assert_eq!(desk.run(&format!("{command} --coverage c.info")).status, Some(2), "{command}");
        assert!(earlier.contains("DA:") && desk.text("c.info") == earlier, "{command}");
    }
}

#[test]
fn what_cannot_be_covered_is_refused() {
    let Some(desk) = desk_doing("") else { return };
    desk.run("exec guest.elf --coverage c.info").fails(2, "no line information; compile it with -g");
    desk.run("exec guest.elf --coverage guest.elf").fails(2, "would overwrite");
    desk.run("demo camera --coverage c.info").fails(2, "needs a model of the kind leon3");
    let Some(desk) = covered(&[]) else { return };
    desk.run("exec guest.elf --set coverage=guest.elf").fails(2, "is not lcov");
    desk.run("exec guest.elf").succeeds();
}
