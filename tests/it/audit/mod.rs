//! `verdict audit`: statuses, counts, waivers, and what it refuses to pass.

mod files;
mod misspellings;
mod places;
mod stories;

use verdict::audit::{Audit, AuditResults};
use verdict::{Scope, Source};

use crate::scratch::{Ran, Scratch};

const PINNED: &str = "$policy pinned
  when kind == 'Pod'
  each c in spec.containers
  require c.image notEndsWith ':latest'
  else \"${c.name} uses ${c.image}\"
";

const PODS: &str = "kind: Service
---
kind: Pod
metadata: {name: shop}
spec:
  containers:
    - name: db
      image: pg:17
    - name: web
      image: nginx:latest
";

fn compile(spec: &str) -> Result<Audit, verdict::Diagnostics> {
    let mut scope = Scope::default();
    scope.import(&[Source::new("a.spec", spec)])?;
    Audit::new(&scope)
}

fn audit(spec: &str, yaml: &str) -> AuditResults {
    compile(spec).unwrap().run_bytes("a.yaml", yaml)
}

fn messages(results: &AuditResults) -> Vec<&str> {
    let findings = results.findings.iter();
    findings.map(|finding| finding.message.as_str()).collect()
}

fn run(spec: &str, yaml: &str, flags: &[&str]) -> Ran {
    let scratch = Scratch::new()
        .file("specs/a.spec", spec)
        .file("a.yaml", yaml);
    scratch.run(&[&["audit", "a.yaml"], flags].concat())
}

#[test]
fn the_last_line_counts_and_names_what_applied_to_nothing() {
    let spec = format!(
        "{PINNED}$policy <warn> named require metadata.name is defined\n\
         $policy jobs when kind == 'Job' require false"
    );
    let ran = run(&spec, PODS, &[]);
    assert_eq!(ran.status, 1);
    assert!(ran.out.contains("error[pinned]: web uses nginx:latest"));
    let last = "1 file: 1 failed, 1 warned, 0 waived, 2 passed; applied to nothing: jobs";
    assert_eq!(ran.out.lines().last(), Some(last));
    let line = r#"{"policy":"pinned","level":"error","message":"web uses nginx:latest","file":"a.yaml","line":10,"column":14,"path":"spec.containers[1].image"}"#;
    run(PINNED, PODS, &["--format", "json"])
        .gives(1, &format!("{line}\n"))
        .says("1 failed");
}

#[test]
fn a_warning_fails_only_a_strict_audit() {
    let spec = "$policy <warn> few require n < $most";
    assert_eq!(run(spec, "n: 5", &["--arg", "most=3"]).status, 0);
    assert_eq!(
        run(spec, "n: 5", &["--arg", "most=3", "--strict"]).status,
        1
    );
    assert_eq!(
        run(spec, "n: 5", &["--arg", "most=9", "--strict"]).status,
        0
    );
    run(spec, "n: 5", &[]).gives(2, "").says("--arg most=VALUE");
}

#[test]
fn an_audit_that_tests_nothing_is_an_error() {
    for yaml in ["kind: Service", "", "kind: Pod\nspec: {containers: []}"] {
        let ran = run(PINNED, yaml, &[]).says("no policy applied to anything");
        assert_eq!(ran.status, 2);
        assert!(ran.out.contains("applied to nothing: pinned"));
    }
    run("$val n = 1", PODS, &[])
        .gives(2, "")
        .says("no `$policy`");
}

#[test]
fn a_doubtful_requirement_is_a_finding_even_where_it_is_true() {
    for (require, message) in [
        ("user != 'root'", "`user` is absent"),
        ("not (port > 80)", "`port` is text, not a number"),
        ("owner startsWith 'a'", "`owner` is null"),
        (
            "user != 'root' else \"${user} runs it\"",
            "`user` is absent",
        ),
        (
            "user != 'root' else 'No root'",
            "No root (`user` is absent)",
        ),
        ("port == 'x'", "`port == 'x'` does not hold"),
        (
            "false else \"${user}\"",
            "`false` does not hold (in its message, `user` is absent)",
        ),
    ] {
        let results = audit(
            &format!("$policy p require {require}"),
            "port: http\nowner: null",
        );
        assert_eq!(messages(&results), [message], "{require}");
    }
    for require in [
        "(user ?? 'app') != 'root'",
        "user is undefined",
        "user == 'a' || n == 1",
    ] {
        let results = audit(&format!("$policy p require {require}"), "n: 1");
        assert!(results.is_passed(), "{require}");
    }
}

#[test]
fn a_wrong_type_does_not_keep_a_policy_from_applying() {
    for (clauses, yaml, path) in [
        ("when replicas > 1", "replicas: two", "replicas"),
        (
            "when gone == 1 || replicas > 1",
            "replicas: two",
            "replicas",
        ),
        ("when spec.kind == 'a'", "spec: [{sort: a}]", "spec.kind"),
        (
            "each c in spec.containers",
            "spec: {containers: web}",
            "spec.containers",
        ),
        ("each c in spec.containers", "spec: web", "spec.containers"),
        ("each c in xs filter (x => x > 1)", "xs: [1, a]", "xs[1]"),
        (
            "each c in xs flatMap (x => x.ys)",
            "xs: [{ys: []}, {}]",
            "xs[1].ys",
        ),
    ] {
        let results = audit(&format!("$policy p {clauses} require true"), yaml);
        let [finding] = &results.findings[..] else {
            panic!("{clauses}: {:?}", results.findings);
        };
        assert!(
            finding.message.starts_with("it cannot be told"),
            "{clauses}"
        );
        assert_eq!(finding.path, path, "{clauses}");
    }
}

#[test]
fn what_is_absent_does_not_apply_and_is_remarked_on_where_that_may_surprise() {
    for (clauses, is_remarked_on) in [
        ("when gone == 1", false),
        ("when gone > 1 && name > 1", false),
        ("when name > 1 && n == 2", false),
        ("each x in gone", false),
        ("each x in nothing", false),
        ("each x in gone filter (x => x > 1)", false),
        ("when gone != 'system' && n == 2", false),
        ("when gone != 'system'", true),
        ("each x in xs + gone", true),
    ] {
        let spec = format!("$policy p {clauses} require false\n$policy q require n == 1");
        let results = audit(&spec, "{n: 1, name: a, xs: [1], nothing: null}");
        assert!(results.is_passed(), "{clauses}");
        let warnings = results.warnings.to_string();
        let remark = "`gone` is absent, so `p` did not apply to 1 record, at a.yaml:1";
        assert_eq!(
            warnings.contains(remark),
            is_remarked_on,
            "{clauses}: {warnings}"
        );
    }
    for (yaml, near) in [
        ("Kind: Pod", "Kind"),
        ("{kind: Pod, spec: {contianers: []}}", "contianers"),
    ] {
        let results = audit(PINNED, &format!("{PODS}---\n{yaml}"));
        let warnings = results.warnings.to_string();
        assert!(
            warnings.contains("did not apply to 1 record, at a.yaml:1"),
            "{warnings}"
        );
        assert!(
            warnings.contains(&format!("that record has `{near}`")),
            "{warnings}"
        );
    }
    let scalar = audit(PINNED, &format!("{PODS}---\nkind:Pod"));
    assert!(scalar.warnings.to_string().contains("a lone value"));
}

#[test]
fn a_variable_is_hidden_from_functions_and_by_lambdas() {
    let spec = "$val x = 0\n$def field() = this.x + y\n\
        $policy p each x in xs each y in [x] require field() == 15 && y == x && [7] all (x => x == 7)";
    assert_eq!(audit(spec, "{x: 5, y: 10, xs: [1, 2]}").totals().passed, 2);
}

#[test]
fn a_waiver_waives_what_it_surely_covers_until_its_date() {
    let waived = |waiver: &str, now: &str| {
        let spec = format!("{PINNED}$waive pinned {waiver} because 'No tags'");
        run(&spec, PODS, &["--now", now])
    };
    for waiver in [
        "",
        "(c.name == 'web', metadata.name == 'shop')",
        "(@file == 'a.yaml')",
        "until '2027-06-01'",
    ] {
        waived(waiver, "2027-06-01T23:59:59Z")
            .gives(0, "1 file: 0 failed, 0 warned, 1 waived, 1 passed\n")
            .says_nothing();
    }
    for (waiver, warning) in [
        ("until '2027-06-01'", "has expired"),
        ("until '2027-06-02T00:00:00Z'", "has expired"),
        ("(c.name == 'db')", "waived nothing"),
        ("(metadata.team != 'shop')", "waived nothing"),
    ] {
        assert_eq!(waived(waiver, "2027-06-02").says(warning).status, 1);
    }
}

#[test]
fn mistakes_in_policies_are_refused() {
    for (spec, said) in [
        ("$policy <warning> p require n > 1", "no tag `warning`"),
        (
            "$policy p require n > 1\n$policy p require n > 2",
            "defined twice",
        ),
        ("$policy p require 'yes'", "not a condition"),
        ("$policy p require lenn(n) > 1", "`len`"),
        (
            "$policy pinned require n\n$waive pined because 'x'",
            "did you mean `pinned`?",
        ),
        ("$policy p require n\n$waive p because ' '", "no reason"),
        (
            "$policy p require n\n$waive p until 'June' because 'x'",
            "not a date",
        ),
        (
            "$policy p require n\n$waive p until 1811000000 because 'x'",
            "not a date",
        ),
    ] {
        let mistakes = compile(spec).unwrap_err().to_string();
        assert!(mistakes.contains(said), "{spec}: {mistakes}");
        let engine = verdict::Engine::builder().spec("a.spec", spec).build();
        assert!(engine.unwrap_err().to_string().contains(said), "{spec}");
    }
}

#[test]
fn a_limit_makes_the_audit_incomplete() {
    let results = audit(
        "$def f(n) = f(n + 1)\n$policy p when f(0) > 1 require true",
        "n: 1",
    );
    assert!(!results.is_complete());
    assert!(
        results
            .mistakes
            .to_string()
            .contains("a.yaml:1: `p` cannot be decided")
    );
}

#[test]
fn reports_go_to_files_and_never_over_an_input() {
    let scratch = Scratch::new()
        .file("specs/a.spec", PINNED)
        .file("a.yaml", PODS);
    let report = |report| scratch.run(&["audit", "a.yaml", "--report", report]);
    assert_eq!(report("sarif=out/a.sarif").status, 1);
    assert!(
        scratch
            .read("out/a.sarif")
            .contains("web uses nginx:latest")
    );
    report("json=./a.yaml")
        .gives(2, "")
        .says("would take the place");
    assert_eq!(report("json=a.yaml/b").says("cannot write").status, 2);
    assert_eq!(scratch.read("a.yaml"), PODS);
}

#[test]
fn a_default_covers_no_path_that_leads_through_something_else() {
    let policies = [
        "each c in pods require not (c.security.privileged ?? false)",
        "each c in pods require c.security.privileged is undefined",
        "require pods all (c => not (c.security.privileged ?? false))",
        "each c in pods filter (c => c.security.privileged ?? false) require false",
    ];
    let good = "pods: [{security: {privileged: null}}, {security: null}, {}]\n";
    for policy in policies {
        let spec = format!("$policy safe {policy}\n$policy any require true");
        let good = if policy.contains("undefined") {
            "pods: [{}]\n"
        } else {
            good
        };
        assert!(audit(&spec, good).is_passed(), "{policy}");
        for (security, cause) in [
            ("[{privileged: true}]", "leads through a list"),
            ("'privileged:true'", "leads through text"),
            ("!override {privileged: true}", "the tag `!override`"),
        ] {
            let results = audit(
                &spec,
                &format!("{good}---\npods: [{{security: {security}}}]"),
            );
            assert!(
                messages(&results).concat().contains(cause),
                "{policy}: {results:?}"
            );
        }
    }
    let no_dash = format!("{good}---\npods: {{security: {{privileged: true}}}}");
    let results = audit(&format!("$policy safe {}", policies[0]), &no_dash);
    assert!(messages(&results)[0].contains("{key, value}"));
    let asked = "$policy built require build is string || (build.context ?? '.') == '.'";
    assert!(audit(asked, "build: .").is_passed());
}

#[test]
fn a_typo_in_a_record_is_a_warning_that_strict_makes_an_error() {
    let spec = "$policy safe each c in pods require not (c.privileged ?? false)";
    for typo in ["pods: [{priviledged: true}]", "Pods: [{privileged: true}]"] {
        let yaml = format!("pods: [{{privileged: false}}]\n---\n{typo}");
        let ran = run(spec, &yaml, &[]);
        assert!(
            ran.status == 0 && ran.err.contains("that record has"),
            "{ran:?}"
        );
        assert_eq!(run(spec, &yaml, &["--strict"]).status, 2);
    }
}

#[test]
fn secrets_within_text_are_masked_whole() {
    let yaml =
        "env: ['JWT_SECRET=hunter2 again', 'root:hunter2@tcp(db)/x', 'run --password hunter2']";
    let ran = run("$policy none each e in env require false else e", yaml, &[]);
    assert!(ran.out.contains("3 failed"), "{ran:?}");
    assert!(
        !ran.out.contains("hunter2") && !ran.out.contains("again"),
        "{ran:?}"
    );
}
