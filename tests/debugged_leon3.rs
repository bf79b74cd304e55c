//! The LEON3's methods for a debugger, in a running bench.

use flatsat_bench::{Plan, Source};
use flatsat_kernel::{Command, Context, Driver, Ending, Kernel, Pause, Runner, Time, Value, ValueRef};
use flatsat_leon3::{DebugWrite, Leon3, StopReason, WatchKind, Watchpoint};
use object::{Object, ObjectSymbol};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::leon3::guest::{desk_doing, desk_with};
use crate::support::*;

const OBC: &str = "[models.obc]\nkind = \"leon3\"\nprogram = \"guest.elf\"\n";
const FRAME_POINTER: usize = 30;
const PC: usize = 68;
const EXIT: &str = "obc: the program has exited with code 0";

fn kernel_of(desk: &Desk, more: &str) -> Kernel {
    desk.write("bench.toml", format!("{OBC}{more}"));
    let source = Source::read(&desk.path("bench.toml")).unwrap();
    Plan::parse(source, Vec::new(), &flatsat_models::registry()).unwrap().build_local().unwrap().kernel
}

fn address_of(desk: &Desk, name: &str) -> u32 {
    let elf = desk.read("guest.elf");
    object::File::parse(&*elf).unwrap().symbol_by_name(name).unwrap().address() as u32
}

struct Debugger<'k>(Runner<'k>);

impl<'k> Debugger<'k> {
    fn attach(kernel: &'k mut Kernel) -> Self {
        let mut debugger = Self(Driver::default().start(kernel, |_| {}));
        let waker = debugger.0.waker();
        debugger.with(|board, _| board.attach(waker));
        debugger
    }

    fn with<R>(&mut self, work: impl FnOnce(&mut Leon3, &mut Context) -> R) -> R {
        self.0.kernel.with_model(0, work).unwrap().unwrap()
    }

    fn go(&mut self, motion: fn(&mut Leon3, &mut Context)) -> Result<StopReason, Ending> {
        self.with(motion);
        loop {
            if let Pause::Ended(ending) = self.0.advance(Time::MAX, None) {
                return Err(ending);
            } else if let Some(reason) = self.with(|board, _| board.stop_reason().cloned()) {
                return Ok(reason);
            }
        }
    }

    fn run_to(&mut self, address: u32) {
        self.with(|board, _| board.add_breakpoint(address)).unwrap();
        assert_eq!((self.go(Leon3::resume), self.register(PC)), (Ok(StopReason::Breakpoint), address));
        self.with(|board, _| board.remove_breakpoint(address));
    }

    fn register(&mut self, number: usize) -> u32 {
        self.with(|board, _| board.registers()[number])
    }

    fn word(&mut self, address: u32) -> Option<u32> {
        let mut bytes = [0; 4];
        (self.with(|board, cx| board.peek(address, &mut bytes, cx)) == 4).then(|| u32::from_be_bytes(bytes))
    }

    fn write(&mut self, write: &DebugWrite) -> bool {
        let entry = self.0.kernel.entry(&format!("obc.{}", write.routine)).unwrap();
        self.0.kernel.obey(Command::Call(entry, ValueRef::Bytes(&write.argument))) == Ok(Value::Bool(true))
    }

    /// Runs to the program's end, and gives all that it has left.
    fn outcome(mut self) -> (Time, Vec<(String, Value)>, Vec<u32>) {
        assert_eq!(self.go(Leon3::detach), Err(Ending::Stopped(EXIT.into())));
        assert_eq!(self.with(|board, _| board.exit_code()), Some(0));
        let values = self.0.kernel.values().map(|(path, value)| (path, value.to_value())).collect();
        (self.0.kernel.now(), values, self.with(|board, _| board.registers().to_vec()))
    }
}

#[test]
fn stops_and_looks_change_nothing_and_writes_replay_exactly() {
    let Some(desk) = desk_with("windows.S", &[]) else { return };
    let [descend, total] = ["descend", "total"].map(|name| address_of(&desk, name));
    for seed in 0..12 {
        let (random, engine) =
            (&mut Random::seed_from_u64(seed), ["interpreter", "translator"][seed as usize % 2]);
        let settings = format!("variables = [\"total\"]\nengine = \"{engine}\"");
        let (mut stopped, mut free) = (kernel_of(&desk, &settings), kernel_of(&desk, &settings));
        let (mut debugger, mut replay) = (Debugger::attach(&mut stopped), Debugger::attach(&mut free));
        for _ in 0..120 {
            let (address, kind) = (descend + 4 * random.random_range(0..7), WatchKind::Access);
            let watchpoint = Watchpoint { address: total + random.random_range(0..8), bytes: 1, kind };
            debugger.with(|board, _| match random.random_range(0..3) {
                0 => board.add_breakpoint(address).unwrap(),
                _ => board.add_watchpoint(watchpoint).unwrap(),
            });
            let motion = [Leon3::resume, Leon3::step][random.random_range(0..2)];
            debugger.go(motion).unwrap();
            debugger.with(|board, _| (board.remove_breakpoint(address), board.remove_watchpoint(watchpoint)));
            assert_eq!(debugger.with(|board, cx| board.peek(0x8000_0100, &mut [0; 0x300], cx)), 0x300);
            if seed >= 6 {
                replay.0.kernel.run_to(debugger.0.kernel.position().unwrap()).unwrap();
                let [ours, theirs] =
                    [&mut debugger, &mut replay].map(|it| it.with(|board, _| board.registers()));
                assert_eq!(ours, theirs, "seed {seed}");
                let write = DebugWrite::memory(total, &[random.random()]);
                assert!(debugger.write(&write) && replay.write(&write));
            }
        }
        assert_eq!(debugger.outcome(), replay.outcome(), "seed {seed}");
    }
}

#[test]
fn steps_pass_over_spills_and_sleep() {
    let Some(desk) = desk_with("windows.S", &[]) else { return };
    let mut kernel = kernel_of(&desk, "");
    let mut debugger = Debugger::attach(&mut kernel);
    let [descend, bottom, round, summing] =
        ["descend", "bottom", "round", "summing"].map(|name| address_of(&desk, name));
    debugger.run_to(round);
    let down = [0, 4, 8, 16, 20].map(|offset| descend + offset).repeat(12);
    let (last, up) = ([0, 4, 8, 12].map(|offset| descend + offset), [bottom, bottom + 4].repeat(13));
    let rest: Vec<_> = (summing..).step_by(4).take(8).chain([round]).collect();
    for expected in [&[round + 4][..], &down, &last, &up, &rest].concat().repeat(3) {
        assert_eq!((debugger.go(Leon3::step), debugger.register(PC)), (Ok(StopReason::Step), expected));
    }
}

#[test]
fn the_stack_shows_every_frame_and_takes_writes_whether_spilled_or_not() {
    let Some(desk) = desk_with("windows.S", &[]) else { return };
    let mut kernel = kernel_of(&desk, "");
    let mut debugger = Debugger::attach(&mut kernel);
    debugger.run_to(address_of(&desk, "bottom"));
    let (mut frame, deepest) = (debugger.register(FRAME_POINTER), debugger.register(8));
    for depth in 1..=12 {
        assert_eq!(debugger.word(frame), Some(depth));
        assert!(debugger.write(&DebugWrite::memory(frame + 2, &[1])));
        frame = debugger.word(frame + 56).unwrap();
    }
    debugger.run_to(address_of(&desk, "summing"));
    assert_eq!(debugger.register(8) - deepest, (1..=12).map(|depth| 256 + depth).sum::<u32>());
}

#[test]
fn a_look_at_a_device_takes_nothing_from_it_and_a_write_is_a_store() {
    let deed = "UART_CONTROL = 0x83; print(\"ab\"); while (!IRQ_LEVEL) {} CHECK(UART_DATA == 'a' && UART_DATA == 'b')";
    let Some(desk) = desk_doing(deed) else { return };
    let mut kernel = kernel_of(&desk, "");
    let mut debugger = Debugger::attach(&mut kernel);
    debugger.0.advance(Time::from_millis(1), None);
    debugger.with(|board, _| board.interrupt());
    assert_eq!(
        [0x8000_0100, 0x8000_0100, 0x3000_0000].map(|at| debugger.word(at)),
        [Some(97), Some(97), None]
    );
    let (memory, register) = (DebugWrite::memory, DebugWrite::register);
    let cut_off = DebugWrite { argument: vec![0; 5], ..register(0, 0) };
    for bad in
        [memory(0x3000_0000, &[1]), memory(0x8000_0201, &[1; 4]), register(68, 2), register(65, 8), cut_off]
    {
        assert!(!debugger.write(&bad), "{bad:?}");
    }
    assert!(debugger.write(&memory(0x8000_0200, &[0, 0, 0, 2])));

    // The processor stays where it is even if the bench runs on.
    let registers = debugger.with(|board, _| board.registers());
    debugger
        .0
        .kernel
        .run_to(flatsat_kernel::Position { time: Time::from_millis(2), is_after_events: true })
        .unwrap();
    assert_eq!(debugger.with(|board, _| board.registers()), registers);
    debugger.outcome();
}

#[test]
fn a_crash_is_shown_before_the_run_fails_and_can_be_stepped_round() {
    let Some(desk) = desk_doing("__asm__ volatile(\"wr %g0, 0x80, %psr; nop; nop; nop; unimp\")") else {
        return;
    };
    let expected = Driver::default().run(&mut kernel_of(&desk, ""), |_| {}).ending;
    assert!(matches!(expected, Ending::Failed(_)));
    for is_mended in [false, true] {
        let mut kernel = kernel_of(&desk, "");
        let mut debugger = Debugger::attach(&mut kernel);
        assert!(matches!(debugger.go(Leon3::resume), Ok(StopReason::Crashed { trap: 2, .. })));
        let pc = debugger.register(PC);
        assert_eq!(debugger.word(pc), Some(0));
        if is_mended {
            assert!(
                debugger.write(&DebugWrite::register(68, pc + 4))
                    && debugger.write(&DebugWrite::register(69, pc + 8))
            );
            debugger.outcome();
        } else {
            assert_eq!(debugger.go(Leon3::resume), Err(expected.clone()));
        }
    }
}
