//! The solver asks the evaluator about one sample of each shape. These hold every value of the pool to its sample.

use itertools::{Itertools, iproduct};

use super::compile;
use super::generate::{is_long, pool};
use crate::analysis::solver::arithmetic::{Calculation, calculation};
use crate::analysis::solver::compare::{EQUAL, Method, ORDER};
use crate::analysis::solver::functions::result_shapes;
use crate::analysis::solver::linear::Measure;
use crate::analysis::solver::operation::{GapClass, Operation};
use crate::analysis::solver::shape::{SHAPES, Shape};
use crate::expr::{Arity, Code, functions};
use crate::value::Value;

fn values() -> Vec<(Value<'static>, Shape)> {
    let values = pool().into_iter().flatten();
    values
        .map(|value| (value.clone(), Shape::of(&value)))
        .collect()
}

#[test]
fn each_sample_has_a_shape_of_its_own_and_all_data_has_one() {
    for shape in SHAPES.all.iter() {
        assert_eq!(Shape::of(shape.sample()), shape);
    }
    for (value, shape) in values() {
        assert!(SHAPES.in_message.has(shape), "{value:?}");
    }
}

#[test]
fn values_compare_as_their_shapes_say() {
    let values = values();
    for ((a, own), (b, other)) in iproduct!(&values, &values) {
        let by = |measure| match measure {
            Measure::Instant => a.as_time().unwrap().cmp(&b.as_time().unwrap()),
            Measure::Duration => a.as_duration().unwrap().cmp(&b.as_duration().unwrap()),
            _ => a.as_exact().unwrap().cmp(&b.as_exact().unwrap()),
        };
        let equals = match EQUAL.get(*own, *other) {
            Method::Never => None,
            Method::Always(answer) => Some(answer),
            Method::By(measure) => Some(by(measure).is_eq()),
            Method::Text => Some(a.as_str() == b.as_str()),
            Method::Members | Method::Undecided => Some(a.equals(b).unwrap()),
        };
        assert_eq!(a.equals(b), equals, "{a:?} == {b:?}");
        let order = match ORDER.get(*own, *other) {
            Method::By(measure) => Some(by(measure)),
            Method::Text => a.order(b).map(|_| a.as_str().cmp(&b.as_str())),
            _ => None,
        };
        assert_eq!(a.order(b), order, "{a:?} < {b:?}");
        assert_eq!(
            b.order(a),
            order.map(|order| order.reverse()),
            "{b:?} < {a:?}"
        );
    }
}

#[test]
fn values_calculate_as_their_shapes_say() {
    let mut values = values();
    values.retain(|(value, _)| !is_long(value));
    for text in [
        "a + b",
        "(a ?? 0) + b",
        "a + (b ?? 0)",
        "a - b",
        "a * b",
        "a / b",
        "a % b",
    ] {
        let rule = compile("", text, false).unwrap();
        let Code::Arithmetic(signs) = &rule.node.code else {
            panic!("{text}");
        };
        let operation = Operation {
            sign: Some(signs[0]),
            ..Operation::of(&rule.node)
        };
        let classes = iproduct!(SHAPES.all.iter(), SHAPES.all.iter());
        let classes = classes
            .map(|(a, b)| calculation(&operation, signs[0], a, b))
            .collect_vec();
        for ((a, own), (b, other)) in iproduct!(&values, &values) {
            let class = classes[own.0 * Shape::count() + other.0];
            let fits = match (class, operation.ask(&[Ok(a.clone()), Ok(b.clone())]).0) {
                (Calculation::Gap(gap), result) => result == Err(gap),
                (Calculation::Linear(_), Err(gap)) => gap == GapClass::NoResult,
                (Calculation::Linear([.., measure]), Ok(result)) => matches!(
                    (measure, result),
                    (Measure::Number, Value::Number(_))
                        | (Measure::Instant, Value::Time(_))
                        | (Measure::Duration, Value::Duration(_))
                ),
                (Calculation::Undecided(shapes), Ok(result)) => shapes.has(Shape::of(&result)),
                (Calculation::Undecided(_), Err(gap)) => GapClass::OF_CALCULATION.contains(&gap),
            };
            assert!(fits, "{text} with {a:?} and {b:?} is not {class:?}");
        }
    }
}

#[test]
fn each_function_gives_the_shapes_that_its_signature_promises() {
    let values = values();
    let others = [
        "1",
        "'a'",
        "5s",
        "'%Y'",
        "'UTC'",
        "'2026-01-01'",
        "'10.0.0.0/8'",
    ];
    let mut results = 0;
    for function in functions() {
        let required = function
            .parameters
            .iter()
            .filter(|own| own.arity != Arity::Optional);
        let counts = required.count()..=function.parameters.len().max(2);
        for (count, other) in iproduct!(counts, others) {
            let arguments = ["a"]
                .into_iter()
                .chain(std::iter::repeat(other))
                .take(count);
            let call = format!("{}({})", function.names[0], arguments.format(", "));
            let Ok(rule) = compile("", &call, false) else {
                continue;
            };
            if !matches!(rule.node.code, Code::Builtin(..)) || count == 1 && other != others[0] {
                continue;
            }
            let constants = rule.node.operands[1..].iter();
            let constants = constants
                .map(|own| Ok(own.constant().unwrap().clone()))
                .collect_vec();
            for (value, _) in &values {
                let given = [vec![Ok(value.clone())], constants.clone()].concat();
                let result = Operation::of(&rule.node).ask(&given).0;
                results += usize::from(result.is_ok());
                let fits = match &result {
                    Ok(result) => result_shapes(function).has(Shape::of(result)),
                    Err(gap) => GapClass::OF_CALCULATION.contains(gap),
                };
                assert!(fits, "{call} of {value:?} is {result:?}");
            }
        }
    }
    assert!(results > 1000, "{results}");
}
