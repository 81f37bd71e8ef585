//! The value that decided, and its place.

use super::{audit, compile};

const RECORD: &str = "
kind: Pod
limit: 2
runs-on: windows
caps: [NET, ADMIN]
ports: [80, 443, 80]
labels: {app: web, Team: shop}
jobs:
  lint: {steps: [{uses: a@v1}, {run: ls}]}
  test: {steps: [{run: ls}, {uses: b@main}]}
main:
  - {name: db, image: 'pg:17', cpu: 1, ok: true}
  - {name: web, image: 'nginx:latest', cpu: 4, security: {root: true}}
init:
  - {name: setup, image: 'sh:latest', cpu: x}
";

const FUNCTIONS: &str = "
$val most = 3
$def pinned(image) = image notEndsWith ':latest'
$def all_pinned(cs) = cs all (c => pinned(c.image))
$def both() = main + (init ?? [])
$def last_of(xs) = if len(xs) == 1 then xs[0] else last_of(xs[1..-1])
";

#[test]
fn a_finding_has_the_path_of_the_value_that_decided() {
    #[rustfmt::skip]
    let cases: &[(&str, &[&str])] = &[
        ("require limit > 5", &["limit"]),
        ("require most < limit", &["limit"]),
        ("require false", &["this"]),
        ("require this['runs-on'] == 'linux'", &["`runs-on`"]),
        ("require labels.owner is defined", &["labels.owner"]),
        ("require main[-1].cpu < 2", &["main[1].cpu"]),
        ("require limit == 2 && kind == 'Job' && limit == 3", &["kind"]),
        ("require kind != 'Pod' || limit > 5", &["limit"]),
        ("require not (kind == 'Pod' && limit == 2)", &["limit"]),
        ("require not (limit == 2 || kind == 'Pod')", &["limit"]),
        ("require if kind == 'Pod' then limit > 5 else true", &["limit"]),
        ("require if kind == 'Pod' then false else true", &["kind"]),
        ("require (gone ?? limit) > 5", &["limit"]),
        ("require (labels.gone ?? 0) > 5", &["labels.gone"]),
        ("require caps notContains 'ADMIN'", &["caps[1]"]),
        ("require 'ADMIN' notIn caps", &["caps[1]"]),
        ("require lower(kind) == 'job'", &["kind"]),
        ("require main all (c => c.cpu < most)", &["main[1].cpu"]),
        ("require main all (c => c.ok)", &["main[1].ok"]),
        ("require main all (c => c.security.root || c.name == 'db') && limit > 5", &["limit"]),
        ("require both() all (c => c.cpu > 0 || c.name == 'db')", &["init[0].cpu"]),
        ("require both() all (c => c.ok || c.name == 'web')", &["init[0].ok"]),
        ("require main exists (c => c.name == 'log')", &["main"]),
        ("require not (main exists (c => c.name == 'web'))", &["main[1].name"]),
        ("require jobs all (j => j.value.steps all (s => (s.uses ?? '') notEndsWith 'main'))", &["jobs.test.steps[1].uses"]),
        ("require len(main filter (c => c.cpu > 2)) == 0", &["main[1].cpu"]),
        ("require sum(main map (c => c.cpu)) < 2", &["main"]),
        ("require max(main map (c => c.cpu)) < 2", &["main[1].cpu"]),
        ("require reduce(main, 0, (n, c) => n + c.cpu) < 2", &["main"]),
        ("require all_pinned(main)", &["main[1].image"]),
        ("require pinned(labels.gone)", &["labels.gone"]),
        ("require last_of(main).cpu < 2", &["main[1].cpu"]),
        ("each c in main require false", &["main[0]", "main[1]"]),
        ("each c in main require not (c.security.root ?? false)", &["main[1].security.root"]),
        ("each c in main require c.cpu <= limit", &["main[1].cpu"]),
        ("each c in main require c.security.user != 0", &["main[0].security.user", "main[1].security.user"]),
        ("each c in both() require pinned(c.image)", &["main[1].image", "init[0].image"]),
        ("each c in main filter (c => c.cpu > 2) require c.name == ''", &["main[1].name"]),
        ("each i in main map (c => c.image) require pinned(i)", &["main[1].image"]),
        ("each i in main map (c => {tag: c.image}) require pinned(i.tag)", &["main[1].image"]),
        ("each c in flatten([init, main]) require c.name != 'db'", &["main[0].name"]),
        ("each p in sort(ports) require p != 80", &["ports[0]", "ports[2]"]),
        ("each k in keys(labels) require k == lower(k)", &["labels.Team"]),
        ("each l in labels require l.key == lower(l.key)", &["labels.Team"]),
        ("each k in ['app', 'tier'] require labels[k] is defined", &["labels.tier"]),
        ("each j in jobs each s in j.value.steps require s.run is defined", &["jobs.lint.steps[0].run", "jobs.test.steps[1].run"]),
        ("each s in values(jobs) flatMap (j => j.steps) require (s.uses ?? '') != 'b@main'", &["jobs.test.steps[1].uses"]),
    ];
    let mut wrong = Vec::new();
    for (clauses, expected) in cases {
        let results = audit(&format!("{FUNCTIONS}$policy p {clauses}"), RECORD);
        let paths: Vec<_> = results.findings.iter().map(|own| &own.path).collect();
        if paths != *expected || !results.is_complete() {
            wrong.push(format!("{clauses}: {paths:?} {}", results.mistakes));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_place_is_known_in_every_format_and_every_kind_of_list() {
    let audit = compile("$policy p when kind == 'Pod' require n < 5").unwrap();
    for (name, text, place) in [
        ("a.json", "{\"kind\": \"Pod\",\n \"n\": 7}", (2, 7)),
        (
            "a.json",
            "[{\"kind\": \"Job\"},\n {\"kind\": \"Pod\", \"n\": 7}]",
            (2, 23),
        ),
        ("a.json", "[[],\n [{\"kind\": \"Pod\", \"n\": 7}]]", (2, 24)),
        (
            "a.ndjson",
            "{}\n\n {\"kind\": \"Pod\", \"n\": 7}\r\n",
            (3, 23),
        ),
        ("a.toml", "kind = 'Pod'\nn = 7", (2, 5)),
        ("a.csv", "kind,n\nJob,9\nPod,7\n", (3, 5)),
        ("a.yaml", "---\n---\n{bad\n---\nkind: Pod\nn: 7", (6, 4)),
        ("a.yaml", "- kind: Job\n- kind: Pod\n  n: 7", (3, 6)),
        ("a.yaml", "kind: List\nitems:\n- kind: Pod\n  n: 7", (4, 6)),
        (
            "a.yaml",
            "kind: List\nitems:\n- kind: List\n  items:\n  - {kind: Pod, n: 7}",
            (5, 20),
        ),
        (
            "a.yaml",
            "apiVersion: v1\nkind: PodList\nitems:\n- n: 7",
            (4, 6),
        ),
    ] {
        let results = audit.run_bytes(name, text);
        let places = results
            .findings
            .iter()
            .map(|own| (own.place.line, own.place.column));
        assert_eq!(places.collect::<Vec<_>>(), [place], "{text}");
    }
}

#[test]
fn a_list_is_a_record_only_to_a_policy_that_reads_its_items() {
    let spec = "$policy named require name is defined\n$policy short when kind == 'List' require len(items) < 2";
    let results = audit(spec, "kind: List\nitems: [{name: a}, {name: b}]");
    assert_eq!(
        results.summary(),
        "1 file: 1 failed, 0 warned, 0 waived, 2 passed"
    );
    assert_eq!(results.findings[0].path, "items");
    assert_eq!(results.records, 2);
}

#[test]
fn a_record_in_a_later_block_has_its_own_place() {
    let audit = compile("$policy p require n != 29999").unwrap();
    let yaml: String = (0..30_000)
        .map(|n| format!("---\nn: {n}\npad: some text\n"))
        .collect();
    let ndjson: String = (0..30_000).map(|n| format!("{{\"n\": {n}}}\n")).collect();
    for (name, text, place) in [
        ("a.yaml", yaml, (89_999, 4)),
        ("a.ndjson", ndjson, (30_000, 7)),
    ] {
        let results = audit.run_bytes(name, text);
        let found = &results.findings[0].place;
        assert_eq!((found.line, found.column), place);
        assert_eq!(results.totals().passed, 29_999);
    }
}

#[test]
fn a_secret_is_masked_in_the_message_and_the_excerpt() {
    let spec = "$policy p require password is undefined else \"it is ${password}\"";
    let finding = audit(spec, "password: hunter22").findings.remove(0);
    assert_eq!(finding.message, "it is ***");
    assert_eq!(finding.place.excerpt.unwrap().text, "password: ***");
}
