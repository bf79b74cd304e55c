//! Breakpoints, watchpoints and steps: where they stop, and that they change nothing.

use flatsat_sparc::{Cpu, DebugError, Engine, Hit, Motion, NoDevices, Stop, WatchKind, Watchpoint};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::assemble::*;
use crate::engines::{Witness, random_processor, run_to, visible};

const ENGINES: [Engine; 3] = [Engine::Interpreter, Engine::EagerTranslator, Engine::Translator];
const KINDS: [WatchKind; 3] = [WatchKind::Write, WatchKind::Read, WatchKind::Access];

/// Runs to the next hit, or else to cycle `until`.
fn next_hit(cpu: &mut Cpu, devices: &mut Witness, until: u64) -> Option<Hit> {
    loop {
        let stop = cpu.run(until, devices);
        if std::mem::take(&mut devices.acknowledged) {
            cpu.state.offer_interrupt(0);
        }
        let hit = cpu.take_hit();
        if hit.is_some() || !matches!(stop, Stop::Device | Stop::Watched { .. } | Stop::Debugger) {
            return hit;
        }
    }
}

fn go(cpu: &mut Cpu, motion: Motion) -> Option<Hit> {
    cpu.resume(motion);
    next_hit(cpu, &mut Witness::default(), cpu.state.cycles + 5000)
}

/// Adds or removes a breakpoint or a watchpoint.
fn meddle(cpu: &mut Cpu, random: &mut Random, watchpoints: &mut Vec<Watchpoint>) {
    let address = CODE + 4 * random.random_range(0..53);
    match random.random_range(0..8) {
        0 => cpu.add_breakpoint(address).unwrap(),
        1 => cpu.add_breakpoint(TABLE + 4 * random.random_range(0..128)).unwrap(),
        2 if watchpoints.len() < 3 => {
            let (address, bytes) = (DATA + random.random_range(0..128), random.random_range(1..40));
            watchpoints.push(Watchpoint { address, bytes, kind: *KINDS.choose(random).unwrap() });
            cpu.add_watchpoint(watchpoints[watchpoints.len() - 1]).unwrap();
        }
        3 | 4 => watchpoints.pop().into_iter().for_each(|last| assert!(cpu.remove_watchpoint(last))),
        _ => _ = cpu.remove_breakpoint(cpu.state.pc),
    }
}

#[test]
fn any_mix_of_stops_ends_as_a_free_run_does_and_is_the_same_on_every_engine() {
    let (mut kinds, mut translated, mut all) = ([0; 3], 0, 0);
    for seed in 0..80 {
        let [interpreted, others @ ..] = ENGINES.map(|engine| {
            let (random, mut hits, mut watchpoints) = (&mut Random::seed_from_u64(!seed), vec![], vec![]);
            let [mut free, mut cpu] = [Engine::Interpreter, engine].map(|it| random_processor(seed, it));
            let (mut expected, mut devices, mut until) = (Witness::default(), Witness::default(), 0);
            for _ in 0..8 {
                until += random.random_range(1..3000);
                meddle(&mut cpu, random, &mut watchpoints);
                while let Some(hit) = next_hit(&mut cpu, &mut devices, until) {
                    hits.push((hit, cpu.state.pc, cpu.state.cycles));
                    meddle(&mut cpu, random, &mut watchpoints);
                    let motions = [Motion::Run, Motion::Run, Motion::Step];
                    cpu.resume(*motions.choose(random).unwrap());
                    if hits.len() % 16 == 0 {
                        cpu.stop_debugging();
                        watchpoints.clear();
                    }
                }
                run_to(&mut free, &mut expected, until);
                assert_eq!((visible(&cpu), &devices.log), (visible(&free), &expected.log), "seed {seed}");
                let level = random.random_range(0..16);
                [&mut free, &mut cpu].into_iter().for_each(|cpu| cpu.state.offer_interrupt(level));
            }
            if engine == Engine::EagerTranslator {
                (translated, all) = (translated + cpu.translated_cycles(), all + cpu.state.cycles);
            }
            hits
        });
        others.iter().for_each(|hits| assert_eq!(hits, &interpreted, "seed {seed}"));
        for (hit, ..) in interpreted {
            kinds[usize::from(hit != Hit::Step) + usize::from(matches!(hit, Hit::Watchpoint { .. }))] += 1;
        }
    }
    assert!(kinds.iter().all(|&count| count > 100), "steps, breakpoints and watchpoints: {kinds:?}");
    assert!(!cfg!(target_arch = "x86_64") || translated > all / 4, "{translated} of {all} were translated");
}

/// Loops for ever, hot from the start. Interrupts count in `%g5`.
fn looping(engine: Engine) -> Cpu {
    let code = [
        instruction(ARITHMETIC, ADD, 1, 1, immediate(1)),
        instruction(MEMORY, STD, 2, 6, immediate(8)),
        branch(2, 16, 2), // bn,a
        NOP,
        instruction(MEMORY, LD, 4, 6, immediate(16)),
        branch(2, 8, -5),
        instruction(ARITHMETIC, ADD, 3, 3, immediate(1)),
    ];
    let count = instruction(ARITHMETIC, ADD, 5, 5, immediate(1));
    let back = [instruction(ARITHMETIC, JMPL, 0, 17, 0), instruction(ARITHMETIC, RETT, 0, 18, 0)];
    let mut cpu = processor(engine, &code, |_| [count, back[0], back[1], NOP]);
    // Eleven cycles each time round.
    cpu.run(11_000, &mut NoDevices);
    assert_eq!(cpu.state.pc, CODE);
    cpu
}

fn index_of_pc(cpu: &Cpu) -> u32 {
    (cpu.state.pc - CODE) / 4
}

#[test]
fn the_other_breakpoints_stay_when_the_first_of_three_is_removed() {
    for mut cpu in ENGINES.map(looping) {
        let code = cpu.memory.read(CODE, 28).unwrap().to_vec();
        // The last is in a delay slot, and the one before is annulled.
        [1, 4, 3, 6].into_iter().for_each(|index| cpu.add_breakpoint(CODE + 4 * index).unwrap());
        let mut stops = Vec::new();
        for count in 0..7 {
            assert_eq!(go(&mut cpu, Motion::Run), Some(Hit::Breakpoint));
            stops.push(index_of_pc(&cpu));
            assert_eq!(cpu.remove_breakpoint(CODE + 4), count == 0);
        }
        assert_eq!(stops, [1, 4, 6, 4, 6, 4, 6]);
        assert_eq!(cpu.memory.read(CODE, 28).unwrap(), code);
    }
}

#[test]
fn code_stays_translated_however_often_breakpoints_come_and_go() {
    let mut cpu = looping(Engine::EagerTranslator);
    for _ in 0..30 {
        cpu.add_breakpoint(CODE + 16).unwrap();
        assert_eq!(go(&mut cpu, Motion::Run), Some(Hit::Breakpoint));
        cpu.remove_breakpoint(CODE + 16);
        cpu.add_breakpoint(CODE + 12).unwrap();
        cpu.add_watchpoint(Watchpoint { address: DATA + 20, bytes: 1, kind: WatchKind::Access }).unwrap();
        let before = cpu.translated_cycles();
        assert_eq!(go(&mut cpu, Motion::Run), None);
        assert!(!cfg!(target_arch = "x86_64") || cpu.translated_cycles() - before > 4500);
    }
}

#[test]
fn watchpoints_see_exactly_their_bytes() {
    let mut cpus = ENGINES.map(looping);
    for (offset, bytes, kind) in (4..22).flat_map(|at| KINDS.map(|kind| (at, 1 + at % 3, kind))) {
        let watchpoint = Watchpoint { address: DATA + offset, bytes, kind };
        let touch = |range: std::ops::Range<u32>, after: u32| {
            let first = (offset..offset + bytes).find(|byte| range.contains(byte))?;
            Some((Hit::Watchpoint { watchpoint, address: DATA + first }, after))
        };
        let (store, load) = (touch(8..16, 2), touch(16..20, 5));
        let expected =
            store.filter(|_| kind != WatchKind::Read).or(load.filter(|_| kind != WatchKind::Write));
        for cpu in &mut cpus {
            cpu.state.jump(CODE);
            cpu.add_watchpoint(watchpoint).unwrap();
            assert_eq!(go(cpu, Motion::Run).map(|hit| (hit, index_of_pc(cpu))), expected, "{watchpoint:?}");
            assert!(cpu.remove_watchpoint(watchpoint));
        }
    }
}

#[test]
fn steps_take_one_instruction_each_and_pass_through_interrupts() {
    for mut cpu in ENGINES.map(looping) {
        for (count, index) in (1..).zip([1, 2, 4, 5, 6, 0]) {
            cpu.state.offer_interrupt(3);
            assert_eq!(go(&mut cpu, Motion::Step), Some(Hit::Step));
            assert_eq!((index_of_pc(&cpu), cpu.state.register(5)), (index, count));
        }
    }
}

#[test]
fn coming_back_from_an_interrupt_does_not_hit_the_same_breakpoint_twice() {
    for mut cpu in ENGINES.map(looping) {
        cpu.add_breakpoint(CODE + 4).unwrap();
        for round in 1001..1005 {
            assert_eq!((go(&mut cpu, Motion::Run), cpu.state.register(1)), (Some(Hit::Breakpoint), round));
            cpu.state.offer_interrupt(3);
        }
        assert_eq!(cpu.state.register(5), 3);
    }
}

#[test]
fn impossible_breakpoints_and_watchpoints_are_refused() {
    let mut cpu = looping(Engine::Interpreter);
    let mut watch = |address, bytes| cpu.add_watchpoint(Watchpoint { address, bytes, kind: WatchKind::Read });
    assert_eq!([watch(0, 0), watch(!0, 2)], [Err(DebugError::Misplaced), Err(DebugError::Misplaced)]);
    assert_eq!((0..40).filter(|_| watch(!0, 1).is_ok()).count(), 32);
    assert_eq!(cpu.add_breakpoint(CODE + 2), Err(DebugError::NoInstruction(CODE + 2)));
    assert_eq!((0..5000).filter(|index| cpu.add_breakpoint(4 * index).is_ok()).count(), 4096);
}
