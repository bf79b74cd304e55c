//! What no other emulator at hand gets right, and what needs a board.

use flatsat_sparc::{Cpu, Engine, MemoryError, NoDevices, Stop, trap};

use crate::assemble::*;

const STOP: u32 = 0x91D0_2000;

/// Runs until the first trap, and gives its type and the address of its instruction.
fn first_trap(code: &[u32], prepare: impl Fn(&mut Cpu)) -> (u8, u32, Cpu) {
    let mut cpu = processor(Engine::Interpreter, &[code, &[STOP]].concat(), |_| [STOP; 4]);
    prepare(&mut cpu);
    let stop = std::iter::repeat_with(|| cpu.run(1000, &mut NoDevices)).find(|&stop| stop != Stop::Device);
    assert_eq!(stop, Some(Stop::Halted { trap: trap::SOFTWARE }));
    ((cpu.state.tbr() >> 4) as u8, cpu.state.register(17), cpu)
}

#[test]
fn an_enabled_exception_traps_at_the_next_fpu_instruction_with_the_queue_filled() {
    let convert = fpop(0xD2, 2, 0, 0);
    let (trap, at, mut cpu) = first_trap(&[convert, NOP, fpop(0x01, 4, 0, 0)], |cpu| {
        let bits = 1e19f64.to_bits();
        cpu.state.set_float(0, (bits >> 32) as u32);
        cpu.state.set_float(1, bits as u32);
        cpu.state.set_fsr(1 << 27);
    });
    assert_eq!((trap, at, cpu.state.float(2)), (trap::FP_EXCEPTION, CODE + 8, 0));
    // Invalid is current but not accrued, the type is IEEE, and the queue is not empty.
    assert_eq!(cpu.state.fsr(), 1 << 27 | 1 << 14 | 1 << 13 | 16);

    let drain = |trap| {
        [if trap == 8 { instruction(MEMORY, 0x26, 0, 6, 0) } else { NOP }, fpop(0x01, 4, 0, 0), STOP, NOP]
    };
    let mut drained = processor(Engine::Interpreter, &[convert, fpop(0x01, 4, 0, 0)], drain);
    (0..2).for_each(|register| drained.state.set_float(register, cpu.state.float(register)));
    drained.state.set_fsr(1 << 27);
    assert_eq!(drained.run(1000, &mut NoDevices), Stop::Halted { trap: trap::SOFTWARE });
    assert_eq!(drained.memory.read(DATA, 8).unwrap(), [CODE, convert].map(u32::to_be_bytes).as_flattened());
    assert_eq!(drained.state.fsr(), 1 << 27);
    cpu.state.reset();
    assert_eq!((cpu.state.fsr(), cpu.state.pc), (0, 0));
}

#[test]
fn casa_in_user_mode_may_use_only_the_user_data_space() {
    let casa = |asi: u32| {
        first_trap(&[instruction(MEMORY, 0x3C, 1, 6, asi << 5)], |cpu| {
            cpu.state.set_psr(PSR & !0x80);
            cpu.state.set_register(1, 7);
        })
    };
    let (trap, _, cpu) = casa(0xA);
    assert_eq!(
        (trap, cpu.state.register(1), cpu.memory.read(DATA, 4).unwrap()),
        (trap::SOFTWARE, 0, &[0, 0, 0, 7][..])
    );
    assert_eq!(casa(0xB).0, trap::PRIVILEGED);
}

#[test]
fn wild_accesses_trap_in_the_guest() {
    let load = |offset| instruction(MEMORY, 0, 1, 0, immediate(offset));
    assert_eq!(first_trap(&[load(-4)], |_| {}).0, trap::DATA_ACCESS);
    assert_eq!(first_trap(&[load(-1)], |_| {}).0, trap::UNALIGNED);
    let jump = instruction(ARITHMETIC, 0x38, 0, 0, immediate(-4));
    assert!(matches!(first_trap(&[jump, NOP], |_| {}), (trap::INSTRUCTION_ACCESS, 0xFFFF_FFFC, _)));
    let store_to_rom =
        first_trap(&[load(0), instruction(MEMORY, 4, 1, 0, 0)], |cpu| cpu.memory.map(0, 256, false).unwrap());
    assert_eq!((store_to_rom.0, store_to_rom.1), (trap::DATA_ACCESS, CODE + 4));
}

#[test]
fn an_unaligned_address_ranks_above_a_data_error_and_a_waiting_exception() {
    let unaligned = |cpu: &mut Cpu| cpu.state.set_register(1, DATA + 2);
    for (op3, asi) in [(ALTERNATE + LD, 2), (ALTERNATE + ST, 0x40), (CASA, 0x40)] {
        assert_eq!(first_trap(&[instruction(MEMORY, op3, 2, 1, asi << 5)], unaligned).0, trap::UNALIGNED);
    }
    for op3 in [LDF, LDDF, LDFSR, STF, STDF, STFSR, STDFQ] {
        let code = |base| [fpop(FADDQ, 0, 0, 0), instruction(MEMORY, op3, 0, base, 0)];
        assert_eq!(first_trap(&code(1), unaligned).0, trap::UNALIGNED);
        assert_eq!(first_trap(&code(6), unaligned).0, trap::FP_EXCEPTION);
        let disabled = first_trap(&code(1)[1..], |cpu| {
            unaligned(cpu);
            cpu.state.set_psr(PSR & !0x1000);
        });
        assert_eq!(disabled.0, trap::FP_DISABLED);
    }
}

#[test]
fn traps_that_qemu_gets_wrong_change_no_register() {
    for (word, expected) in [
        (instruction(ARITHMETIC, TICC, 8, 1, 2), trap::SOFTWARE + 12),
        (instruction(ARITHMETIC, JMPL, 1, 7, immediate(2)), trap::UNALIGNED),
        (instruction(MEMORY, LDDF, 0, 6, immediate(4)), trap::UNALIGNED),
        (instruction(MEMORY, ALTERNATE + LD, 1, 6, 0xA << 5), trap::PRIVILEGED),
        (instruction(MEMORY, ALTERNATE + LDD, 1, 6, immediate(0)), trap::PRIVILEGED),
    ] {
        let (trap, at, cpu) = first_trap(&[word], |cpu| {
            cpu.state.set_psr(PSR & !0x80);
            cpu.state.set_register(1, 5);
            cpu.state.set_register(2, 7);
        });
        assert_eq!((trap, at, cpu.state.register(1)), (expected, CODE, 5), "{word:08x}");
    }
}

#[test]
fn storing_the_coprocessor_queue_is_privileged() {
    let in_mode = |psr| first_trap(&[instruction(MEMORY, STDCQ, 0, 6, 0)], |cpu| cpu.state.set_psr(psr)).0;
    assert_eq!([PSR & !0x80, PSR].map(in_mode), [trap::PRIVILEGED, trap::COPROCESSOR_DISABLED]);
}

#[test]
fn the_least_dividend_over_minus_one_saturates() {
    let (_, _, cpu) =
        first_trap(&[instruction(ARITHMETIC, 0x1F, 1, 0, immediate(-1))], |cpu| cpu.state.set_y(1 << 31));
    assert_eq!((cpu.state.register(1), cpu.state.psr() >> 20 & 15), (0x7FFF_FFFF, 2));
}

#[test]
fn hot_code_that_is_rewritten_from_outside_changes_at_once() {
    let add = |amount| instruction(ARITHMETIC, 0, 1, 1, immediate(amount));
    let mut cpu = processor(Engine::EagerTranslator, &[branch(2, 8, 0), add(1)], |_| [STOP; 4]);
    cpu.run(20_000, &mut NoDevices);
    write(&mut cpu, CODE + 4, &[add(3)]);
    cpu.run(40_000, &mut NoDevices);
    assert_eq!(cpu.state.register(1), 10_000 + 30_000);
    assert!(!cfg!(target_arch = "x86_64") || cpu.translated_cycles() > 38_000);
}

#[test]
fn power_down_lasts_until_an_interrupt_is_offered() {
    let mut cpu =
        processor(Engine::Translator, &[instruction(ARITHMETIC, 0x30, 19, 0, 0), NOP], |_| [STOP; 4]);
    assert_eq!([(); 2].map(|()| cpu.run(100, &mut NoDevices)), [Stop::Asleep; 2]);
    cpu.state.offer_interrupt(6);
    assert_eq!(cpu.run(100, &mut NoDevices), Stop::Device);
    assert_eq!((cpu.state.pc, cpu.state.register(17)), (TABLE + 0x160, CODE + 4));
}

#[test]
fn turning_on_the_mmu_is_reported() {
    let mut cpu = processor(Engine::Translator, &[instruction(MEMORY, 0x14, 1, 0, 0x19 << 5)], |_| [STOP; 4]);
    cpu.state.set_register(1, 1);
    assert_eq!(cpu.run(100, &mut NoDevices), Stop::NeedsMmu { cycle: 0 });
}

#[test]
fn memory_is_mapped_in_whole_lines_and_only_once() {
    let mut memory = processor(Engine::Interpreter, &[], |_| [NOP; 4]).memory;
    assert_eq!(memory.map(0x10, 0x100, true), Err(MemoryError::Misplaced));
    assert_eq!(memory.map(0xFFFF_FF00, 0x200, true), Err(MemoryError::Misplaced));
    assert_eq!(memory.map(TABLE - 0x100, 0x200, true), Err(MemoryError::Overlap(TABLE)));
    assert_eq!(
        memory.write(DATA, &[1; RAM_BYTES]),
        Err(MemoryError::Unmapped(u64::from(TABLE) + RAM_BYTES as u64))
    );
}
