//! The reports of `verdict audit`, on plain findings and on hostile names and messages.

use serde_json::{Value as Json, json};

use crate::scratch::{Ran, Scratch};

const FORMATS: [&str; 5] = ["text", "json", "github", "junit", "sarif"];

const POLICIES: &str = r#"
$policy pinned "An image has a fixed tag"
  when kind == 'Pod'
  each c in containers
  require c.image notEndsWith ':latest'
  else "${c.name} uses ${c.image}"

$policy <warn> scaled
  when kind == 'Pod'
  require replicas > 1
  else "too few"

$policy has_kind
  require kind is defined

$policy ported
  when kind == 'Service'
  require port > 0
"#;

const POD: &str = "kind: Pod\nreplicas: 1\ncontainers:\n  - name: web\n    image: nginx:latest\n";

/// Every record with an `ok` of false is a finding, with its `say` as the message.
const ECHO: &str = "$policy echo\n  require ok\n  else \"${say}\"\n";

fn shop() -> Scratch {
    Scratch::new()
        .file("a.spec", POLICIES)
        .file("deploy/web.yaml", POD)
}

fn audit(scratch: &Scratch, path: &str, format: &str) -> Ran {
    scratch.run(&["audit", path, "-s", "a.spec", "--format", format])
}

fn sarif_run(ran: &Ran) -> Json {
    let log: Json = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0].clone()
}

/// The class, name and first child of each test case.
fn junit_cases(ran: &Ran) -> Vec<String> {
    let xml = roxmltree::Document::parse(&ran.out).unwrap();
    let cases = xml
        .descendants()
        .filter(|node| node.has_tag_name("testcase"));
    cases
        .map(|case| {
            let child = case
                .first_element_child()
                .map_or("passed", |child| child.tag_name().name());
            format!(
                "{} | {} | {child}",
                case.attribute("classname").unwrap(),
                case.attribute("name").unwrap()
            )
        })
        .collect()
}

#[test]
fn text_underlines_each_value_and_ends_in_the_counts() {
    let expected = "\
warning[scaled]: too few
 --> deploy/web.yaml:2:11
  |
2 | replicas: 1
  |           ^

error[pinned]: web uses nginx:latest
 --> deploy/web.yaml:5:12
  |
5 |     image: nginx:latest
  |            ^^^^^^^^^^^^

1 file: 1 failed, 1 warned, 0 waived, 1 passed; applied to nothing: ported
";
    audit(&shop(), "deploy", "text").gives(1, expected);
}

#[test]
fn the_underline_follows_tabs_wide_characters_and_cuts() {
    let long = "x".repeat(100_000);
    let scratch = Scratch::new()
        .file("a.spec", ECHO)
        .file("a.tsv", "say\tok\n日本\u{1b}\tfalse\n")
        .file(
            "a.json",
            format!(r#"{{"a":"{long}","ok":false,"say":"no","b":"{long}"}}"#),
        );
    let out = audit(&scratch, "a.tsv", "text").out;
    assert!(
        out.contains("a.tsv:2:5\n  |\n2 | 日本\\u001b    false\n  |               ^^^^^\n"),
        "{out}"
    );
    let out = audit(&scratch, "a.json", "text").out;
    let lines: Vec<_> = out.lines().collect();
    assert_eq!(lines[1], " --> a.json:1:100014");
    assert!(
        lines[3].starts_with("1 | …x") && lines[3].ends_with("x…") && out.len() < 500,
        "{out}"
    );
    let underlined = lines[3]
        .chars()
        .zip(lines[4].chars())
        .filter(|(_, mark)| *mark == '^');
    assert_eq!(underlined.map(|(c, _)| c).collect::<String>(), "false");
}

#[test]
fn json_has_a_line_for_each_finding() {
    audit(&shop(), "deploy", "json").gives(1, concat!(
        r#"{"policy":"scaled","level":"warning","message":"too few","file":"deploy/web.yaml","line":2,"column":11,"path":"replicas"}"#,
        "\n",
        r#"{"policy":"pinned","level":"error","message":"web uses nginx:latest","file":"deploy/web.yaml","line":5,"column":12,"path":"containers[0].image"}"#,
        "\n",
    ));
}

#[test]
fn github_annotates_files_by_their_names_in_the_repository() {
    let expected = "\
::warning file=deploy/web.yaml,line=2,col=11,title=scaled::deploy/web.yaml:2:11: too few
::error file=deploy/web.yaml,line=5,col=12,title=pinned::deploy/web.yaml:5:12: web uses nginx:latest
1 file: 1 failed, 1 warned, 0 waived, 1 passed; applied to nothing: ported
";
    audit(&shop(), "./deploy/web.yaml", "github").gives(1, expected);
}

#[test]
fn junit_fails_a_warning_only_when_strict() {
    let scratch = shop();
    assert_eq!(
        junit_cases(&audit(&scratch, "deploy", "junit")),
        [
            "pinned | deploy/web.yaml:5:12 | failure",
            "scaled | deploy/web.yaml:2:11 | system-out",
            "has_kind | has_kind | passed",
            "ported | ported | skipped",
        ]
    );
    let strict = scratch.run(&[
        "audit", "deploy", "-s", "a.spec", "--format", "junit", "--strict",
    ]);
    assert_eq!(
        junit_cases(&strict)[1],
        "scaled | deploy/web.yaml:2:11 | failure"
    );
    assert!(
        strict
            .out
            .contains(r#"tests="4" failures="2" errors="0" skipped="1""#)
    );
}

#[test]
fn sarif_has_rules_and_relative_uris() {
    let scratch = shop();
    let absolute = scratch.path("deploy").canonicalize().unwrap();
    let run = sarif_run(&audit(&scratch, absolute.to_str().unwrap(), "sarif"));
    let rule = &run["tool"]["driver"]["rules"][0];
    assert_eq!(rule["id"], "pinned");
    assert_eq!(rule["shortDescription"]["text"], "An image has a fixed tag");
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    assert_eq!(run["results"][0]["level"], "warning");
    assert_eq!(
        run["results"][1],
        json!({
            "ruleId": "pinned",
            "ruleIndex": 0,
            "level": "error",
            "message": {"text": "web uses nginx:latest"},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": "deploy/web.yaml"},
                "region": {"startLine": 5, "startColumn": 12},
            }}],
        })
    );
}

#[test]
fn an_unreadable_file_is_no_pass_in_any_report() {
    let scratch = shop().file("deploy/bad.toml", "a = 1\nb =\n");
    let report = |format| {
        let ran = audit(&scratch, "deploy", format);
        assert_eq!(ran.status, 2, "{format}");
        ran
    };
    assert!(
        report("text")
            .says("deploy/bad.toml:2:4")
            .out
            .contains("The audit is incomplete")
    );
    report("json").says("deploy/bad.toml:2:4");
    assert!(
        report("github")
            .out
            .contains("::error file=deploy/bad.toml,line=2,title=cannot be read::")
    );
    assert_eq!(
        junit_cases(&report("junit"))[0],
        "loading | deploy/bad.toml | error"
    );
    let invocation = &sarif_run(&report("sarif"))["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert_eq!(
        invocation["toolExecutionNotifications"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "deploy/bad.toml"}, "region": {"startLine": 2}})
    );
}

#[test]
fn no_report_shows_a_secret() {
    let spec = "$policy vault\n  require password startsWith 'vault:'\n  else \"${password} with ${token}\"\n";
    let scratch = Scratch::new()
        .file("a.spec", spec)
        .file(
            "in/a.json",
            r#"[{"token":"HUSH-1","password":"HUSH-2"},{"password":"vault:HUSH-3"}]"#,
        )
        .file(
            "in/b.yaml",
            "token: HUSH-4\npassword: |\n  HUSH-5\n  HUSH-6\n",
        )
        .file("in/c.csv", "token,password\nHUSH-7,HUSH-8\n")
        .file(
            "in/d.toml",
            "token = 'HUSH-9'\npassword = 'HUSH-10' # old_password = HUSH-11\n",
        );
    for format in FORMATS {
        let ran = audit(&scratch, "in", format);
        assert_eq!(ran.status, 1, "{}", ran.err);
        assert!(
            !ran.out.contains("HUSH") && !ran.err.contains("HUSH"),
            "{}",
            ran.out
        );
        assert!(ran.out.matches("*** with ***").count() >= 4, "{}", ran.out);
    }
}

#[cfg(unix)]
#[test]
fn hostile_names_and_messages_stay_text() {
    let name = "a:b,c %0A#?\"<&é\u{1b}\n::error::.json";
    let say = "]]></failure>\r\n::stop-commands::x %0A \u{1b}[2J\0\u{202e}\u{ffff} {0} [a](b)";
    let scratch = Scratch::new()
        .file("a.spec", ECHO)
        .file(name, json!({"ok": false, "say": say}).to_string());
    let [text, lines, github, junit, sarif] = FORMATS.map(|format| audit(&scratch, name, format));
    for ran in [&text, &github, &junit, &sarif] {
        assert_eq!(ran.status, 1, "{}", ran.err);
        assert!(
            !ran.out
                .contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{}",
            ran.out
        );
    }
    assert!(
        !text
            .out
            .lines()
            .any(|line| line.trim_start().starts_with("::"))
    );

    let line: Json = serde_json::from_str(&lines.out).unwrap();
    assert_eq!(
        (&line["file"], &line["message"]),
        (&json!(name), &json!(say))
    );

    assert_eq!(github.out.lines().count(), 2);
    let start = r#"::error file=a%3Ab%2Cc %250A#?"<&é\u001b\n%3A%3Aerror%3A%3A.json,line=1,col=7,title=echo::"#;
    assert!(
        github.out.starts_with(start) && github.out.contains("x %250A"),
        "{}",
        github.out
    );

    let xml = roxmltree::Document::parse(&junit.out).unwrap();
    let failure = xml
        .descendants()
        .find(|node| node.has_tag_name("failure"))
        .unwrap();
    assert!(
        failure
            .attribute("message")
            .unwrap()
            .starts_with(r"]]></failure>\r\n::stop")
    );

    let result = &sarif_run(&sarif)["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%3Ab%2Cc%20%250A%23%3F%22%3C%26%C3%A9%1B%0A%3A%3Aerror%3A%3A.json"
    );
    assert!(
        result["message"]["text"]
            .as_str()
            .unwrap()
            .ends_with(r"{{0}} \[a\](b)")
    );
}
