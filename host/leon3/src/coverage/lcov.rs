//! lcov's tracefile, as `man geninfo` describes it.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 30;

/// By the path of the source.
#[derive(Default)]
pub struct Report(pub BTreeMap<String, Record>);

/// By the name of the test.
struct Tracefile(BTreeMap<String, Report>);

/// What counts belong to. Its two parts together are the name of a test.
pub struct Build {
    /// Stands for the program's path.
    program: String,
    content: String,
}

impl Build {
    pub fn new(program: &Path, hash: &str) -> Self {
        // A bundled program is no file.
        let path = program.canonicalize().unwrap_or_else(|_| program.into());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let place = flatsat_bench::sha256(path.as_os_str().as_encoded_bytes());
        Self { program: format!("{name}_{place:.8}_"), content: format!("{hash:.16}") }
    }
}

#[derive(Default)]
pub struct Record {
    /// By name: the line and the count.
    functions: BTreeMap<String, (u32, u64)>,
    /// By line and number on that line: taken, and not taken.
    branches: BTreeMap<(u32, u32), [u64; 2]>,
    lines: BTreeMap<u32, u64>,
}

fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}

impl Record {
    pub fn add_function(&mut self, name: &str, line: u32, count: u64) {
        add(&mut self.functions.entry(name.into()).or_insert((line, 0)).1, count);
    }

    pub fn add_branch(&mut self, line: u32, number: u32, is_taken: bool, count: u64) {
        add(&mut self.branches.entry((line, number)).or_default()[usize::from(!is_taken)], count);
    }

    pub fn add_line(&mut self, line: u32, count: u64) {
        add(self.lines.entry(line).or_default(), count);
    }

    /// `None` for what this module does not write.
    fn add_text(&mut self, text: &str) -> Option<()> {
        let (key, value) = text.split_once(':')?;
        match (key, &value.split(',').collect::<Vec<_>>()[..]) {
            ("FN", [line, name]) => self.add_function(name, line.parse().ok()?, 0),
            ("FNDA", [count, name]) => add(&mut self.functions.get_mut(*name)?.1, count.parse().ok()?),
            ("BRDA", [line, number, way @ ("0" | "1"), count]) => {
                let count = if *count == "-" { 0 } else { count.parse().ok()? };
                self.add_branch(line.parse().ok()?, number.parse().ok()?, *way == "0", count);
            }
            ("DA", [line, count]) => self.add_line(line.parse().ok()?, count.parse().ok()?),
            ("FNF" | "FNH" | "BRF" | "BRH" | "LF" | "LH", _) => {}
            _ => return None,
        }
        Some(())
    }
}

impl Report {
    /// Adds the counts to the same build's in the file, and removes those of the program's other builds. Boards in
    /// several processes may do so at once.
    pub fn add_to(self, path: &Path, Build { program, content }: &Build) -> Result<(), String> {
        let mut all = Tracefile([(format!("{program}{content}"), self)].into());
        let mut update = || -> io::Result<()> {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
            let metadata = file.metadata()?;
            if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
                return Err(io::Error::other("it is not a regular file of at most 1 GiB"));
            }
            file.lock()?;
            let mut earlier = Vec::new();
            file.read_to_end(&mut earlier)?;
            all.add_text(&String::from_utf8_lossy(&earlier))?;
            all.0.retain(|test, _| test.strip_prefix(program).is_none_or(|build| build == content));
            let text = all.to_string();
            file.rewind()?;
            file.write_all(text.as_bytes())?;
            file.set_len(text.len() as u64)
        };
        update().map_err(|error| format!("cannot add coverage to {}: {error}", path.display()))
    }
}

impl Tracefile {
    fn add_text(&mut self, text: &str) -> io::Result<()> {
        let (mut test, mut record) = ("", None);
        for (number, line) in (1..).zip(text.lines()) {
            if let Some(name) = line.strip_prefix("TN:") {
                test = name;
            } else if let Some(path) = line.strip_prefix("SF:") {
                record = Some(self.0.entry(test.into()).or_default().0.entry(path.into()).or_default());
            } else if line != "end_of_record" {
                let foreign =
                    || io::Error::other(format!("its line {number} is not lcov as flatsat writes it"));
                record.as_mut().and_then(|record| record.add_text(line)).ok_or_else(foreign)?;
            }
        }
        Ok(())
    }
}

fn write_totals(f: &mut fmt::Formatter, key: &str, counts: impl Iterator<Item = u64>) -> fmt::Result {
    let (found, hit) = counts.fold((0, 0), |(found, hit), count| (found + 1, hit + u64::from(count > 0)));
    writeln!(f, "{key}F:{found}\n{key}H:{hit}")
}

impl fmt::Display for Tracefile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let records =
            self.0.iter().flat_map(|(test, report)| report.0.iter().map(move |it| (test, it.0, it.1)));
        // lcov drops a record without lines.
        for (test, path, Record { functions, branches, lines }) in records.filter(|it| !it.2.lines.is_empty())
        {
            writeln!(f, "TN:{test}\nSF:{path}")?;
            functions.iter().try_for_each(|(name, (line, _))| writeln!(f, "FN:{line},{name}"))?;
            functions.iter().try_for_each(|(name, (_, count))| writeln!(f, "FNDA:{count},{name}"))?;
            write_totals(f, "FN", functions.values().map(|function| function.1))?;
            for ((line, number), counts) in branches {
                for (way, count) in counts.iter().enumerate() {
                    let count: &dyn fmt::Display = if *counts == [0; 2] { &"-" } else { count };
                    writeln!(f, "BRDA:{line},{number},{way},{count}")?;
                }
            }
            write_totals(f, "BR", branches.values().flatten().copied())?;
            lines.iter().try_for_each(|(line, count)| writeln!(f, "DA:{line},{count}"))?;
            write_totals(f, "L", lines.values().copied())?;
            writeln!(f, "end_of_record")?;
        }
        Ok(())
    }
}
