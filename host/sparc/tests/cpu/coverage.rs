//! Random programs give the same counts on both engines, and the same state as without counting.

use flatsat_sparc::Engine;

use crate::assemble::{CODE, TABLE};
use crate::engines::{Witness, random_processor, run_to, visible};

#[test]
fn both_engines_count_the_same() {
    let (mut translated, mut taken) = (0, 0);
    for seed in 0..120 {
        // The program runs into and out of the second and third choice, and the far range is never reached.
        let code =
            [TABLE..CODE + 256, CODE + 40..CODE + 120, TABLE + 64..CODE + 80][seed as usize % 3].clone();
        let runs =
            [(Engine::Interpreter, false), (Engine::Interpreter, true), (Engine::EagerTranslator, true)];
        let [plain, interpreted, eager] = runs.map(|(engine, counts)| {
            let mut cpu = random_processor(seed, engine);
            if counts {
                cpu.count([0..64, code.clone()]);
            }
            for level in 1..8 {
                run_to(&mut cpu, &mut Witness::default(), 2000 * u64::from(level));
                cpu.state.offer_interrupt(level);
            }
            translated += cpu.translated_cycles();
            let counts = cpu.take_counts();
            let all = counts.iter().flat_map(|counts| (TABLE..CODE + 256).step_by(4).map(|at| counts.at(at)));
            (visible(&cpu), all.collect::<Vec<_>>())
        });
        assert_eq!(plain.0, interpreted.0, "seed {seed}");
        assert!(interpreted == eager, "seed {seed}");
        taken += eager.1.iter().map(|count| count.taken).sum::<u64>();
    }
    assert!(taken > 1000 && (!cfg!(target_arch = "x86_64") || translated > 100_000));
}
