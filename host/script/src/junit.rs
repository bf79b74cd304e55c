//! Results as JUnit XML.

use std::io::{self, Write};
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::{Outcome, Verdict};

/// One script's result.
pub struct Case {
    pub file: String,
    pub outcome: Outcome,
    pub wall: Duration,
}

/// XML 1.0 cannot hold most control characters, even as references, so they are spelt out.
fn representable(text: &str) -> String {
    let is_spelt = |c: char| c.is_control() && c != '\n' && c != '\t' || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    text.chars().map(|c| if is_spelt(c) { c.escape_default().collect() } else { String::from(c) }).collect()
}

pub fn write_junit(file: impl Write, suite: &str, cases: &[Case]) -> io::Result<()> {
    let count = |is: fn(&Verdict) -> bool| cases.iter().filter(|case| is(&case.outcome.verdict)).count();
    let suite = representable(suite);
    let totals = [
        ("name", suite.clone()),
        ("tests", cases.len().to_string()),
        ("failures", count(|verdict| matches!(verdict, Verdict::Failed(_))).to_string()),
        ("errors", count(|verdict| matches!(verdict, Verdict::Error(_))).to_string()),
        ("time", seconds(cases.iter().map(|case| case.wall).sum())),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let mut xml = Writer::new_with_indent(file, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
        let write_cases = |xml: &mut _| cases.iter().try_for_each(|case| write_case(xml, &suite, case));
        xml.create_element("testsuite").with_attributes(totals()).write_inner_content(write_cases).map(drop)
    })?;
    writeln!(xml.get_mut())?;
    xml.get_mut().flush()
}

fn seconds(wall: Duration) -> String {
    format!("{:.6}", wall.as_secs_f64())
}

fn write_case(xml: &mut Writer<impl Write>, suite: &str, case: &Case) -> io::Result<()> {
    let (name, checks, time) =
        (representable(&case.file), case.outcome.checks.to_string(), seconds(case.wall));
    let attributes =
        [("name", &*name), ("classname", suite), ("file", &name), ("assertions", &checks), ("time", &time)];
    let problem = match &case.outcome.verdict {
        Verdict::Passed => None,
        Verdict::Failed(problem) => Some(("failure", problem)),
        Verdict::Error(problem) => Some(("error", problem)),
    };
    let element = xml.create_element("testcase").with_attributes(attributes);
    let written = element.write_inner_content(|xml| {
        if let Some((tag, problem)) = problem {
            xml.create_element(tag)
                .with_attribute(("message", representable(&problem.cause).as_str()))
                .write_text_content(BytesText::new(&representable(&problem.to_string())))?;
        }
        if !case.outcome.output.is_empty() {
            xml.create_element("system-out")
                .write_text_content(BytesText::new(&representable(&case.outcome.output)))?;
        }
        Ok(())
    });
    written.map(drop)
}
