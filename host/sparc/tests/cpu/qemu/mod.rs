//! Random instruction sequences leave the same registers, memory and traps as in `qemu-system-sparc`.
//!
//! `FLATSAT_QEMU_BATCHES` sets how many batches run.

mod cases;
mod harness;
mod quirks;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::process::{Command, Stdio};

use flatsat_sparc::{Cpu, Engine, NoDevices, Stop, trap};

use self::cases::{FAMILIES, Generator};
use self::harness::{CASE_WORDS, CASES, MARK, RECORDS, Record, START, TABLES, at};
use crate::assemble::*;

const CASES_IN_A_BATCH: usize = 1200;
/// Each case runs from this many states, so that most of its runs are translated.
const ROUNDS: usize = 12;
const RAM_MIB: usize = 16;
const RAM_BYTES: usize = RAM_MIB << 20;
/// Far more than a batch takes.
const MAX_CYCLES: u64 = 1 << 28;
const FINISHED: Stop = Stop::Halted { trap: trap::SOFTWARE };

struct Batch {
    cases: Vec<[u32; CASE_WORDS]>,
    records: Vec<Record>,
    ram: Vec<u8>,
}

impl Batch {
    fn new(seed: u64) -> Self {
        let (mut generator, mut cases, mut records) = (Generator::new(seed), Vec::new(), Vec::new());
        for &family in FAMILIES.iter().cycle().take(CASES_IN_A_BATCH) {
            let address = CASES + size_of_val(cases.as_slice()) as u32;
            cases.push(generator.case(family));
            records.extend((0..ROUNDS).map(|_| generator.record(family, address)));
        }
        let mut ram = bytes(&harness::program());
        for (address, words) in [(CASES, cases.as_flattened()), (RECORDS, records.as_flattened())] {
            ram.resize((address - TABLES) as usize, 0);
            ram.extend(bytes(words));
        }
        ram.resize(RAM_BYTES, 0);
        Self { cases, records, ram }
    }

    fn results(&self, ram: &[u8]) -> Vec<Record> {
        let words = ram[(RECORDS - TABLES) as usize..].as_chunks::<4>().0;
        let records = words.as_chunks::<{ at::END }>().0.iter().take(self.records.len());
        records.map(|record| record.map(u32::from_be_bytes)).collect()
    }

    /// QEMU's RAM is a file, which holds the results when it has exited. Rounds with an excuse run
    /// an empty case, since QEMU may not survive theirs.
    fn on_qemu(&self, traces: &[Trace]) -> Vec<Record> {
        let (mut ram, empty_case) = (self.ram.clone(), RECORDS - 4);
        for (round, _) in traces.iter().enumerate().filter(|(_, trace)| trace.excuse.is_some()) {
            let case = (RECORDS - TABLES) as usize + size_of::<Record>() * round + 4 * at::CASE;
            ram[case..][..4].copy_from_slice(&empty_case.to_be_bytes());
        }
        let folder = tempfile::tempdir().unwrap();
        let file = |name| folder.path().join(name);
        fs::write(file("ram"), &ram).unwrap();
        fs::write(file("rom"), bytes(&harness::rom())).unwrap();
        let status = Command::new("timeout")
            .args("60 qemu-system-sparc -M leon3_generic,memory-backend=ram -bios rom".split(' '))
            .args("-display none -serial none -monitor none -object".split(' '))
            .arg(format!("memory-backend-file,id=ram,mem-path=ram,share=on,size={RAM_MIB}M"))
            .current_dir(&folder)
            .stdin(Stdio::null())
            .stderr(File::create(file("errors")).unwrap())
            .status()
            .unwrap();
        assert!(status.success(), "QEMU: {status}\n{}", fs::read_to_string(file("errors")).unwrap());
        self.results(&fs::read(file("ram")).unwrap())
    }

    fn on_ours(&self, engine: Engine, run: impl FnOnce(&mut Cpu)) -> Vec<Record> {
        let mut cpu = Cpu::new(engine).unwrap();
        cpu.memory.map(TABLES, RAM_BYTES as u64, true).unwrap();
        cpu.memory.write(TABLES, &self.ram).unwrap();
        cpu.memory.watch(MARK, 4).unwrap();
        cpu.state.jump(START);
        run(&mut cpu);
        assert_eq!(cpu.run(MAX_CYCLES, &mut NoDevices), FINISHED, "at {:08x}", cpu.state.pc);
        self.results(cpu.memory.read(TABLES, RAM_BYTES).unwrap())
    }

    fn difference(&self, round: usize, found: &Record, expected: &Record) -> String {
        let (case, before) = (&self.cases[round / ROUNDS], &self.records[round]);
        let mut text = format!("round {round} of {case:08x?}\nfrom {:08x?}\n", &before[..at::WINDOWS]);
        for word in (0..at::END).filter(|&word| found[word] != expected[word]) {
            text += &format!("word {word} is {:08x}, not {:08x}\n", found[word], expected[word]);
        }
        text
    }
}

/// What the cases' own instructions did in one round.
#[derive(Default)]
struct Trace {
    words: Vec<u32>,
    /// Each FPop's `opf` with the rounding mode.
    fpops: Vec<(u32, u32)>,
    excuse: Option<&'static str>,
}

/// Steps through every case, looking at each instruction before it runs.
fn trace(cpu: &mut Cpu) -> Vec<Trace> {
    let mut traces = Vec::new();
    while matches!(cpu.run(MAX_CYCLES, &mut NoDevices), Stop::Watched { .. }) {
        let mut trace = Trace::default();
        while cpu.run(cpu.state.cycles + 1, &mut NoDevices) == Stop::Deadline && cpu.state.cycles < MAX_CYCLES
        {
            let word = u32::from_be_bytes(cpu.memory.read(cpu.state.pc, 4).unwrap().try_into().unwrap());
            if cpu.state.pc >= CASES && word != 0 {
                trace.excuse = trace.excuse.or_else(|| quirks::excuse(cpu, &trace.words, word));
                trace.words.push(word);
                if word & 0xC1F0_0000 == fpop(0, 0, 0, 0) {
                    trace.fpops.push((word >> 5 & 511, cpu.state.fsr() >> 30));
                }
            }
        }
        traces.push(trace);
    }
    traces
}

/// Runs every case, and requires translated code to take part in most.
fn run_translated(cpu: &mut Cpu) {
    let (mut rounds, mut translated) = (0, 0);
    while matches!(cpu.run(MAX_CYCLES, &mut NoDevices), Stop::Watched { .. }) {
        let before = cpu.translated_cycles();
        cpu.run(MAX_CYCLES, &mut NoDevices);
        rounds += 1;
        translated += u32::from(cpu.translated_cycles() > before);
    }
    assert!(!cfg!(target_arch = "x86_64") || translated > rounds / 2);
}

/// What has been compared with QEMU.
#[derive(Default)]
struct Tally {
    rounds: u64,
    instructions: u64,
    fpops: BTreeSet<(u32, u32)>,
    traps: BTreeSet<u8>,
    excused: BTreeMap<&'static str, u64>,
}

impl Tally {
    fn compare(&mut self, seed: u64) {
        let (batch, mut traces) = (Batch::new(seed), Vec::new());
        let interpreted = batch.on_ours(Engine::Interpreter, |cpu| traces = trace(cpu));
        let translated = batch.on_ours(Engine::EagerTranslator, run_translated);
        let (emulated, mut faults) = (batch.on_qemu(&traces), Vec::new());
        assert_eq!(traces.len(), batch.records.len());
        for (round, trace) in traces.into_iter().enumerate() {
            let mut compare = |who: &str, found: &Record, expected: &Record| {
                if found != expected {
                    faults.push(format!("{who}, in {}", batch.difference(round, found, expected)));
                }
            };
            compare("The translator differs from the interpreter", &translated[round], &interpreted[round]);
            if let Some(excuse) = trace.excuse {
                *self.excused.entry(excuse).or_default() += 1;
                continue;
            }
            let [ours, theirs] = [interpreted[round], emulated[round]].map(quirks::mask);
            compare("The interpreter differs from QEMU", &ours, &theirs);
            self.rounds += 1;
            self.instructions += trace.words.len() as u64;
            self.fpops.extend(trace.fpops);
            self.traps.extend(theirs[at::LOG..].iter().step_by(4).map(|tbr| (tbr >> 4) as u8));
        }
        assert!(faults.is_empty(), "{} faults in batch {seed}. The first:\n{}", faults.len(), faults[0]);
    }
}

#[test]
fn both_engines_agree_with_qemu() {
    if Command::new("qemu-system-sparc")
        .arg("--version")
        .output()
        .is_err_and(|e| e.kind() == ErrorKind::NotFound)
    {
        return eprintln!("skipped: qemu-system-sparc is not on PATH");
    }
    let batches = std::env::var("FLATSAT_QEMU_BATCHES").map_or(2, |count| count.parse().unwrap());
    let mut tally = Tally::default();
    (0..batches).for_each(|seed| tally.compare(seed));

    let Tally { rounds, instructions, fpops, traps, excused } = tally;
    println!("{rounds} rounds of {instructions} instructions agree. Rounds not compared: {excused:#?}");
    assert!(excused.values().sum::<u64>() < rounds / 3);
    for opf in FPOPS {
        assert!((0..4).all(|rounding| fpops.contains(&(opf, rounding))), "FPop {opf:#x} is not covered");
    }
    for trap in
        (trap::ILLEGAL..=trap::FP_EXCEPTION).chain([trap::TAG_OVERFLOW, trap::DIVISION_BY_ZERO, 0x80, 0xFF])
    {
        assert!(traps.contains(&trap), "trap {trap:#x} is not covered");
    }
}
