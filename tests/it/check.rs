//! `check`

use crate::scratch::Scratch;

fn check(spec: &str, flags: &[&str]) -> crate::scratch::Ran {
    let sample = "{\"type\": \"login\", \"user\": {\"name\": \"a\"}, \"tries\": \"many\"}\n{\"type\": \"logout\", \"ms\": 5}\n";
    Scratch::new()
        .file("specs/a.spec", spec)
        .file("day.ndjson", sample)
        .run(&[&["check"], flags].concat())
}

#[test]
fn it_finds_what_is_probably_wrong() {
    let findings = [
        (
            "$when a => mail.sned\n$when mail.send",
            "did you mean `mail.send`?",
        ),
        (
            "$msg pay (amount: Number)\n$when a => pay (amount = 'x')",
            "must be a number",
        ),
        (
            "$msg pay (amount)\n$when a => pay (total = 1)",
            "takes `amount`, which is not given",
        ),
        ("$when a (n > 5 && n < 3)", "can never hold"),
        ("$when a (n >= 5) $if (5 > n)", "can never hold"),
        (
            "$when a => $if (s == 'x' && s in ['y', 'z']) b",
            "can never hold",
        ),
        ("$when a (n - m > 1, m - n > 1)", "can never hold"),
        (
            "$when a (s startsWith 'x', s startsWith 'y')",
            "can never hold",
        ),
        ("$def f() = s == 'x' && s != 'x'", "can never hold"),
        ("$when <exclusive> a\n$when a (n)", "can never fire"),
        (
            "$when a (n > 10, vip)\n$when <exclusive> a (n > 5)",
            "can never fire",
        ),
        (
            "$when a => b\n$flow a => (b + c)",
            "no rule for `a` sends this",
        ),
    ];
    for (spec, said) in findings {
        check(spec, &[])
            .gives(1, "1 file: 0 errors, 1 warning\n")
            .says(said);
    }
}

#[test]
fn it_leaves_sound_specs_alone() {
    let spec = "$when a (n > 1, n < 2, s != 'x', s != 'y', m >= 3, m <= 3, t > 'a', t < 'b')\n$when <exclusive> b (n > 5)\n$when b (n > 1)\n$when lights.on => lights.off";
    check(spec, &[])
        .gives(0, "1 file: 0 errors, 0 warnings\n")
        .says_nothing();
}

#[test]
fn what_does_not_load_is_an_error() {
    check("$when a (lenn(x) > 1)\n$when b (", &[])
        .gives(2, "1 file: 2 errors, 0 warnings\n")
        .says("did you mean `len`?");
    for (input, passed) in [("amount", "amuont"), ("coupon?", "cuopon")] {
        check(
            &format!("$msg pay ({input})\n$when a => pay ({passed} = 1)"),
            &[],
        )
        .gives(2, "1 file: 1 error, 0 warnings\n")
        .says(&format!("nothing reads the argument `{passed}`"));
    }
    assert_eq!(check("", &["gone"]).says("cannot read gone").status, 2);
    assert_eq!(
        check("", &["--sample", "gone.json"])
            .says("gone.json")
            .status,
        2
    );
}

#[test]
fn a_sample_shows_paths_and_types_that_the_data_lacks() {
    let spec = "$val most = 3\n$when login (user.nmae == 'a', tries > 3) => (n = most) => alert (n)\n$when logout (ms > 1)\n$when alert (n > 1)";
    let ran = check(spec, &["--sample", "day.ndjson"]).gives(1, "1 file: 0 errors, 2 warnings\n");
    ran.says("did you mean `user.name`?")
        .says("`tries` is text there");
}

#[test]
fn it_looks_into_patterns() {
    check(
        "$pattern a.b\n  SEQ(login x, logout y) WHERE x.n > 5 and x.n < 3",
        &[],
    )
    .says("can never hold");
    check("$pattern a.b\n  SEQ(login x) RETURN 5", &[]).gives(2, "1 file: 1 error, 0 warnings\n");
}
