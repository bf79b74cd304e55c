//! `flatsat node` without a board. No test here may open a real probe, since one could be plugged in.

use crate::support::Desk;

/// Offsets in a 32-bit ELF file.
const MACHINE: usize = 18;
const PROGRAM_HEADERS: usize = 28;
const PHYSICAL_ADDRESS: usize = 12;

fn desk_with_images() -> Desk {
    let desk = Desk::new();
    desk.run("node image board.elf").succeeds();
    desk.run("node image --qemu qemu.elf").succeeds();
    desk
}

fn word(elf: &[u8], offset: usize) -> usize {
    u32::from_le_bytes(elf[offset..][..4].try_into().unwrap()) as usize
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
}

#[test]
fn a_dry_run_loads_the_built_in_image_and_prints_only_its_result() {
    let desk = desk_with_images();
    let built_in = desk.run("node flash --dry-run").succeeds().stdout;
    assert!(built_in.starts_with("Dry run: flatsat-node stm32f405 "), "{built_in}");
    assert_eq!(built_in.lines().count(), 1, "{built_in}");
    let bytes: usize = built_in.split(", ").nth(1).unwrap().trim_end_matches(" bytes").parse().unwrap();
    assert!((8 << 10..=64 << 10).contains(&bytes), "{built_in}");
    assert_eq!(desk.run("node flash --dry-run --image board.elf").succeeds().stdout, built_in);
}

#[test]
fn an_image_for_anything_else_is_refused() {
    let desk = desk_with_images();
    let elf = desk.read("board.elf");
    let refuses = |content: &[u8], message| {
        desk.write("other.elf", content);
        desk.run("node flash --dry-run --image other.elf").fails(2, message);
    };
    let with = |offset: usize, bytes: &[u8]| [&elf[..offset], bytes, &elf[offset + bytes.len()..]].concat();
    refuses(&desk.read("qemu.elf"), "this image is for qemu, not for an STM32F405RG");
    refuses(&with(MACHINE, &243u16.to_le_bytes()), "other.elf: this image is for another chip (Riscv32)");
    refuses(&with(find(&elf, "FLATSAT_IDENTITY").unwrap(), b"X"), "other.elf: not flatsat's firmware");
    let first_segment = word(&elf, PROGRAM_HEADERS) + PHYSICAL_ADDRESS;
    assert_eq!(word(&elf, first_segment), 0x0800_0000);
    refuses(&with(first_segment, &0x6000_0000u32.to_le_bytes()), "does not fit an STM32F405RG");
    refuses(&elf[..elf.len() / 2], "other.elf: not an ELF file, or a damaged one");
    refuses(b"", "other.elf: not an ELF file");
    desk.run("node flash --dry-run --image missing.elf").fails(2, "missing.elf: No such file");
}

#[test]
fn a_probe_that_is_not_there_gets_advice() {
    let desk = Desk::new();
    let list = desk.run("node list").succeeds().stdout;
    assert!(list.contains("\nSerial ports\n  "), "{list}");
    let advice = if list.starts_with("Debug probes\n  none") { "plug in" } else { "--probe" };
    desk.run("node flash --probe no-such-probe").fails(2, advice);
}

#[test]
fn copying_an_image_out_overwrites_nothing() {
    let desk = Desk::new();
    desk.write("node.elf", "mine");
    desk.run("node image node.elf").fails(2, "cannot create node.elf");
    assert_eq!(desk.text("node.elf"), "mine");
}

#[test]
fn the_images_hold_no_path_of_the_machine_that_built_them() {
    let desk = desk_with_images();
    for image in ["board.elf", "qemu.elf"] {
        for path in ["/home/", "/root/", "/Users/", ".cargo/", "/target/", "/boards/", "/simfe-hal/"] {
            assert_eq!(find(&desk.read(image), path), None, "{image} holds {path}");
        }
    }
}

#[test]
fn a_log_that_cannot_be_decoded_says_why() {
    let desk = Desk::new();
    desk.write("old.bin", "\0flatsat-node stm32f405 000000000000\0\x02\x7e\0");
    desk.run("node log old.bin").fails(2, "the board runs `flatsat-node stm32f405 000000000000`");
    desk.write("text.bin", "hello ".repeat(10_000));
    let refusal = desk.run("node log text.bin").fails(2, "not a board's log");
    assert_eq!(refusal.stderr.lines().count(), 2, "{}", refusal.stderr);
    desk.run("node log missing.bin").fails(2, "missing.bin: No such file");
    desk.run("node log --serial ./missing").fails(2, "./missing");
}
