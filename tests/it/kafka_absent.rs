//! A build without the `kafka` feature.

use crate::scratch::pipe;

#[test]
fn an_address_is_answered_with_how_to_install() {
    let topic = "kafka://kafka.invalid:9092/events";
    for args in [
        &["--from", topic][..],
        &["--from", topic, "--group", "g", "--until-end"],
        &["--to", topic],
        &[topic],
    ] {
        let ran = pipe("", &[&["match", "SEQ(a x)"], args].concat())
            .gives(2, "")
            .says("--features kafka");
        assert_eq!(ran.err.lines().count(), 1);
    }
}
