//! Which line and function each instruction belongs to, and what the counts say of them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use flatsat_sparc::{Count, Counts};

use super::lcov::{Record, Report};

/// A line of one of [`Sources::files`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    pub file: usize,
    pub number: u32,
}

/// One copy of a function: its own code, or a place where it is inlined.
pub struct Function {
    pub name: String,
    pub line: Line,
    pub entry: u32,
}

pub struct Instruction {
    pub address: u32,
    pub line: Option<Line>,
    /// The innermost of [`Sources::functions`].
    pub function: Option<u32>,
    pub word: u32,
}

impl Instruction {
    /// Bicc or FBfcc, on a condition other than "always" and "never".
    fn is_conditional_branch(&self) -> bool {
        self.word >> 30 == 0 && matches!(self.word >> 22 & 7, 2 | 6) && self.word >> 25 & 7 != 0
    }
}

#[derive(Default)]
pub struct Sources {
    /// The executable sections.
    pub code: Vec<Range<u32>>,
    /// All of theirs, by address.
    pub instructions: Vec<Instruction>,
    pub files: Vec<String>,
    /// Each with the one that it is inlined in, which comes before it.
    pub functions: Vec<(Function, Option<u32>)>,
}

impl Sources {
    pub fn report(&self, counts: &Counts) -> Report {
        let mut records: Vec<_> = self.files.iter().map(|_| Record::default()).collect();
        let (mut busiest, mut branches) = (BTreeMap::new(), HashMap::new());
        let mut has_run = vec![false; self.functions.len()];
        for instruction in &self.instructions {
            let Count { runs, taken } = counts.at(instruction.address);
            if let Some(function) = instruction.function {
                has_run[function as usize] |= runs > 0;
            }
            let Some(line) = instruction.line else { continue };
            let most = busiest.entry((line, instruction.function)).or_insert(0);
            *most = runs.max(*most);
            if instruction.is_conditional_branch() {
                let number = *branches.entry(line).and_modify(|number| *number += 1).or_insert(0);
                records[line.file].add_branch(line.number, number, true, taken);
                records[line.file].add_branch(line.number, number, false, runs.saturating_sub(taken));
            }
        }
        busiest.into_iter().for_each(|((line, _), runs)| records[line.file].add_line(line.number, runs));
        for (index, (Function { name, line, entry }, outer)) in self.functions.iter().enumerate().rev() {
            if let Some(outer) = outer {
                has_run[*outer as usize] |= has_run[index];
            }
            // Inlined code can be entered in its middle.
            let calls = counts.at(*entry).runs.max(has_run[index].into());
            records[line.file].add_function(name, line.number, calls);
        }
        Report(self.files.iter().cloned().zip(records).collect())
    }
}
