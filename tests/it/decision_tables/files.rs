//! Rows in a file of their own, as spreadsheets and other programs save them.

use crate::scratch::{Ran, Scratch};

fn project(name: &str, content: impl AsRef<[u8]>) -> Scratch {
    let spec = format!("$table price (zone, kg > 0) : (fee, days) '{name}'");
    Scratch::new().file("a.spec", spec).file(name, content)
}

fn get(project: &Scratch, expression: &str) -> Ran {
    project.pipe("{}", &["get", "-s", "a.spec", expression])
}

#[test]
fn every_format_gives_the_same_table_and_the_line_of_each_row() {
    let files = [
        (
            "r.csv",
            3,
            "zone,kg,fee,days\n\"DE, AT\",<= 4.5,4.9,1\n\"not(\"\"FR\"\")\",(4.5..10],1234.5,2\n",
        ),
        (
            "r.csv",
            3,
            "zone,kg,fee,days,,\r\"DE, AT\",<= 4.5,4.9,1,,\rnot FR,(4.5..10],1234.5,2,,\r",
        ),
        (
            "r.csv",
            3,
            "zone,kg,kg,fee,days\n\"DE, AT\",,<= 4.5,4.9,1\nnot FR,> 4.5,<= 10,1234.5,2\n",
        ),
        (
            "r.csv",
            8,
            "\u{feff}Rates for 2026\r\n\r\nZone;KG;Fee;Days;Note\r\n;;;;\r\nDE, AT;≤ 4,5;4,9;1;\"two\r\nlines\"\r\n;;;;a note alone\r\nnot(„FR“);]4,5..10];1.234,5;2;\r\n",
        ),
        (
            "r.tsv",
            3,
            "zone\tkg\tfee\tdays\nDE, AT\t<= 4.5\t4.9\t1\nnot FR\t(4.5..10]\t1234.5\t2\n",
        ),
        (
            "r.md",
            4,
            "| zone | kg | fee | days |\n|---|---|---|---|\n| DE, AT | <= 4.5 | 4.9 | 1 |\n| not FR | (4.5..10] | 1234.5 | 2 |\n",
        ),
        (
            "r.json",
            4,
            r#"[
  {"zone": ["DE", "AT"], "kg": "\u2264 4.5",
   "fee": 4.9, "days": 1},
  {"days": 2, "zone": "not(\"FR\")", "kg": "(4.5..10]", "fee": 1234.5}
]"#,
        ),
        (
            "r.yaml",
            7,
            "- zone:\n    - DE\n    - AT\n  kg: [0..4.5]\n  fee: 4.9\n  days: 1\n- {zone: not FR, kg: '(4.5..10]', fee: 1234.5, days: 2}\n",
        ),
        (
            "r.toml",
            8,
            "[[rates]]\nzone = 'DE, AT'\nkg = '<= 4.5'\nfee = 4.9\ndays = 1\n\n[[rates]]\nzone = 'not FR'\nkg = '(4.5..10]'\nfee = 1234.5\ndays = 2\n",
        ),
    ];
    for (name, line, content) in files {
        let project = project(name, content);
        let both = "[{\"fee\":4.9,\"days\":1},{\"fee\":1234.5,\"days\":2}]\n";
        get(&project, "[price('AT', 4.5), price('PL', 10)]").gives(0, both);
        get(&project, "price('PL', 11)")
            .gives(2, "")
            .says(&format!("the nearest is {name}:{line},"));
    }
}

#[test]
fn a_mistake_is_shown_in_the_file() {
    let files = [
        (
            "r.csv",
            "zone,kg,fee,days\nDE,< 3,1,1\nAT,10-20,1,1\n",
            "--> r.csv:3:4",
        ),
        (
            "r.csv",
            "zone,kg,fee,days\nAT,10-20,1,1\n",
            "with single quotes",
        ),
        (
            "r.csv",
            "zone,kilos,fee,days\nDE,< 3,1,1\n",
            "--> r.csv:1:6",
        ),
        (
            "r.csv",
            "zone;kg;fee;days\nDE;<= 1.000;4,9;1\n",
            "write `1` or `1000`",
        ),
        (
            "r.csv",
            "zone;kg;fee;days\nDE;<= 1,125;4;1\n",
            "write `1125` or `1.1250`",
        ),
        (
            "r.csv",
            "zone;kg;fee;days\nDE;1,5;4,9;1\n",
            "could be one number or several",
        ),
        (
            "r.csv",
            "zone,kg,fee,days\nDE,1,1,1,1\n",
            "r.csv:2: the row has 5 cells",
        ),
        ("r.csv", "zone,kg,fee,days\n", "r.csv has no rows"),
        (
            "r.yaml",
            "- {zone: DE, fee: 1, days: 1}\n- {zoen: AT, fee: 1, days: 1}\n",
            "--> r.yaml:2:4",
        ),
        ("r.json", "[1]", "r.json:1: this is no row"),
        ("r.xlsx", "PK", "save its sheet as CSV"),
    ];
    for (name, content, part) in files {
        get(&project(name, content), "1").gives(2, "").says(part);
    }
}

#[test]
fn the_file_must_lie_in_the_project() {
    let outside = Scratch::new().file("r.csv", "a,b\n1,2\n");
    let spec = format!("$table t (a) : (b) '{}'", outside.path("r.csv").display());
    let project = Scratch::new().file("shop/specs/a.spec", spec);
    let ran = project.pipe("{}", &["get", "-s", "shop/specs", "t(1)"]);
    ran.gives(2, "").says("leads outside the project");
}

#[test]
fn coverage_and_mutation_see_the_cells_of_a_file() {
    let story = "$given {}\n$expect (price('DE', 5).fee == 4.9, price('DE', 5.5).fee == 9)";
    let project = project(
        "r.csv",
        "zone;kg;fee;days\nDE;<= 5;4,9;1\nDE;> 5;9;2\nFR;;20;3\n",
    )
    .file("a.story", story);
    let ran = project.run(&["test", "a.story", "-s", "a.spec", "--coverage", "--mutate"]);
    for part in [
        "2 of 3 rows",
        "r.csv:4: never chosen: FR;;20;3",
        "r.csv:2: unnoticed: `1` to `2`",
    ] {
        assert!(ran.out.contains(part), "{part} is not in {ran:?}");
    }
    for noticed in ["`<= 5` to", "`> 5` to", "`4,9` to"] {
        assert!(!ran.out.contains(noticed), "{noticed} is in {ran:?}");
    }
    assert_eq!(project.read("r.csv").lines().nth(1), Some("DE;<= 5;4,9;1"));
}

#[test]
fn rows_that_each_have_keys_of_their_own_meet_a_limit() {
    let rows: String = (0..300).map(|row| format!("{{\"k{row}\": 1}}\n")).collect();
    let ran = get(&project("r.ndjson", rows), "1");
    ran.gives(2, "").says("over the limit of 256 columns");
}
