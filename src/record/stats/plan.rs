//! Takes an expression apart: the aggregates, what they read of each record, and the columns over their results.

use std::sync::Arc;

use itertools::Itertools;

use super::aggregate::{Aggregate, Measure, NAMES, Reading};
use super::mistakes::{allows_absence, by_setting, labelled, parse_columns};
use crate::Scope;
use crate::expr::SlotKind;
use crate::record::rule::Rule;
use crate::syntax::nearest;
use crate::syntax::{Diagnostic, Diagnostics, Expr, Op, Source, Span, Word};
use crate::value::{Number, Value};

/// An expression that is evaluated on each record.
pub(super) struct Argument {
    /// `count()` has none.
    pub expr: Option<Expr>,
    pub reading: Reading,
    /// Whether each of its calls has a default, or is asked about with `is`.
    pub has_default: bool,
}

/// One call of an aggregate. A column reads its result as the supplied value of the same number.
pub(super) struct Call {
    pub aggregate: Aggregate,
    pub measure: usize,
    pub span: Span,
}

#[derive(Default)]
pub(super) struct Plan {
    pub arguments: Vec<Argument>,
    pub measures: Vec<Measure>,
    pub calls: Vec<Call>,
    /// Each with its name.
    pub columns: Vec<(String, Rule)>,
    pub warnings: Vec<Diagnostic>,
}

impl Plan {
    pub fn new(scope: &Scope, source: &Arc<Source>) -> Result<Self, Diagnostics> {
        let whole = parse_columns(source)?;
        let mut planner = Planner {
            scope,
            plan: Plan::default(),
            parameters: Vec::new(),
        };
        for (name, mut expr) in named_columns(&whole) {
            planner.extract(&mut expr, false)?;
            let rule = Rule::of_value(&expr, &scope.definitions, scope.now)?;
            refuse_fields(&rule)?;
            planner.plan.columns.push((name, rule));
        }
        if planner.plan.calls.is_empty() {
            let mistake = Diagnostic::new(&whole.span, "there is no aggregate here");
            return Err(mistake.help(list_of_aggregates()).into());
        }
        Ok(planner.plan)
    }
}

/// The name of a key or column that was given none.
pub(super) fn name_of(expr: &Expr) -> String {
    expr.name().unwrap_or(expr.span.text()).trim().to_owned()
}

/// The fields of an object whose keys are written out, or else the whole expression.
fn named_columns(whole: &Expr) -> Vec<(String, Expr)> {
    let field = |(key, value): (&Expr, &Expr)| match &key.op {
        Op::Literal(name) => Some((name.to_text().into(), value.clone())),
        _ => None,
    };
    if matches!(whole.op, Op::Object)
        && let Some(fields) = whole.operands.iter().tuples().map(field).collect()
    {
        return fields;
    }
    vec![(name_of(whole), whole.clone())]
}

/// A group has many records, so a field has no one value there.
fn refuse_fields(column: &Rule) -> Result<(), Diagnostic> {
    let is_field =
        |slot: usize| !matches!(column.program.slots[slot].kind(), SlotKind::Supplied(_));
    let Some((_, span)) = column.slots_read().find(|(slot, _)| is_field(*slot)) else {
        return Ok(());
    };
    let field = span.brief();
    let help = if NAMES.contains(&field.as_str()) {
        format!("call it, as in `{field}(…)`")
    } else {
        let by = by_setting();
        format!(
            "take one value of it, as `first({field})` or `sum({field})` do, or make it a key with `{by}`"
        )
    };
    let message = format!("{} is outside any aggregate", Diagnostic::quoted(&field));
    Err(Diagnostic::new(span, message).help(help))
}

fn list_of_aggregates() -> String {
    format!("the aggregates are {}", NAMES.join(", "))
}

struct Planner<'s> {
    scope: &'s Scope,
    plan: Plan,
    /// The parameters of the lambdas around what is being extracted.
    parameters: Vec<String>,
}

impl Planner<'_> {
    /// Replaces each call of an aggregate with a supplied value. `has_default` says that a `??` or `is` stands over it.
    fn extract(&mut self, expr: &mut Expr, has_default: bool) -> Result<(), Diagnostics> {
        if let Op::Call { name, labels } = &expr.op
            && let Some(aggregate) = self.aggregate(name, labels, expr)?
        {
            let argument = expr.operands.first();
            self.refuse_parameters(argument)?;
            self.refuse_distinct(argument)?;
            let number = self.add_call(aggregate, argument, &expr.span, has_default);
            *expr = Expr::new(Op::Supplied(number), Vec::new(), expr.span.clone());
            return Ok(());
        }
        let outer = self.parameters.len();
        if let Op::Lambda(names) = &expr.op {
            self.parameters.extend(names.iter().cloned());
        }
        let has_default = has_default || allows_absence(expr);
        for operand in &mut expr.operands {
            self.extract(operand, has_default)?;
        }
        self.parameters.truncate(outer);
        Ok(())
    }

    /// The aggregate that a call stands for. `max(a, b)` and `max([a, b])` are the ordinary function.
    fn aggregate(
        &mut self,
        name: &Word,
        labels: &[Option<String>],
        call: &Expr,
    ) -> Result<Option<Aggregate>, Diagnostics> {
        let own_name = name.text.as_str();
        if self.scope.definitions.functions.contains_key(own_name) {
            return Ok(None);
        }
        if let ([Some(label), ..], [value, ..]) = (labels, &call.operands[..])
            && NAMES.contains(&own_name)
            && (labels.len() == 1 || own_name == "percentile")
            && !matches!(value.op, Op::List)
        {
            return Err(labelled(&call.span, label, value).into());
        }
        let is_list = |expr: &Expr| matches!(expr.op, Op::List);
        let form = match (own_name, &call.operands[..]) {
            ("count", []) => return Ok(Some(Aggregate::Count)),
            ("min" | "max" | "sum" | "avg", [_, _, ..]) => return Ok(None),
            ("min" | "max" | "sum" | "avg" | "median" | "percentile", [list, ..])
                if is_list(list) =>
            {
                return Ok(None);
            }
            ("percentile", [_, percent]) if labels.iter().all(Option::is_none) => {
                return Ok(Some(Aggregate::Percentile(self.percent(percent)?)));
            }
            ("percentile", _) => "percentile(x, 95)".into(),
            (_, [_]) if let Some(aggregate) = Aggregate::named(own_name) => {
                return Ok(Some(aggregate));
            }
            _ if NAMES.contains(&own_name) => format!("{own_name}(x)"),
            _ if crate::functions().any(|function| function.names.contains(&own_name)) => {
                return Ok(None);
            }
            _ => return Err(self.unknown_function(name, call).into()),
        };
        let message = format!("`{own_name}` cannot take these arguments");
        let mistake = Diagnostic::new(&call.span, message).with_code("argument-count");
        Err(mistake.help(format!("write `{form}`")).into())
    }

    fn unknown_function(&self, name: &Word, call: &Expr) -> Diagnostic {
        let functions = crate::functions().flat_map(|function| function.names.iter().copied());
        let defined = self.scope.definitions.functions.keys().map(String::as_str);
        let near = nearest(
            &name.text,
            NAMES.into_iter().chain(functions).chain(defined),
        );
        let mistake = Diagnostic::new(&name.span, format!("there is no function `{}`", name.text))
            .with_code("unknown-function");
        let percent = name.text.strip_prefix(['p', 'P']).map(str::parse::<u8>);
        match (percent, &call.operands[..]) {
            (Some(Ok(percent @ ..=100)), [argument]) => {
                let argument = argument.span.brief();
                mistake.help(format!("write `percentile({argument}, {percent})`"))
            }
            _ => mistake.help(list_of_aggregates()).suggest(near),
        }
    }

    /// `distinct` is no function of one record, so it cannot stand in an argument as it does in SQL.
    fn refuse_distinct(&self, argument: Option<&Expr>) -> Result<(), Diagnostic> {
        let is_distinct =
            |part: &&Expr| matches!(&part.op, Op::Call { name, .. } if name.text == "distinct");
        match argument.and_then(|expr| expr.descendants().find(is_distinct)) {
            Some(call) if !self.scope.definitions.functions.contains_key("distinct") => {
                let message = "`distinct` is an aggregate, and cannot stand in another";
                let help = format!("`{}` alone counts different values", call.span.brief());
                Err(Diagnostic::new(&call.span, message).help(help))
            }
            _ => Ok(()),
        }
    }

    /// The second argument of `percentile`.
    fn percent(&mut self, percent: &Expr) -> Result<Number, Diagnostics> {
        let rule = Rule::of_value(percent, &self.scope.definitions, self.scope.now)?;
        let number = match rule.evaluate_value(&Value::Null) {
            Ok(value) if rule.program.slots.is_empty() => value.as_number(),
            _ => None,
        };
        let number = number.filter(|number| (0.into()..=100.into()).contains(number));
        let message = "a percentile is one number from 0 to 100, the same for every record";
        let mistake = || Diagnostic::new(&percent.span, message);
        let number = number.ok_or_else(mistake)?;
        if (Number::from_short(5, 1)..1.into()).contains(&number) {
            let message = format!("this is {number}% of the way, and so near the least value");
            let warning = Diagnostic::new(&percent.span, message).warning();
            let help = "a percentile is from 0 to 100, as in `percentile(x, 95)`";
            self.plan.warnings.push(warning.help(help));
        }
        Ok(number)
    }

    /// An argument is evaluated on each record, long before a lambda around its aggregate is.
    fn refuse_parameters(&self, argument: Option<&Expr>) -> Result<(), Diagnostic> {
        let is_parameter = |part: &&Expr| {
            self.parameters
                .iter()
                .any(|own| Some(&**own) == part.name())
        };
        match argument.and_then(|expr| expr.descendants().find(is_parameter)) {
            Some(name) => Err(Diagnostic::new(
                &name.span,
                "an aggregate cannot read the parameter of a lambda around it",
            )),
            None => Ok(()),
        }
    }

    /// Gives the call's number. Calls share arguments and measures that are the same.
    fn add_call(
        &mut self,
        aggregate: Aggregate,
        expr: Option<&Expr>,
        span: &Span,
        has_default: bool,
    ) -> usize {
        let Plan {
            arguments,
            measures,
            calls,
            ..
        } = &mut self.plan;
        let reading = aggregate.reading();
        let text = expr.map(|expr| expr.span.text());
        let is_same = |own: &Argument| {
            own.reading == reading && own.expr.as_ref().map(|expr| expr.span.text()) == text
        };
        let argument = arguments.iter().position(is_same).unwrap_or_else(|| {
            let expr = expr.cloned();
            arguments.push(Argument {
                expr,
                reading,
                has_default,
            });
            arguments.len() - 1
        });
        arguments[argument].has_default &= has_default;
        let measure = Measure {
            argument,
            state: aggregate.state(),
        };
        let known = measures.iter().position(|own| *own == measure);
        let measure = known.unwrap_or_else(|| {
            measures.push(measure);
            measures.len() - 1
        });
        calls.push(Call {
            aggregate,
            measure,
            span: span.clone(),
        });
        calls.len() - 1
    }
}
