//! Every format, read back as its readers would.

use serde_json::{Value, json};

use crate::scratch::Scratch;
use crate::stories::project;

pub const SHOP: &str = "\
$when cart.checkout (total > 0)
=> pay.charge (amount = total)
=> $if (payload == 'ok') mail.receipt (total)
=> $else cart.hold

$mock pay.charge => (payload = 'ok')
$when cart.view => (shown = true)
";

pub const MIXED: &str = "\
## Receipts
$cases
| total | charged |
|-------|---------|
| 5     | 5       |
| 7     | 8       |

$send cart.checkout (total = row.total)
$expect pay.charge (amount == row.charged)

## Holds
$send cart.checkout (total = 1)
$expect not cart.hold
$expect not cart.hold
$expect cart.hold $if (false)
";

const WEAK: &str = "$send cart.checkout (total = 5)\n$expect mail.receipt\n";

/// What means something in one format or another.
pub const MARKUP: &str =
    "]]></script><img src=x>&amp; # SKIP 5%0A ::error::a;b,c ##[group] `$$` \\";
const FORMATS: [&str; 7] = ["text", "json", "junit", "tap", "github", "html", "lcov"];

/// Runs `test` with a report of each format, in a file of the format's name.
fn report_all(project: Scratch, flags: &[&str], status: i32) -> Scratch {
    let reports = FORMATS.map(|format| format!("--report={format}=out/{format}"));
    let ran = project.run(
        &[
            &["test"],
            &reports.each_ref().map(String::as_str)[..],
            flags,
        ]
        .concat(),
    );
    assert_eq!(ran.status, status, "{ran:#?}");
    project
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

/// One attribute of each element with this tag.
fn attributes(xml: &str, tag: &str, attribute: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let elements = document.descendants().filter(|node| node.has_tag_name(tag));
    elements
        .map(|element| element.attribute(attribute).unwrap().to_owned())
        .collect()
}

fn starting<'t>(text: &'t str, start: &str) -> Vec<&'t str> {
    text.lines()
        .filter(|line| line.starts_with(start))
        .collect()
}

#[test]
fn each_format_shows_passes_failures_and_skips() {
    let saved = report_all(project(SHOP, MIXED), &[], 1);
    let timeless = regex::Regex::new(r#"time="[0-9.]+""#).unwrap();
    insta::assert_snapshot!(
        "junit",
        timeless.replace_all(&saved.read("out/junit"), r#"time="0""#)
    );
    for format in ["tap", "github", "lcov"] {
        insta::assert_snapshot!(format, saved.read(&format!("out/{format}")));
    }
    for format in ["text", "tap", "github"] {
        let ran = saved
            .run(&["test", "--coverage", "--format", format])
            .gives(1, &saved.read(&format!("out/{format}")));
        assert!(
            ran.out.ends_with("3 passed, 1 failed, 1 skipped\n"),
            "{}",
            ran.out
        );
    }
    insta::assert_snapshot!(
        "mermaid",
        saved
            .run(&["run", "stories/shop.story", "--format", "mermaid"])
            .out
    );
}

#[test]
fn json_has_each_row_with_its_trace() {
    let project = project(SHOP, MIXED);
    for command in ["test", "run"] {
        let report = parse(
            &project
                .run(&[command, "stories/shop.story", "--format", "json"])
                .out,
        );
        assert_eq!(report["status"], "failed");
        assert_eq!(
            report["totals"],
            json!({"passed": 3, "failed": 1, "skipped": 1})
        );
        let scenes = &report["stories"][0]["scenes"];
        assert_eq!(scenes[0]["trace"][4]["kind"], "assignment");
        assert_eq!(scenes[1]["row"], "row 2: total = 7, charged = 8");
        assert_eq!(scenes[1]["checks"][0]["status"], "failed");
        assert_eq!(
            scenes[1]["checks"][0]["at"],
            json!({"file": "stories/shop.story", "line": 9, "column": 1})
        );
        assert_eq!(scenes[2]["trace"][2]["value"], json!({"amount": 1}));
    }
}

#[test]
fn json_keeps_numbers_exact() {
    let project = project(
        SHOP,
        "$send cart.checkout (total = 0.10000000000000000001)\n$expect mail.receipt",
    );
    assert!(
        project
            .run(&["test", "--format", "json"])
            .out
            .contains(r#""value":{"total":0.10000000000000000001}"#)
    );
}

#[test]
fn what_did_not_load_is_an_error_in_every_format() {
    let broken = [
        (
            project(SHOP, WEAK).file("stories/typo.story", "$expct a.b"),
            Some("stories/typo.story"),
        ),
        (project("$when (", WEAK), Some("specs/shop.spec")),
        (project(SHOP, "$send cart.view"), None),
        (Scratch::new(), None),
    ];
    for (project, file) in broken {
        let saved = report_all(project, &[], 2);
        assert!(saved.read("out/text").contains("(did not load)"));
        let json = parse(&saved.read("out/json"));
        assert_eq!(
            (&json["status"], json["errors"][0]["at"]["file"].as_str()),
            (&json!("error"), file)
        );
        assert_eq!(
            attributes(&saved.read("out/junit"), "testsuites", "errors"),
            ["1"]
        );
        assert_eq!(starting(&saved.read("out/tap"), "not ok").len(), 1);
        assert_eq!(starting(&saved.read("out/github"), "::error ").len(), 1);
        assert!(saved.read("out/html").contains("<h1 class=\"failed\">"));
        assert!(
            FORMATS
                .iter()
                .all(|format| !saved.read(&format!("out/{format}")).contains("100% "))
        );
        if let Some(file) = file {
            assert!(
                saved
                    .read("out/lcov")
                    .contains(&format!("SF:{file}\nDA:1,0\n"))
            );
            let diagram = saved.run(&[
                "run",
                if file.ends_with(".story") {
                    file
                } else {
                    "stories/shop.story"
                },
                "--format=mermaid",
            ]);
            assert!(
                diagram.status == 2 && diagram.out.contains("did not load"),
                "{diagram:#?}"
            );
        }
    }
}

#[test]
fn unnoticed_changes_and_low_coverage_fail_every_format() {
    for (flag, words) in [
        ("--mutate", "`total > 0` to `total >= 0`"),
        ("--fail-under=90", "under 90%"),
    ] {
        let saved = report_all(project(SHOP, WEAK), &[flag], 1);
        assert!(
            attributes(&saved.read("out/junit"), "failure", "message")
                .iter()
                .any(|text| text.contains(words))
        );
        assert!(
            saved.read("out/tap").contains(words) && saved.read("out/tap").contains("\nnot ok 2 ")
        );
        let escaped = words.replace('%', "%25");
        assert!(
            starting(&saved.read("out/github"), "::error ")
                .iter()
                .any(|line| line.contains(&escaped))
        );
        assert!(saved.read("out/html").contains(&words.replace('>', "&gt;")));
        let json = parse(&saved.read("out/json"));
        assert_eq!(json["status"], "failed");
        assert_eq!(
            json["mutation"].to_string().contains(words),
            flag == "--mutate"
        );
        assert_eq!(json["coverage"]["items"][1]["lack"], "never false");
    }
}

#[cfg(unix)]
#[test]
fn users_text_stays_text() {
    let unprintable = "\u{1b}[31m\u{0}\u{7}\u{ffff}\u{2028}";
    let (heading, path) = (
        format!("a {MARKUP}{unprintable} z"),
        "stories/a,b:%0A\nok 9 <i>#.story",
    );
    let value = Value::from(format!(
        "{MARKUP}{unprintable}\nok 7\r::warning::\nend_of_record"
    ))
    .to_string();
    let story = format!(
        "## {heading}\n$send say (text = {value})\n$expect (text == 1)\n$send say (text = {value})\n$expect error"
    );
    let project = Scratch::new()
        .file(
            "specs/a\nDA:9,9.spec",
            format!("{heading}\n\n$when say (text) => diesel.throw (msg = text)"),
        )
        .file(path, story)
        .file("stories/broken.story", format!("$send ({heading}"));
    let saved = report_all(project, &[], 2);
    let diagram = saved.run(&["run", path, "--format", "mermaid"]).out;
    let [text, json, junit, tap, github, html, lcov] =
        FORMATS.map(|format| saved.read(&format!("out/{format}")));
    for report in [&text, &json, &junit, &tap, &github, &html, &lcov, &diagram] {
        assert!(
            !report.contains(|c: char| c.is_control() && c != '\n'),
            "{report}"
        );
    }

    let json = parse(&json);
    let scene = &json["stories"][0]["scenes"][0];
    assert_eq!(
        (&scene["heading"], &scene["at"]["file"]),
        (&json!(verdict::printable(&heading)), &json!(path))
    );
    assert_eq!(scene["trace"][0]["value"]["text"], parse(&value));

    let names = attributes(&junit, "testcase", "name");
    assert!(
        names[0].starts_with(&format!("a {MARKUP}\\u001b")),
        "{names:?}"
    );

    let points = [starting(&tap, "ok "), starting(&tap, "not ok ")].concat();
    assert_eq!(
        (points.len(), tap.lines().nth(1).unwrap()),
        (names.len(), &*format!("1..{}", names.len()))
    );
    let directive = regex::Regex::new(r"^([^\\#]|\\.)*#").unwrap();
    assert_eq!(
        points
            .iter()
            .filter(|point| directive.is_match(point))
            .count(),
        0,
        "{tap}"
    );
    let first_block = tap
        .split_once("  ---\n")
        .unwrap()
        .1
        .split_once("  ...\n")
        .unwrap()
        .0;
    assert!(
        serde_yaml::from_str::<Value>(first_block).unwrap()["details"]
            .as_str()
            .unwrap()
            .contains(MARKUP)
    );

    assert_eq!(
        starting(&github, "::").len(),
        github.lines().count() - 2,
        "{github}"
    );
    assert!(github.starts_with(
        "::error file=stories/a%2Cb%3A%250A\\nok 9 <i>#.story,line=3,title=failed::a ]]>"
    ));
    assert!(github.contains("5%250A ::error::"));
    assert_eq!(saved.run(&["test", "--format", "github"]).err, "");

    assert!(
        !["<img", "</script", "<i>"]
            .iter()
            .any(|tag| html.contains(tag))
    );
    assert!(html.contains("&lt;img src=x&gt;&amp;amp;"));
    assert!(starting(&lcov, "DA:9").is_empty(), "{lcov}");

    let entity = regex::Regex::new("#[0-9]+;").unwrap();
    for (_, words) in diagram.lines().filter_map(|line| line.split_once(':')) {
        let rest = entity.replace_all(words, "");
        assert!(
            !rest.contains(['#', ';', '%', '<', ':', '`', '\\']) && !rest.contains("$$"),
            "{words}"
        );
    }
}

#[test]
fn credentials_written_in_a_spec_stay_out_of_every_format() {
    let (host, requests) = crate::http_calls::serve();
    let call = format!("snakk.json (headers = {{token: 's3cr3t'}}, url = 'http://{host}/')");
    let spec = format!("$when fetch => {call}\n$when refetch => {call}");
    let story = "$send fetch\n$expect (payload.price > 0)";
    let saved = report_all(
        project(&spec, story),
        &["--allow-net", &host, "--mutate"],
        1,
    );
    assert!(requests.recv().unwrap().contains("s3cr3t"));
    for format in FORMATS {
        assert!(
            !saved.read(&format!("out/{format}")).contains("s3cr3t"),
            "{format}"
        );
    }
    assert!(saved.read("out/html").contains("token: '***'"));
}

#[test]
fn a_file_is_never_coloured_and_stdout_keeps_its_text() {
    let project = project(SHOP, WEAK);
    let ran = project.run(&[
        "test",
        "--color=always",
        "--report=text=t.txt",
        "--report=json=r.json",
    ]);
    assert!(
        ran.out.contains('\u{1b}') && !ran.out.contains("cart.checkout"),
        "{}",
        ran.out
    );
    project.run(&["test"]).gives(0, &project.read("t.txt"));
}

#[test]
fn a_report_that_cannot_be_written_is_an_error_and_stops_no_other() {
    let project = project(SHOP, WEAK);
    let ran = project
        .run(&["test", "--report", "junit=stories", "--report", "tap=t.tap"])
        .says("cannot write stories");
    assert!(
        ran.status == 2
            && ran.out.ends_with("1 passed, 0 failed\n")
            && project.read("t.tap").contains("\nok 1")
    );

    let refused = |flags: &[&str], words| {
        project
            .run(&[&["test"], flags].concat())
            .gives(2, "")
            .says(words)
    };
    refused(&["--report", "junit"], "junit=report.xml");
    refused(&["--report", "xml=a"], "the formats are");
    refused(
        &["--report", "text=stories/shop.story"],
        "may not take the place",
    );
    refused(&["--report", "tap=a", "--report", "json=a"], "both go to a");
    refused(&["--format", "html"], "possible values");
    #[cfg(target_os = "linux")]
    assert_eq!(
        project
            .run(&["test", "--report", "html=/dev/full"])
            .says("cannot write /dev/full")
            .status,
        2
    );
}

#[test]
fn lcov_has_no_count_that_another_contradicts() {
    let spec = "$when a (n > 0 || m > 0) => (payload = twice(n))
$when a (n > 0) => (z = if n > 5 then n > 9 else 0)
$when a (n < 0) => never.sent
$when b => never.sent
$def twice(n) = if n > 0 then 2 * n else 0
$when c => never.sent";
    let project = crate::stories::project(spec, "$send a (n = 1)\n$expect (payload == 2)");
    let lcov = report_all(project, &[], 0).read("out/lcov");
    assert_eq!(
        starting(&lcov, "DA:").join(" "),
        "DA:1,1 DA:2,1 DA:3,0 DA:4,0 DA:5,1 DA:6,0"
    );
    assert_eq!(
        starting(&lcov, "BRDA:3").join(" "),
        "BRDA:3,0,0,- BRDA:3,0,1,-"
    );
    assert_eq!(
        starting(&lcov, "FNDA:").join(" "),
        "FNDA:1,a:1 FNDA:1,a:2 FNDA:0,c:6"
    );
}

#[test]
fn an_annotation_fits_what_github_shows() {
    let spec = "$when a => ctx.foreach (list = [1..150], item = 'i', msg = 'b', note = 'éééééééééééééééééééé')";
    let project = crate::stories::project(spec, "$send a (n = 0)\n$expect b.never");
    let github = report_all(project, &[], 1).read("out/github");
    let (_, message) = starting(&github, "::error")[0]
        .split_once("failed::")
        .unwrap();
    let message = message.replace("%0A", "\n");
    assert!(
        message.len() <= 4096 && message.contains("cut to fit"),
        "{message}"
    );
}
