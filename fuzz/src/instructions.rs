//! SPARC instructions, on which the interpreter and the translator must agree. The first byte picks the
//! registers and the data, and the second the interrupt that is offered half-way.

use flatsat_sparc::Engine;

use crate::Seeds;
use crate::assemble::{CODE, branch, write};
use crate::engines::{Witness, random_processor, run_to, visible};

const MOST_WORDS: usize = 32;
const SEED_BYTES: usize = 48;

pub fn run(input: &[u8]) {
    let Some((&[seed, level], code)) = input.split_first_chunk() else { return };
    let mut code: Vec<_> =
        code.as_chunks().0.iter().take(MOST_WORDS).map(|&word| u32::from_be_bytes(word)).collect();
    // Only code that runs again is translated.
    code.push(branch(2, 24, -(code.len() as i32)));
    let [interpreted, translated] = [Engine::Interpreter, Engine::EagerTranslator].map(|engine| {
        let mut cpu = random_processor(seed.into(), engine);
        write(&mut cpu, CODE, &code);
        [300, 600].map(|until| {
            let mut devices = Witness::default();
            let stop = run_to(&mut cpu, &mut devices, until);
            cpu.state.offer_interrupt(level % 16);
            (stop, visible(&cpu), devices.log)
        })
    });
    assert_eq!(interpreted, translated);
}

pub fn seeds() -> Seeds {
    let seed = |seed: u8| {
        let cpu = random_processor(seed.into(), Engine::Interpreter);
        [&[seed, seed][..], cpu.memory.read(CODE, SEED_BYTES).unwrap()].concat()
    };
    (0..100).map(seed).collect()
}
