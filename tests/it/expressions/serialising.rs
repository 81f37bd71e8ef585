//! Values through serde.

use verdict::Value;

const LONG: &str = "0.1234567890123456789012345678";

#[test]
fn a_value_goes_through_yaml_and_back() {
    let json = r#"{"a":[1,-2.5,0.1,18446744073709551615],"b":{"c":null,"d":true},"e":"7"}"#;
    let value = Value::parse_json(json).unwrap();
    let yaml = serde_yaml::to_string(&value).unwrap();
    assert_eq!(
        serde_yaml::from_str::<Value<'_>>(&yaml)
            .unwrap()
            .to_string(),
        json
    );
    assert!(postcard::to_stdvec(&value).is_ok());
}

#[test]
fn no_format_rounds_a_long_number() {
    let value = Value::parse_json(LONG).unwrap();
    assert_eq!(serde_json::to_string(&value).unwrap(), LONG);
    assert_eq!(
        serde_yaml::to_string(&value).unwrap(),
        format!("'{LONG}'\n")
    );
}

#[test]
fn a_cell_has_the_type_that_it_has_in_json() {
    for (cell, yaml) in [
        ("1.50", "1.5\n"),
        ("true", "true\n"),
        ("", "null\n"),
        ("010", "'010'\n"),
        ("a", "a\n"),
    ] {
        assert_eq!(
            serde_yaml::to_string(&Value::Untyped(cell.into())).unwrap(),
            yaml
        );
    }
}
