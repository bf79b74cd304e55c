//! How much of the chip an image takes.

use anyhow::{Context, Result, ensure};
use object::elf::{PF_W, PT_LOAD};
use object::read::elf::ElfFile32;
use object::{LittleEndian, Object, ObjectSymbol};

const FLASH_BUDGET: u64 = 64 * 1024;
const RAM_BUDGET: u64 = 32 * 1024;

/// In bytes.
#[derive(Default)]
pub struct Size {
    flash: u64,
    statics: u64,
    stack: u64,
}

impl Size {
    pub fn of(elf: &[u8]) -> Result<Self> {
        let file = ElfFile32::<LittleEndian>::parse(elf)?;
        let address = |name| file.symbol_by_name(name).map(|symbol| symbol.address()).context(name);
        let mut size = Self { stack: address("_stack_start")? - address("_stack_end")?, ..Self::default() };
        for segment in file.elf_program_headers() {
            if segment.p_type.get(LittleEndian) == PT_LOAD {
                size.flash += u64::from(segment.p_filesz.get(LittleEndian));
                if segment.p_flags.get(LittleEndian) & PF_W != 0 {
                    size.statics += u64::from(segment.p_memsz.get(LittleEndian));
                }
            }
        }
        Ok(size)
    }

    fn ram(&self) -> u64 {
        self.statics + self.stack
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.flash <= FLASH_BUDGET && self.ram() <= RAM_BUDGET, "over budget: {self}");
        Ok(())
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self { flash, stack, .. }, ram) = (self, self.ram());
        write!(f, "flash {flash} of {FLASH_BUDGET} bytes, RAM {ram} of {RAM_BUDGET} with a stack of {stack}")
    }
}

#[test]
fn the_stack_counts_against_the_budget() {
    let fits = |flash, statics, stack| Size { flash, statics, stack }.check().is_ok();
    assert!(fits(65_536, 30_000, 2768));
    assert!(!fits(65_537, 30_000, 2768));
    assert!(!fits(65_536, 30_000, 2769));
}
