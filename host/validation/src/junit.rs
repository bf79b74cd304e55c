//! The results as JUnit XML: a test case for each paragraph, skipped if it was not run.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::{Finding, Report, Verdict};

/// A model's fault may say anything, and XML 1.0 cannot hold all characters.
fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' || matches!(c, '\u{FFFE}' | '\u{FFFF}'), "\u{FFFD}")
}

impl Report {
    pub fn write_junit(&self, file: impl Write) -> io::Result<()> {
        let ([_, failed, not_run], suite) = (self.counts(), plain(&self.title));
        let numbers = [self.findings.len(), failed, not_run].map(|number| number.to_string());
        let time = format!("{:.6}", self.wall().as_secs_f64());
        let totals = [
            ("name", &*suite),
            ("tests", &numbers[0]),
            ("failures", &numbers[1]),
            ("errors", "0"),
            ("skipped", &numbers[2]),
            ("time", &time),
        ];
        let mut xml = Writer::new_with_indent(file, b' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites").write_inner_content(|xml| {
            let cases = |xml: &mut _| self.findings.iter().try_for_each(|one| write_case(xml, &suite, one));
            xml.create_element("testsuite").with_attributes(totals).write_inner_content(cases).map(drop)
        })?;
        writeln!(xml.get_mut())
    }
}

fn write_case(xml: &mut Writer<impl Write>, suite: &str, finding: &Finding) -> io::Result<()> {
    let name = format!("{} {}", finding.number, finding.title);
    let time = format!("{:.6}", finding.wall.as_secs_f64());
    let case = xml.create_element("testcase");
    let written = case.with_attributes([("name", &*name), ("classname", suite), ("time", &time)]);
    let written = written.write_inner_content(|xml| {
        if let Some(why) = finding.verdict.reason() {
            let tag = if matches!(finding.verdict, Verdict::Failed(_)) { "failure" } else { "skipped" };
            xml.create_element(tag).with_attribute(("message", &*plain(why))).write_empty()?;
        }
        let output = plain(&finding.to_string());
        xml.create_element("system-out").write_text_content(BytesText::new(&output)).map(drop)
    });
    written.map(drop)
}
