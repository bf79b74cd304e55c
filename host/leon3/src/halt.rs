//! Why a program has put the processor in error mode.

use flatsat_sparc::{State, trap};

use crate::program::Program;

/// `%g1` in RTEMS's last trap, which has the fatal source in `%g2` and the code in `%g3`.
const SYSTEM_EXIT: u32 = 1;
const SOURCE_EXIT: u32 = 5;
const TABLE_ENTRY_BYTES: u32 = 16;
/// `%l1`.
const TRAPPED_PC: usize = 17;
/// Every RTEMS program ends through this function.
const RTEMS_TERMINATE: &str = "_Terminate";

/// The program's exit code, or else a report of what went wrong.
pub fn explain(trap: u8, state: &State, program: &Program) -> Result<i32, String> {
    let [call, source, code] = [1, 2, 3].map(|number| state.register(number));
    let is_rtems = || program.symbols().iter().any(|symbol| symbol.name == RTEMS_TERMINATE);
    // A trap table's entry for what the program does not expect traps again, often with `ta 0`.
    let taken = (state.tbr() >> 4) as u8;
    let is_in_table = taken != 0 && state.pc.wrapping_sub(state.tbr()) < TABLE_ENTRY_BYTES;
    let (trap, pc) = if is_in_table { (taken, state.register(TRAPPED_PC)) } else { (trap, state.pc) };
    match (trap, call, source) {
        (trap::SOFTWARE, SYSTEM_EXIT, SOURCE_EXIT) => Ok(code as i32),
        (trap::SOFTWARE, SYSTEM_EXIT, _) if is_rtems() => {
            Err(format!("RTEMS ended with a fatal error: source {source}, code {code} ({code:#x})"))
        }
        (trap::SOFTWARE, ..) => Ok(0),
        _ => Err(format!(
            "the processor halted in error mode: trap {trap:#04x} ({}) at PC {}\n{}",
            trap::name(trap),
            program.describe(pc),
            registers(state),
        )),
    }
}

fn registers(state: &State) -> String {
    let row = |(bank, letter): (usize, char)| {
        let values = (0..8).map(|index| format!(" {:08x}", state.register(8 * bank + index)));
        format!("  %{letter}0-7{}\n", values.collect::<String>())
    };
    let special = [("npc", state.npc), ("psr", state.psr()), ("wim", state.wim()), ("tbr", state.tbr())];
    let special = special.into_iter().chain([("y", state.y()), ("fsr", state.fsr())]);
    let special = special.map(|(name, value)| format!("  %{name} {value:08x}"));
    "goli".chars().enumerate().map(row).chain(special).collect()
}
