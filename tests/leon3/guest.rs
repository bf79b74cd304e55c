//! Builds the small programs in `guests/`.

use std::process::Command;

use crate::support::*;

const COMPILER: &str = "sparc64-linux-gnu-gcc";
const FLAGS: &str = "-m32 -mcpu=leon3 -mflat -O1 -Wall -Werror -ffreestanding -fno-pie -fno-stack-protector \
    -nostdlib -static -no-pie -Wl,--build-id=none,--no-warn-rwx-segments,-n -T link.ld start.S";

/// A desk with `guest.elf` on it. Without the cross compiler the test is skipped.
pub fn desk_with(source: &str, flags: &[&str]) -> Option<Desk> {
    let (desk, mut compiler) = (Desk::new(), Command::new(COMPILER));
    compiler.current_dir(checkout().join("tests/leon3/guests")).args(FLAGS.split_whitespace());
    let Ok(output) = compiler.arg(source).args(flags).arg("-o").arg(desk.path("guest.elf")).output() else {
        eprintln!("skipped: {COMPILER} is missing; run `cargo xtask test`");
        return None;
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(desk)
}

/// A program that prints `hello`, and then runs these C statements.
pub fn desk_doing(deed: &str) -> Option<Desk> {
    desk_with("deed.c", &[&format!("-DDEED={deed}")])
}
