//! Large frames are compared with the stack's limit.

use flatsat_sparc::{Engine, NoDevices, Stop};

use crate::assemble::*;

#[test]
fn a_large_frame_pauses_only_where_it_crosses_the_limit() {
    const SUB: u32 = 0x04;
    for engine in [Engine::Interpreter, Engine::EagerTranslator] {
        for (op3, operand) in [(SAVE, immediate(-1000)), (SAVE, 1), (ADD, 1), (SUB, immediate(1000))] {
            let code = [instruction(ARITHMETIC, op3, 14, 14, operand), branch(2, 8, -1), NOP];
            let mut cpu = processor(engine, &code, |_| [NOP; 4]);
            cpu.state.set_register(1, -1000i32 as u32);
            cpu.state.set_register(14, 1_000_000);
            cpu.memory.stack_limit = 900_000;
            assert_eq!(cpu.run(2000, &mut NoDevices), Stop::Watched { cycle: 300 });
            assert_eq!((cpu.state.register(14), cpu.state.cycles), (899_000, 301));
            assert_eq!(cpu.run(2000, &mut NoDevices), Stop::Deadline);
        }
    }
}
