//! `flatsat exec`: how a program ends, and what is refused.

use std::process::Command;

use crate::leon3::guest::{desk_doing, desk_with};
use crate::support::*;

#[test]
fn the_peripherals_answer_as_the_guest_expects() {
    let Some(desk) = desk_with("peripherals.c", &[]) else { return };
    let stubs = "--set devices.fixed={kind='stub',address=0x20000000,values=[1,2],value=0xAABBCCDD} \
        --set devices.latch={kind='stub',address=0x20000100,stores=true}";
    for engine in ["", "--interpret"] {
        assert_eq!(desk.run(&format!("exec guest.elf {stubs} {engine}")).succeeds().stdout, "!");
    }
}

#[test]
fn the_exit_code_is_passed_on() {
    for (code, status) in [(0, 0), (7, 7), (-1, 255), (256, 1)] {
        let Some(desk) = desk_doing(&format!("return {code}")) else { return };
        let done = desk.run("exec guest.elf");
        assert_eq!((done.status, &*done.stdout, &*done.stderr), (Some(status), "hello\n", ""));
    }
}

#[test]
fn a_halt_in_error_mode_is_reported() {
    let Some(desk) = desk_doing("crash()") else { return };
    let done = desk.run("exec guest.elf").fails(1, "trap 0x02 (illegal instruction) at PC 0x4000");
    assert!(done.stderr.contains("(crash+0x14)") && done.stderr.contains(" 00000123 "), "{}", done.stderr);
    assert_eq!(done.stdout, "hello\n");
}

#[test]
fn a_crash_is_no_exit_even_where_the_trap_table_answers_it_with_ta_0() {
    let table = r#"__asm__ volatile("wr %0, %%tbr; nop; nop; nop" : : "r"(0x40080000))"#;
    let deed = format!("*(volatile unsigned *)0x40080090 = 0x91D02000; {table}; *(volatile int *)0x10000000");
    let Some(desk) = desk_doing(&deed) else { return };
    desk.run("exec guest.elf").fails(1, "trap 0x09 (data access error) at PC 0x4000").fails(1, "(main+");
}

#[test]
fn what_cannot_go_on_ends_with_the_reason() {
    let endless = "nothing is left that could wake it";
    for (deed, message) in [
        ("power_down()", endless),
        ("start_timer(1, 9, RESTART | INTERRUPT); power_down()", endless),
        ("echo()", endless),
        ("IRQ_PROCESSORS = 2", "starts a second core"),
        (r#"__asm__ volatile("sta %0, [%%g0] 0x19" : : "r"(1))"#, "turns on the MMU"),
    ] {
        let Some(desk) = desk_doing(deed) else { return };
        assert_eq!(desk.run("exec guest.elf").fails(1, message).stdout, "hello\n");
    }
}

#[test]
fn a_duration_ends_a_program_that_does_not() {
    let Some(desk) = desk_doing(r#"print("no end"); for (;;) {}"#) else { return };
    assert_eq!(
        desk.run("exec guest.elf --for 3ms --speed 2").fails(3, "has not ended").stdout,
        "hello\nno end"
    );
}

#[test]
fn more_input_than_the_uart_holds_comes_back_whole() {
    let Some(desk) = desk_doing("echo()") else { return };
    let text: String = (0..30_000).map(|number| format!("{number}\n")).chain([".".into()]).collect();
    desk.write("input", &text);
    let mut shell = Command::new("sh");
    shell.args(["-c", "\"$0\" exec guest.elf < input", env!("CARGO_BIN_EXE_flatsat")]);
    assert!(desk.spawn(&mut shell).finish().succeeds().stdout == format!("hello\n{text}"));
}

#[test]
fn bad_files_and_settings_are_refused_by_name() {
    let Some(desk) = desk_doing("") else { return };
    let program = desk.read("guest.elf");
    for length in [5, 60, 1000, program.len() - 1] {
        desk.write("cut.elf", &program[..length]);
        desk.run("exec cut.elf").fails(2, "cut.elf: it is cut off");
    }
    desk.write("text.elf", "hello");
    desk.write("arm.elf", std::fs::read(checkout().join("host/cli/firmware/qemu.elf")).unwrap());
    for (arguments, message) in [
        ("text.elf", "text.elf: it is not an ELF file"),
        ("arm.elf", "arm.elf: it is built for another processor (Arm)"),
        ("missing.elf", "cannot read missing.elf"),
        ("guest.elf --set memory.ram.size=1KiB", "at 0x40000000 lies outside memory"),
        ("guest.elf --set memory.rom.size=2GiB", "memory.ram: there is already memory at 0x40000000"),
        ("guest.elf --set clok=1MHz", "the nearest is \"clock\""),
        ("guest.elf --set clock=0MHz", "clock: \"0MHz\" is not a clock"),
        ("guest.elf --set devices.uart.address=0x80000300", "overlap those of uart"),
        ("guest.elf --set devices.uart.interrupt=16", "devices.uart.interrupt: the lines are 1 to 15"),
        ("guest.elf --set devices.uart.kind=abpuart", "the nearest is \"apbuart\""),
    ] {
        desk.run(&format!("exec {arguments}")).fails(2, message);
    }
}
