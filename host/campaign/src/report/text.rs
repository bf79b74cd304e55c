//! The results as the terminal shows them.

use std::fmt::{self, Display, Formatter};

use super::words;
use crate::results::{PropertyResult, Results};

/// The rest are in the report.
const CRASHES_SHOWN: usize = 5;

impl Display for Results {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for property in &self.properties {
            self.write_property(f, property)?;
        }
        let shown = &self.crashes[..self.crashes.len().min(CRASHES_SHOWN)];
        for crash in shown {
            let variant = self.variant_label(&crash.variant);
            writeln!(f, "Run {}{variant}, with seed {}, crashed: {}", crash.run, crash.seed, crash.message)?;
            write_replay(f, crash.replay.as_deref())?;
        }
        if self.crashed() > shown.len() as u64 {
            writeln!(f, "... and {} more.", self.crashed() - shown.len() as u64)?;
        }
        if !self.replayable {
            writeln!(f, "Not replayable. {}", words::NOT_REPLAYABLE)?;
        }
        let (headline, detail) = words::conclusion(self);
        writeln!(f, "{} runs in {:.2} s, from seed {}.", self.runs, self.wall_s, self.seed)?;
        write!(f, "{headline} {detail}")
    }
}

impl Results {
    fn variant_label(&self, variant: &str) -> String {
        if self.variants.len() > 1 { format!(" [{variant}]") } else { String::new() }
    }

    fn write_property(&self, f: &mut Formatter<'_>, property: &PropertyResult) -> fmt::Result {
        writeln!(f, "{}{}: {}", property.name, self.variant_label(&property.variant), property.description)?;
        writeln!(
            f,
            "  probability  {}, {} {}, held in {} of {} runs",
            words::estimate(property.estimate),
            words::interval_label(self),
            words::interval(property.interval),
            property.counts.successes(),
            property.counts.runs(),
        )?;
        writeln!(f, "  thresholds   {}", words::thresholds(property))?;
        if let Some(requirement) = property.requirement {
            writeln!(f, "  required     {}: {}", requirement.probability, words::standing(requirement))?;
        }
        for caveat in words::caveats(property) {
            writeln!(f, "  note         {caveat}")?;
        }
        if let Some(failing) = &property.failing_run {
            writeln!(f, "  example      {}", words::violation(failing))?;
            write_replay(f, failing.replay.as_deref())?;
        }
        writeln!(f)
    }
}

fn write_replay(f: &mut Formatter<'_>, command: Option<&str>) -> fmt::Result {
    command.map_or(Ok(()), |command| writeln!(f, "  replay       {command}"))
}
