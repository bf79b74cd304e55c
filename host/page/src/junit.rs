//! Test results as JUnit XML.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::xml_text;

pub struct Case<'a> {
    pub name: String,
    /// Besides its name, class and time.
    pub attributes: Vec<(&'static str, String)>,
    pub wall: Duration,
    /// With a short message, and the whole text.
    pub problem: Option<(Problem, &'a str, String)>,
    pub output: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Problem {
    Failure,
    Error,
    Skipped,
}

pub fn write(file: impl Write, suite: &str, cases: &[Case]) -> io::Result<()> {
    let problems = || cases.iter().filter_map(|case| case.problem.as_ref());
    let count = |kind| problems().filter(|problem| problem.0 == kind).count().to_string();
    let suite = xml_text(suite);
    let totals = [
        ("name", suite.to_string()),
        ("tests", cases.len().to_string()),
        ("failures", count(Problem::Failure)),
        ("errors", count(Problem::Error)),
        ("time", seconds(cases.iter().map(|case| case.wall).sum())),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let mut xml = Writer::new_with_indent(BufWriter::new(file), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
        xml.create_element("testsuite")
            .with_attributes(totals())
            .with_attribute(("skipped", &*count(Problem::Skipped)))
            .write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, &suite, case)))
            .map(drop)
    })?;
    writeln!(xml.get_mut())?;
    xml.get_mut().flush()
}

fn seconds(wall: Duration) -> String {
    format!("{:.6}", wall.as_secs_f64())
}

fn write_case(xml: &mut Writer<impl Write>, suite: &str, case: &Case) -> io::Result<()> {
    let mut element = xml
        .create_element("testcase")
        .with_attributes([("name", &*xml_text(&case.name)), ("classname", suite)]);
    for (key, value) in case.attributes.iter().chain([&("time", seconds(case.wall))]) {
        element = element.with_attribute((*key, &*xml_text(value)));
    }
    let written = element.write_inner_content(|xml| {
        if let Some((problem, message, text)) = &case.problem {
            let tag = match problem {
                Problem::Failure => "failure",
                Problem::Error => "error",
                Problem::Skipped => "skipped",
            };
            xml.create_element(tag)
                .with_attribute(("message", &*xml_text(message)))
                .write_text_content(BytesText::new(&xml_text(text)))?;
        }
        if !case.output.is_empty() {
            xml.create_element("system-out").write_text_content(BytesText::new(&xml_text(&case.output)))?;
        }
        Ok(())
    });
    written.map(drop)
}
