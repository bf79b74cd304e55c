//! Random programs give the same state, at the same cycles, however they are run and sliced.

use flatsat_sparc::{Cpu, Devices, Engine, State, Stop, WINDOWS};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::assemble::*;

const LENGTH: i32 = 48;

fn number(random: &mut Random) -> u32 {
    let corners = [
        0,
        1,
        2,
        !0,
        1 << 31,
        !0 >> 1,
        0x3F80_0000,
        0x3FF0_0000,
        0x0080_0000,
        0x0010_0000,
        0x7F80_0000,
        0x7FF0_0000,
        0x41E0_0000,
    ];
    match random.random_range(0..3) {
        0 => *corners.choose(random).unwrap(),
        1 => random.random::<u32>() & 0x81FF_FFFF | 0x3E00_0000,
        _ => random.random(),
    }
}

fn random_instruction(random: &mut Random, index: i32, floats: bool) -> u32 {
    let mut register = || *[0, 1, 2, 3, 8, 9, 10, 16, 20, 24, 25].choose(random).unwrap();
    let (rd, rs1, rs2) = (register(), register(), register());
    let mut pick = |choices: &[u32]| *choices.choose(random).unwrap();
    let (access, float_access) =
        (pick(&[0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 13, 15]), pick(&[0x20, 0x23, 0x24, 0x27, 0x25]));
    let (system, opf) = (
        pick(&[0x28, 0x29, 0x2A, 0x2B, 0x30, 0x32, 0x3A, 0x3B, 0x3C, 0x3C, 0x3D, 0x3D]),
        pick(&[&FPOPS[..], &[FADDQ]].concat()),
    );
    let operand = if random.random() { rs2 } else { immediate(number(random) as i32) };
    let (target, offset) = (random.random_range(0..LENGTH), immediate(random.random_range(0..16) * 8));
    let [f1, f2, f3] = [(); 3].map(|()| random.random_range(0..8));
    match random.random_range(0..if floats { 160 } else { 100 }) {
        0..50 => instruction(ARITHMETIC, random.random_range(0..0x28), rd, rs1, operand),
        50..62 => branch(2, random.random_range(0..32), random.random_range(1..5)),
        62..64 => branch(2, random.random_range(0..32), target - index),
        64..80 => instruction(MEMORY, access, rd, 6, offset),
        80..88 => instruction(
            ARITHMETIC,
            system,
            if system == 0x30 { 0 } else { rd },
            if system == 0x28 { 0 } else { rs1 },
            operand,
        ),
        88..91 => rd << 25 | NOP | number(random) >> 10,
        91 => 1 << 30 | random.random_range(1..5),
        92 => instruction(ARITHMETIC, 0x38, rd, 7, immediate(4 * (index + random.random_range(1..5)))),
        // Anywhere: devices, nothing, and unaligned.
        93 => instruction(MEMORY, access, rd, rs1, operand),
        94 => instruction(MEMORY, access, rd, 6, immediate(random.random_range(0..64))),
        // The program rewrites the low byte of one of its instructions.
        95 if random.random_ratio(1, 3) => instruction(MEMORY, 5, rd, 7, immediate(4 * target + 3)),
        96 => instruction(ARITHMETIC, 0x31, 0, 0, immediate((PSR | random.random::<u32>() & 0xF07) as i32)),
        97 => instruction(MEMORY, 0x3C, rd, 6, 0xA << 5 | rs2),
        95..100 => NOP,
        100..140 => fpop(opf, f1, f2, f3),
        140..153 => instruction(MEMORY, float_access, f1, 6, offset),
        153 if random.random_ratio(1, 4) => instruction(MEMORY, 0x21, 0, 6, offset),
        _ => branch(6, random.random_range(0..32), random.random_range(1..5)),
    }
}

/// Interrupts return to their instruction, and other traps skip it, after emptying the FPU's queue.
fn handler(trap: u32) -> [u32; 4] {
    let (first, second) = if (0x11..0x20).contains(&trap) { (17, 0) } else { (18, 4) };
    let drain = if trap == 8 { instruction(MEMORY, 0x26, 0, 6, immediate(0)) } else { NOP };
    [
        drain,
        instruction(ARITHMETIC, 0x38, 0, first, 0),
        instruction(ARITHMETIC, 0x39, 0, 18, immediate(second)),
        NOP,
    ]
}

pub fn random_processor(seed: u64, engine: Engine) -> Cpu {
    let random = &mut Random::seed_from_u64(seed);
    let mut code: Vec<_> =
        (0..LENGTH).map(|index| random_instruction(random, index, seed.is_multiple_of(2))).collect();
    code.extend([NOP; 4]);
    code.push(branch(2, 24, -LENGTH - 4));
    let mut cpu = processor(engine, &code, handler);
    write(&mut cpu, DATA, &[(); 32].map(|()| number(random)));
    (1..6).chain(8..32).for_each(|register| cpu.state.set_register(register, number(random)));
    (0..8).for_each(|register| cpu.state.set_float(register, number(random)));
    cpu.state.set_fsr(if random.random_ratio(1, 4) { random.random() } else { 0 });
    cpu.memory.watch(DATA + 0x100, 4).unwrap();
    cpu
}

/// Everything in the upper half of the address space, with a log of what it was asked.
#[derive(Default)]
pub struct Witness {
    pub log: Vec<[u64; 3]>,
    pub acknowledged: bool,
}

impl Devices for Witness {
    fn read(&mut self, cycle: u64, address: u32, bytes: u32) -> Option<u32> {
        self.write(cycle, address, bytes, 0).map(|()| cycle as u32)
    }

    fn write(&mut self, cycle: u64, address: u32, _: u32, value: u32) -> Option<()> {
        self.log.push([cycle, address.into(), value.into()]);
        (address >> 31 != 0).then_some(())
    }

    fn acknowledge(&mut self, cycle: u64, level: u8) {
        self.log.push([cycle, 0, level.into()]);
        self.acknowledged = true;
    }
}

pub fn run_to(cpu: &mut Cpu, devices: &mut Witness, until: u64) -> Stop {
    loop {
        let stop = cpu.run(until, devices);
        if std::mem::take(&mut devices.acknowledged) {
            cpu.state.offer_interrupt(0);
        }
        if !matches!(stop, Stop::Device | Stop::Watched { .. }) {
            return stop;
        }
    }
}

pub fn visible(Cpu { state, memory, .. }: &Cpu) -> impl PartialEq + std::fmt::Debug + use<> {
    let windows: Vec<_> =
        (0..WINDOWS).flat_map(|window| (0..24).map(move |n| state.register_in(window, n))).collect();
    let control = [state.pc, state.npc, state.psr(), state.fsr(), state.y(), state.wim(), state.tbr()];
    let floats: Vec<_> = (0..32).map(|register| state.float(register)).collect();
    (
        state.cycles,
        control,
        windows,
        floats,
        [CODE, DATA].map(|start| memory.read(start, 256).unwrap().to_vec()),
    )
}

/// Few addresses, each changed again and again, on lines of every kind. Translated code skips the checks
/// that it has made already, and runs instructions again after one that fails; both would show here.
fn processor_with_crowded_accesses(seed: u64, engine: Engine) -> Cpu {
    const ROM: u32 = DATA + 0x2100;
    let random = &mut Random::seed_from_u64(seed);
    // Plain RAM, and the last word before a watched line, before ROM and before nothing.
    let bases = [DATA, DATA + 0xFC, ROM - 4, ROM + 0xFC];
    let mut code = Vec::new();
    while code.len() < LENGTH as usize {
        let (base, mut offset) = (*bases.choose(random).unwrap(), 0);
        // Through a constant, or through a register that the translator knows nothing of.
        let pointer = if random.random() { 6 } else { 5 };
        if pointer == 5 {
            code.push(5 << 25 | NOP | base >> 10);
            offset = base as i32 & 0x3FF;
        }
        for _ in 0..random.random_range(1..5) {
            let at = immediate(offset + [0, 0, 0, 0, 1, 2, 4, 4].choose(random).unwrap());
            let [load, store] = [[0, 1, 2, 3], [4, 5, 6, 7]].map(|sizes| *sizes.choose(random).unwrap());
            code.push(instruction(MEMORY, load, 2, pointer, at));
            code.push(instruction(ARITHMETIC, ADD, 2, 2, immediate(1)));
            if random.random() {
                code.push(instruction(MEMORY, store, 2, pointer, at));
            }
            code.push(instruction(ARITHMETIC, ADD, 1, 1, 2));
        }
    }
    code.push(branch(2, 24, -(code.len() as i32)));
    let mut cpu = processor(engine, &code, handler);
    cpu.memory.map(ROM - 0x100, 0x100, true).unwrap();
    cpu.memory.map(ROM, 0x100, false).unwrap();
    cpu.memory.watch(DATA + 0x100, 4).unwrap();
    cpu.state.set_register(6, *bases.choose(random).unwrap());
    cpu
}

/// Gives the cycles that were translated, and all.
fn compare_engines(new: impl Fn(u64, Engine) -> Cpu) -> (u64, u64) {
    let programs = std::env::var("FLATSAT_RANDOM_PROGRAMS").map_or(300, |count| count.parse().unwrap());
    let (mut translated, mut all) = (0, 0);
    for seed in 0..programs {
        let random = &mut Random::seed_from_u64(!seed);
        let engines = [Engine::Interpreter, Engine::EagerTranslator, Engine::Translator];
        let mut runs = engines.map(|engine| (new(seed, engine), Witness::default()));
        let mut until = 0;
        for _ in 0..12 {
            until += random.random_range(1..4000);
            let (level, early) = (random.random_range(0..16), until - random.random_range(0..2));
            let [reference, others @ ..] = runs.each_mut().map(|(cpu, devices)| {
                // Only some stop on the way.
                if cpu.translated_cycles() % 2 == 1 {
                    run_to(cpu, devices, early);
                }
                let stop = run_to(cpu, devices, until);
                cpu.state.offer_interrupt(level);
                (stop, visible(cpu), std::mem::take(&mut devices.log))
            });
            others.iter().for_each(|other| assert_eq!(other, &reference, "seed {seed}"));
        }
        translated += runs[1].0.translated_cycles();
        all += runs[1].0.state.cycles;
    }
    (translated, all)
}

#[test]
fn the_translator_and_the_interpreter_agree() {
    let (translated, all) = compare_engines(random_processor);
    assert!(
        !cfg!(target_arch = "x86_64") || translated > all / 3,
        "only {translated} of {all} cycles were translated"
    );
}

#[test]
fn they_agree_on_crowded_accesses() {
    let (translated, all) = compare_engines(processor_with_crowded_accesses);
    assert!(!cfg!(target_arch = "x86_64") || translated > all / 10, "{translated} of {all} were translated");
}

#[test]
fn a_program_that_moves_to_a_new_processor_at_every_stop_notices_nothing() {
    for seed in 0..150 {
        let random = &mut Random::seed_from_u64(!seed);
        let new = || {
            let mut cpu = random_processor(seed, Engine::Interpreter);
            cpu.memory.keep_as_origin();
            cpu
        };
        let (mut unbroken, mut moved, mut until) = (new(), new(), 0);
        for _ in 0..12 {
            until += random.random_range(1..400);
            let level = random.random_range(0..16);
            let [expected, outcome] = [&mut unbroken, &mut moved].map(|cpu| {
                let mut devices = Witness::default();
                cpu.state.offer_interrupt(level);
                (run_to(cpu, &mut devices, until), visible(cpu), devices.log)
            });
            assert_eq!(outcome, expected, "seed {seed}");
            let (state, (numbers, pages)) = (moved.state.to_stored(), moved.memory.changes());
            moved = new();
            moved.state = State::from_stored(&state).unwrap();
            moved.memory.set_changes(&numbers, &pages).unwrap();
        }
    }
}

#[test]
fn random_words_cannot_harm_the_host() {
    for seed in 0..200 {
        let random = &mut Random::seed_from_u64(seed);
        let mut code: Vec<u32> = (0..64).map(|_| random.random::<u32>() | 1 << 31).collect();
        code.push(branch(2, 24, -64));
        let [interpreted, translated] = [Engine::Interpreter, Engine::EagerTranslator].map(|engine| {
            let mut cpu = processor(engine, &code, handler);
            // The very end of the address space is memory too.
            cpu.memory.map(0xFFFF_F000, 0x1000, true).unwrap();
            (run_to(&mut cpu, &mut Witness::default(), 5000), visible(&cpu))
        });
        assert_eq!(interpreted, translated, "seed {seed}");
    }
}
