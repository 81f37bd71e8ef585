use super::*;

fn written(options: OutputOptions, lines: &str) -> String {
    let mut out = Vec::new();
    let mut writer = RowWriter::new(options, &mut out);
    writer.write(lines.as_bytes()).unwrap();
    writer.finish().unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn bars_stand_beside_the_first_numbers_that_are_no_key() {
    let options = OutputOptions {
        format: OutputFormat::Table,
        bars_after: Some(1),
        ..OutputOptions::default()
    };
    let rows = r#"{"at":{"x":1,"y":2},"who":"a","n":60,"ms":1}
{"at":{"x":1,"y":3},"who":"b","n":3,"ms":2}
{"at":{"x":2,"y":3},"who":"c","n":-1,"ms":3}
"#;
    let table = "\
at.x  at.y  who   n                                  ms
   1     2  a    60  ██████████████████████████████   1
   1     3  b     3  █▌                               2
   2     3  c    -1                                   3
";
    assert_eq!(written(options, rows), table);
}

#[test]
fn repeated_names_are_numbered_past_those_that_are_taken() {
    let names = ["a", "a", "a (2)", "a"].map(String::from).into();
    assert_eq!(
        columns::numbered_apart(names),
        ["a", "a (3)", "a (2)", "a (4)"]
    );
}
