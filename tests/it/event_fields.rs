//! A record's type and time as expressions, and types that are numbers.

use crate::scratch::{Scratch, on_file, pipe};

const TYPE: &str = r#"source + "." + action"#;
const TIME: &str = r#""${day}T${clock}Z""#;
const TABLE: &str =
    "source,action,day,clock\ndoor,open,2026-03-01,09:00:00\ndoor,shut,2026-03-01,09:00:30\n";
const LINES: &str = r#"{"source":"door","action":"open","day":"2026-03-01","clock":"09:00:00"}
{"source":"door","action":"shut","day":"2026-03-01","clock":"09:00:30"}
"#;

#[test]
fn flags_take_expressions_in_every_format_and_for_events_that_wait() {
    for (name, content) in [("in.csv", TABLE), ("in.ndjson", LINES)] {
        for lateness in ["0", "1min"] {
            for (window, status, out) in [("30", 0, "\"09:00:30\"\n"), ("29", 1, "")] {
                let pattern =
                    format!("SEQ(door.open a, door.shut b) WITHIN {window} seconds RETURN b.clock");
                let args = [
                    "match",
                    &pattern,
                    "--type-field",
                    TYPE,
                    "--time",
                    TIME,
                    "--lateness",
                    lateness,
                ];
                on_file(name, content, &args)
                    .gives(status, out)
                    .says_nothing();
            }
        }
    }
}

#[test]
fn a_story_and_a_stream_read_the_expressions_of_a_spec_alike() {
    let spec = format!(
        "$def kind(source, action) = {TYPE}\n$events (type = kind(source, action), time = {TIME})\n\
         $when door.shut => log.shut (at = now())\n"
    );
    let story = "$feed \"in.ndjson\"\n$expect log.shut (at == \"2026-03-01T09:00:30Z\")\n\
                 $send door.shut\n$expect log.shut\n";
    let scratch = Scratch::new()
        .file("a.spec", spec)
        .file("a.story", story)
        .file("in.ndjson", LINES);
    scratch.run(&["stream", "-s", "a.spec", "in.ndjson"]).gives(
        0,
        "{\"message\":\"log.shut\",\"args\":{\"at\":\"2026-03-01T09:00:30Z\"}}\n",
    );
    let ran = scratch.run(&["run", "a.story", "-s", "a.spec"]);
    assert_eq!(ran.status, 0, "{ran:?}");
}

#[test]
fn an_expression_gives_the_type_to_rules_without_state() {
    Scratch::new()
        .file("a.spec", "$when door.shut => log.shut (clock)\n")
        .pipe(LINES, &["stream", "-s", "a.spec", "--type-field", TYPE])
        .gives(
            0,
            "{\"message\":\"log.shut\",\"args\":{\"clock\":\"09:00:30\"}}\n",
        );
}

#[test]
fn a_time_without_a_value_is_a_bad_record_and_a_constant_is_refused() {
    pipe(
        "{\"day\":\"2026-03-01\"}",
        &["match", "SEQ(event e)", "--time", TIME],
    )
    .gives(2, "")
    .says("stdin:1: the event has no time: `clock` is absent");
    pipe("", &["match", "SEQ(event e)", "--time", "'ts'"])
        .gives(2, "")
        .says("without quotes");
}

#[test]
fn a_number_is_a_type() {
    let records = "{\"id\":4625,\"n\":1}\n{\"id\":4624,\"n\":2}\n{\"id\":4625.0,\"n\":3}\n{\"id\":\"4625\",\"n\":4}\n";
    pipe(
        records,
        &["match", "SEQ(`4625` e) RETURN e.n", "--type-field", "id"],
    )
    .gives(0, "1\n3\n4\n")
    .says_nothing();
}

#[test]
fn a_step_names_a_whole_number_without_backticks() {
    let records = "{\"type\":4625}\n{\"type\":4625}\n{\"type\":4624}\n";
    pipe(
        records,
        &["match", "-c", "SEQ(4625{2} f[], ~(4634 d), 4624 s)"],
    )
    .gives(0, "1\n");
    for pattern in ["SEQ('a' e)", "SEQ(1.5 e)", "SEQ(5min e)"] {
        pipe(records, &["match", pattern])
            .gives(2, "")
            .says("a name or a whole number");
    }
}
