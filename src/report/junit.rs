//! JUnit XML.

use std::io::{self, Write};

use foldhash::HashMap;
use itertools::Itertools;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::writer::ElementWriter;

use super::Report;
use super::cases::{Case, Ending, Group, groups};
use crate::value::printable;

type Xml<'o> = Writer<&'o mut dyn Write>;

/// A suite of a JUnit report.
pub(super) struct TestSuite {
    pub name: String,
    pub seconds: f64,
    pub cases: Vec<TestCase>,
}

/// A case of a JUnit report. Its texts, but for the name of its file, are safe to print.
pub(super) struct TestCase {
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub ending: Ending,
    pub message: String,
    /// All that is known of what went wrong. Of a case that passed, it is the output.
    pub details: String,
}

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let case = |case: Case<'_>| TestCase {
        name: case.name,
        file: case.span.map(|span| span.source().name().into()),
        line: case.span.map(|span| span.line() as u64),
        ending: case.ending,
        details: match case.ending {
            Ending::Passed => case.message.clone(),
            _ => case.details.join("\n"),
        },
        message: case.message,
    };
    let suite = |group: Group<'_>| TestSuite {
        name: group.name.into(),
        seconds: group.seconds,
        cases: group.cases.into_iter().map(case).collect(),
    };
    write_suites(&groups(report).into_iter().map(suite).collect_vec(), out)
}

pub(super) fn write_suites(suites: &[TestSuite], out: &mut dyn Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    element(&mut xml, "testsuites", summary("verdict", suites))
        .write_inner_content(|xml| suites.iter().try_for_each(|suite| write_suite(suite, xml)))?;
    writeln!(xml.into_inner())
}

fn summary(name: &str, suites: &[TestSuite]) -> [(&'static str, String); 6] {
    let cases = || suites.iter().flat_map(|suite| &suite.cases);
    let count = |ending| {
        cases()
            .filter(|case| case.ending == ending)
            .count()
            .to_string()
    };
    [
        ("name", name.into()),
        ("tests", cases().count().to_string()),
        ("failures", count(Ending::Failed)),
        ("errors", count(Ending::Unloaded)),
        ("skipped", count(Ending::Skipped)),
        (
            "time",
            format!(
                "{:.3}",
                suites.iter().map(|suite| suite.seconds).sum::<f64>()
            ),
        ),
    ]
}

fn write_suite(suite: &TestSuite, xml: &mut Xml<'_>) -> io::Result<()> {
    // GitLab keeps only the first test of each name, which could hide a failure.
    let mut seen = HashMap::<&str, usize>::default();
    let write_cases = |xml: &mut Xml<'_>| {
        suite.cases.iter().try_for_each(|case| {
            let count = *seen
                .entry(&case.name)
                .and_modify(|count| *count += 1)
                .or_insert(1);
            let name = if count > 1 {
                format!("{} ({count})", case.name)
            } else {
                case.name.clone()
            };
            write_case(suite, name, case, xml)
        })
    };
    element(
        xml,
        "testsuite",
        summary(&suite.name, std::slice::from_ref(suite)),
    )
    .write_inner_content(write_cases)?;
    Ok(())
}

fn write_case(
    suite: &TestSuite,
    name: String,
    case: &TestCase,
    xml: &mut Xml<'_>,
) -> io::Result<()> {
    let place = [
        case.file
            .as_ref()
            .map(|file| ("file", printable(file).into())),
        case.line.map(|line| ("line", line.to_string())),
    ];
    let attributes = [("classname", class_name(&suite.name)), ("name", name)]
        .into_iter()
        .chain(place.into_iter().flatten());
    let testcase = element(xml, "testcase", attributes);
    let details = legal(&case.details);
    let write_trouble = |tag, xml: &mut Xml<'_>| {
        element(xml, tag, [("message", case.message.clone())])
            .write_text_content(BytesText::new(&details))
            .map(drop)
    };
    match case.ending {
        Ending::Passed if details.is_empty() => testcase.write_empty(),
        Ending::Passed => testcase.write_inner_content(|xml| {
            let output = xml.create_element("system-out");
            output
                .write_text_content(BytesText::new(&details))
                .map(drop)
        }),
        Ending::Skipped => testcase
            .write_inner_content(|xml| xml.create_element("skipped").write_empty().map(drop)),
        Ending::Failed => testcase.write_inner_content(|xml| write_trouble("failure", xml)),
        Ending::Unloaded => testcase.write_inner_content(|xml| write_trouble("error", xml)),
    }?;
    Ok(())
}

/// Jenkins reads what stands before the last dot as a package, so `stories/shop.story` is `stories.shop`.
fn class_name(path: &str) -> String {
    let path = path.strip_suffix(".story").unwrap_or(path);
    let parts = path
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "."));
    parts.map(|part| part.replace('.', "_")).join(".")
}

fn element<'x, 'o>(
    xml: &'x mut Xml<'o>,
    tag: &'static str,
    attributes: impl IntoIterator<Item = (&'static str, String)>,
) -> ElementWriter<'x, &'o mut dyn Write> {
    let element = xml.create_element(tag);
    attributes
        .into_iter()
        .fold(element, |element, (name, value)| {
            element.with_attribute((name, &*legal(&value)))
        })
}

/// These two are not control characters, and yet XML has no way to write them.
fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
