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

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let groups = groups(report);
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    element(&mut xml, "testsuites", summary("verdict", &groups))
        .write_inner_content(|xml| groups.iter().try_for_each(|group| write_group(group, xml)))?;
    writeln!(xml.into_inner())
}

fn summary(name: &str, groups: &[Group<'_>]) -> [(&'static str, String); 6] {
    let cases = || groups.iter().flat_map(|group| &group.cases);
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
                groups.iter().map(|group| group.seconds).sum::<f64>()
            ),
        ),
    ]
}

fn write_group(group: &Group<'_>, xml: &mut Xml<'_>) -> io::Result<()> {
    // GitLab keeps only the first test of each name, which could hide a failure.
    let mut seen = HashMap::<&str, usize>::default();
    let write_cases = |xml: &mut Xml<'_>| {
        group.cases.iter().try_for_each(|case| {
            let count = *seen
                .entry(&case.name)
                .and_modify(|count| *count += 1)
                .or_insert(1);
            let name = if count > 1 {
                format!("{} ({count})", case.name)
            } else {
                case.name.clone()
            };
            write_case(group, name, case, xml)
        })
    };
    element(
        xml,
        "testsuite",
        summary(group.name, std::slice::from_ref(group)),
    )
    .write_inner_content(write_cases)?;
    Ok(())
}

fn write_case(
    group: &Group<'_>,
    name: String,
    case: &Case<'_>,
    xml: &mut Xml<'_>,
) -> io::Result<()> {
    let place = case.span.map(|span| {
        [
            ("file", printable(span.source().name()).into()),
            ("line", span.line().to_string()),
        ]
    });
    let attributes = [("classname", class_name(group.name)), ("name", name)]
        .into_iter()
        .chain(place.into_iter().flatten());
    let testcase = element(xml, "testcase", attributes);
    let write_trouble = |tag, xml: &mut Xml<'_>| {
        let details = legal(&case.details.join("\n"));
        element(xml, tag, [("message", case.message.clone())])
            .write_text_content(BytesText::new(&details))
            .map(drop)
    };
    match case.ending {
        Ending::Passed => testcase.write_empty(),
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
