//! Short numbers against the decimals that they stand in for.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn spelling() -> impl Strategy<Value = String> {
    prop_oneof![
        r"-?[0-9]{1,3}(\.[0-9]{0,3})?",
        r"-?[0-9]{1,18}",
        r"-?[0-9]{0,10}\.[0-9]{1,9}",
        r"-?0\.0{0,14}[0-9]{1,2}"
    ]
}

fn both(text: &str) -> (Number, Number) {
    (
        Number::parse(text).unwrap(),
        Number(Repr::Decimal(text.parse().unwrap())),
    )
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn one_reads_spells_and_rounds_alike(text in spelling(), places in -2..5_i64) {
        let (short, long) = both(&text);
        let facts = |number: Number| {
            let spelt = [number, number.neg(), number.floor(), number.round(places)].map(|result| result.to_string());
            (spelt, number.as_i64(), number.as_f64())
        };
        prop_assert_eq!(facts(short), facts(long));
        prop_assert_eq!(short.as_f64(), text.parse::<f64>().unwrap());
    }

    #[test]
    fn two_compare_and_calculate_alike(a in spelling(), b in spelling()) {
        let (a, long_a) = both(&a);
        let (b, long_b) = both(&b);
        prop_assert_eq!(a.cmp(&b), long_a.cmp(&long_b));
        for calculate in [Number::add, Number::sub, Number::mul, Number::div, Number::div_whole, Number::rem] {
            prop_assert_eq!(calculate(a, b), calculate(long_a, long_b));
        }
    }

    #[test]
    fn a_long_plain_number_is_read_as_any_is(text in "-?[0-9]{0,20}[.0-9]?[0-9]{0,20}[.0]{0,2}") {
        if let Some(number) = Number::parse_plain(text.as_bytes()) {
            let any = Number::parse_any(&text).unwrap();
            prop_assert_eq!((number, number.to_string()), (any, any.to_string()));
        }
    }

    #[test]
    fn only_numbers_are_read(text in "[0-9]{0,9}[-+.0-9:/exé]{0,4}[0-9]{0,9}") {
        prop_assert_eq!(Number::parse(&text).is_some(), text.parse::<f64>().is_ok());
    }
}
