//! The results as JUnit XML: a test case for each paragraph, skipped if it was not run.

use std::io::{self, Write};

use flatsat_page::junit::{self, Case, Problem};

use crate::{Finding, Report, Verdict};

impl Report {
    pub fn write_junit(&self, file: impl Write) -> io::Result<()> {
        junit::write(file, &self.title, &self.findings.iter().map(case).collect::<Vec<_>>())
    }
}

fn case(finding: &Finding) -> Case<'_> {
    let problem =
        if matches!(finding.verdict, Verdict::Failed(_)) { Problem::Failure } else { Problem::Skipped };
    Case {
        name: format!("{} {}", finding.number, finding.title),
        attributes: Vec::new(),
        wall: finding.wall,
        problem: finding.verdict.reason().map(|why| (problem, why, String::new())),
        output: finding.to_string(),
    }
}
