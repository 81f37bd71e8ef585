//! Paths that no record of a run has, while one has a near spelling.

use super::audit;

const RECORDS: &str = "
kind: Pod
metadata: {name: a, labels: {team.name: shop}}
spec:
  hostNetwork: true
  hostIPC: true
  containers: [{name: a}, {name: b, security: {privileged: true}}]
---
kind: Service
spec: {ports: [80], clusterIPs: [none], externalTrafficPolicy: Local, selector: {}}
---
kind: Autoscaler
spec: {maxReplicas: 5, port: 1}
---
jobs: {build: {steps: [], runs-on: linux}}
";

fn mistakes(clauses: &str) -> String {
    let spec = format!(
        "$val allowed = [1]\n$def is_safe(c) = not (c.security.priviledged ?? false)\n\
         $policy other require true\n$policy p {clauses}"
    );
    audit(&spec, RECORDS).mistakes.to_string()
}

#[test]
fn a_misspelt_path_is_an_error_wherever_it_stands() {
    #[rustfmt::skip]
    let cases = [
        ("require not (spec.hostNetwrk ?? false)", "did you mean `hostNetwork`?"),
        ("require spec.hostnetwork is undefined", "`hostNetwork`"),
        ("require not has(sepc.hostNetwork)", "no record has `sepc`"),
        ("require spec['hostNetwrk'] == null", "`hostNetwork`"),
        ("require true || spec.hostNetwrk", "`hostNetwork`"),
        ("require true else metadata.nmae", "`name`"),
        ("require true\n$waive p (metadata.nmae == 'a') because 'x'", "`name`"),
        ("when knid == 'Pod' require false", "`kind`"),
        ("when kind == 'Pod' && (spec.hostNetwrk ?? false) require false", "`hostNetwork`"),
        ("each c in spec.container require false", "`containers`"),
        ("each c in spec.containers require c.security.priviledged is undefined", "no record has `spec.containers[].security.priviledged`"),
        ("each c in spec.containers require is_safe(c)", "`privileged`"),
        ("each c in (spec.init ?? []) + spec.containers filter (x => true) require is_safe(c)", "`privileged`"),
        ("each s in spec.containers map (c => c.security ?? {}) require s.priviledged is undefined", "`privileged`"),
        ("require (spec.containers ?? []) all (c => is_safe(c))", "`privileged`"),
        ("require spec.containers[1].securty is undefined", "`security`"),
        ("each container in spec.containers require contaner.security is undefined", "`container`"),
        ("require (alowed ?? []) is empty", "`allowed`"),
        ("each j in values(jobs) require j.runs_on is undefined", "`runs-on`"),
        ("each j in jobs each s in j.steps require false", "write `.value` before `steps`"),
        ("require spec.containers.security is undefined", "a list's elements"),
        ("require metadata.labels.team.name is undefined", "`team.name`"),
    ];
    for (clauses, said) in cases {
        let mistakes = mistakes(clauses);
        assert!(mistakes.contains(said), "{clauses}: {mistakes}");
    }
}

#[test]
fn other_keys_and_other_kinds_of_record_are_no_alarm() {
    for clauses in [
        "require not (spec.hostPID ?? false)",
        "require (spec.minReplicas ?? 1) > 0",
        "require spec.internalTrafficPolicy is undefined",
        "each c in spec.initContainers require false",
        "when kind == 'Service' require spec.port is undefined",
        "when kind == 'Route' require spec.selectors is defined",
        "when kind == 'Route' && spec.selectors is defined require false",
        "require (spec.clusterIP ?? spec.clusterIPs ?? 1) is defined",
        "require spec.`clusterIP` is undefined",
        "each volume in volumes require volume is defined",
    ] {
        assert_eq!(mistakes(clauses), "", "{clauses}");
    }
}

#[test]
fn the_advice_carries_a_fix_that_works() {
    let results = audit(
        "$policy p\n  require not (spec.hostNetwrk ?? false)",
        RECORDS,
    );
    let mended = audit(&results.mistakes[0].fixes[0].apply(), RECORDS);
    assert!(mended.is_complete());
    assert_eq!(mended.findings[0].path, "spec.hostNetwork");
}
