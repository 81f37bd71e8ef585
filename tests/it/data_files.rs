//! Specs and stories read only the project's files.

use std::os::unix::fs::symlink;

use crate::scratch::Scratch;

fn project(spec: &str, story: &str) -> Scratch {
    Scratch::new()
        .file("private/secret.json", r#"[{"key": "hunter2"}]"#)
        .file("app/data/open.json", r#"[{"key": "open"}]"#)
        .file(
            "app/specs/a.spec",
            format!("$when a => (payload = 1)\n{spec}"),
        )
        .file(
            "app/stories/a.story",
            format!("{story}\n$send a\n$expect (payload == 1)"),
        )
}

#[test]
fn every_way_to_name_a_file_is_confined() {
    for (spec, story) in [
        ("$val s = load('../../private/secret.json')", ""),
        ("$val s = load('../data/link.json')", ""),
        ("$val s = load('../data/folder/secret.json')", ""),
        (
            "",
            "$given '../../private/secret.json'\n$expect (key != 'x')",
        ),
        ("", "$feed '../../private/secret.json'"),
        ("", "$cases '../../private/secret.json'"),
    ] {
        let project = project(spec, story);
        symlink(
            "../../private/secret.json",
            project.path("app/data/link.json"),
        )
        .unwrap();
        symlink("../../private", project.path("app/data/folder")).unwrap();
        for command in ["test", "check"] {
            let refused = project.shell(&format!("cd app && \"$0\" {command} 2>&1"));
            assert!(
                refused.status == 2
                    && refused.out.contains("--allow-read")
                    && !refused.out.contains("hunter2"),
                "{refused:#?}"
            );
            let allowed = project.shell(&format!(
                "cd app && \"$0\" {command} --allow-read ../private 2>&1"
            ));
            assert!(allowed.status < 2, "{allowed:#?}");
        }
    }
}

#[test]
fn record_commands_and_streams_take_the_flag() {
    let project = project("$val s = load('../../private/secret.json')", "");
    for command in ["get 's[0].key'", "stream"] {
        let line = format!("cd app && echo '{{}}' | \"$0\" {command} -s specs");
        assert_eq!(project.shell(&line).says("--allow-read").status, 2);
        assert_eq!(project.shell(&format!("{line} --allow-read ..")).status, 0);
    }
}

#[test]
fn a_project_reads_its_own_files_from_any_working_directory() {
    project("$val s = load('../data/open.json')", "")
        .shell("cd private && echo '{}' | \"$0\" get 's[0].key == \"open\"' -s ../app/specs")
        .gives(0, "true\n");
}

#[test]
fn a_pipe_is_refused_and_not_waited_for() {
    for pipe in ["stories/b.story", "specs/b.spec", "data/pipe.json"] {
        let spec = if pipe.starts_with("data") {
            "$val s = load('../data/pipe.json')"
        } else {
            ""
        };
        let ran = project(spec, "").shell(&format!("cd app && mkfifo {pipe} && \"$0\" test 2>&1"));
        assert!(
            ran.status == 2 && ran.out.contains("not a regular file"),
            "{ran:#?}"
        );
    }
}
