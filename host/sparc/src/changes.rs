//! What has changed in memory since the program was loaded, found among the touched pages alone.

use crate::memory::{BYTES_AT, LINE_BYTES, Memory, MemoryError, PAGE_BYTES};

pub(crate) type Page = [u8; PAGE_BYTES];

impl Memory {
    /// Makes the present content that from which [`changes`](Self::changes) are counted.
    pub fn keep_as_origin(&mut self) {
        self.origin = self.touched_pages().map(|number| (number, Box::new(*self.page(number)))).collect();
    }

    /// The numbers of the pages that differ from the origin, in rising order, and their bytes in a row.
    pub fn changes(&self) -> (Vec<u32>, Vec<u8>) {
        let numbers: Vec<_> = self.touched_pages().filter(|&n| self.page(n) != self.original(n)).collect();
        let pages: Vec<_> = numbers.iter().map(|&number| &self.page(number)[..]).collect();
        let bytes = pages.concat();
        (numbers, bytes)
    }

    /// Goes back to the origin with these changes. Code that differs takes effect at once.
    pub fn set_changes(&mut self, numbers: &[u32], bytes: &[u8]) -> Result<(), MemoryError> {
        if bytes.len() != numbers.len() * PAGE_BYTES || !numbers.is_sorted_by(|a, b| a < b) {
            return Err(MemoryError::Jumbled);
        }
        for start in numbers.iter().map(|&number| u64::from(number) * PAGE_BYTES as u64) {
            if !self.readable.iter().any(|range| range.start < start + PAGE_BYTES as u64 && start < range.end)
            {
                return Err(MemoryError::Unmapped(start));
            }
        }
        let others: Vec<_> = self.touched_pages().filter(|n| numbers.binary_search(n).is_err()).collect();
        for number in others {
            let original = *self.original(number);
            self.set_page(number, &original);
        }
        numbers.iter().zip(bytes.as_chunks().0).for_each(|(&number, page)| self.set_page(number, page));
        Ok(())
    }

    fn page(&self, number: u32) -> &Page {
        &self.mapping[BYTES_AT..].as_chunks().0[number as usize]
    }

    fn original(&self, number: u32) -> &Page {
        self.origin.get(&number).map_or(&[0; PAGE_BYTES], |page| page)
    }

    fn set_page(&mut self, number: u32, page: &Page) {
        for (index, line) in (0..).zip(page.chunks(LINE_BYTES as usize)) {
            // A page may be mapped only in part, and the rest has no content.
            _ = self.write(number * PAGE_BYTES as u32 + index * LINE_BYTES, line);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Cpu, Engine, MemoryError, NoDevices, State};

    const RAM: u32 = 0x4000_0000;

    /// Stores %g1 at %g2, and adds `step` to %g1 and 64 to %g2, for ever.
    fn program(step: u32) -> Vec<u8> {
        let words = [0xC220_8000u32, 0x8200_6000 | step, 0x10BF_FFFE, 0x8400_A040];
        words.map(u32::to_be_bytes).concat()
    }

    fn processor(engine: Engine) -> Cpu {
        let mut cpu = Cpu::new(engine).unwrap();
        cpu.memory.map(RAM, 1 << 30, true).unwrap();
        cpu.memory.write(RAM, &program(1)).unwrap();
        cpu.memory.keep_as_origin();
        cpu.state.jump(RAM);
        cpu.state.set_register(2, RAM + 0x10_0000);
        cpu
    }

    #[test]
    fn going_back_undoes_later_stores_and_drops_later_code() {
        for engine in [Engine::Interpreter, Engine::EagerTranslator] {
            let (mut cpu, mut unbroken) = (processor(engine), processor(Engine::Interpreter));
            cpu.run(3_000, &mut NoDevices);
            let (state, (numbers, bytes)) = (cpu.state.to_stored(), cpu.memory.changes());
            let written = (cpu.state.register(2) - RAM - 0x10_0000).div_ceil(4096);
            assert_eq!(numbers.len() as u32, written, "neither the program nor untouched memory");

            cpu.memory.write(RAM, &program(7)).unwrap();
            cpu.run(90_000, &mut NoDevices);
            cpu.state = State::from_stored(&state).unwrap();
            cpu.memory.set_changes(&numbers, &bytes).unwrap();

            cpu.run(30_000, &mut NoDevices);
            unbroken.run(30_000, &mut NoDevices);
            assert_eq!(cpu.state.to_stored(), unbroken.state.to_stored());
            let [ours, theirs] = [&cpu, &unbroken].map(|cpu| cpu.memory.read(RAM, 4 << 20).unwrap());
            assert!(ours == theirs);
        }
    }

    #[test]
    fn pages_outside_memory_or_out_of_order_are_refused() {
        let (mut memory, first) = (processor(Engine::Interpreter).memory, RAM / 4096);
        assert_eq!(memory.set_changes(&[1], &[1; 4096]), Err(MemoryError::Unmapped(4096)));
        assert!(memory.set_changes(&[u32::MAX], &[1; 4096]).is_err());
        assert_eq!(memory.set_changes(&[first], &[1; 4095]), Err(MemoryError::Jumbled));
        assert_eq!(memory.set_changes(&[first, first], &[1; 8192]), Err(MemoryError::Jumbled));
        assert!(memory.changes().0.is_empty());
    }
}
