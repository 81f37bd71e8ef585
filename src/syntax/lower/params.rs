//! Reads a list in parentheses as what its place asks for: values, names, patterns or arguments.

use smallvec::SmallVec;

use indexmap::IndexMap;

use super::Lowerer;
use crate::syntax::{
    Argument, ArgumentPattern, ContractDirective, Definition, Diagnostic, Directive, Expr, Form,
    MessageCall, Op, ParsedAssignment, ParsedMatcher, ParsedParameter, Span, Type, Word,
};

pub(super) struct Params {
    pub items: Vec<Param>,
    pub span: Span,
}

/// `expr [: Type] [? | ?= e | = e]`, or a lambda.
pub(super) struct Param {
    pub expr: Expr,
    pub of_type: Option<Type>,
    pub suffix: Option<Suffix>,
    pub span: Span,
}

/// The list after the `:` of a `$msg` or `$table`.
pub(super) struct Outputs(pub Params);

pub(super) enum Suffix {
    Optional,
    Default(Expr),
    /// The `=` and what follows it.
    Value(Span, Expr),
}

impl Param {
    fn name(&self) -> Option<Word> {
        if self.expr.is_grouped {
            return None;
        }
        let text = self.expr.name()?.to_owned();
        Some(Word {
            text,
            span: self.expr.span.clone(),
        })
    }
}

impl Lowerer {
    /// An expression with nothing after it.
    pub(super) fn plain(&mut self, param: Param) -> Expr {
        match &param.suffix {
            None if param.of_type.is_none() => param.expr,
            Some(Suffix::Value(sign, _)) => self.lone_equals(&param.expr, sign),
            _ => {
                let help = "`:`, `?` and `?=` follow a parameter's name; elsewhere write `is number` or `??`";
                self.invalid(&param.span, "expected a value here", help)
            }
        }
    }

    /// A guard: commas mean "and".
    pub(super) fn all_of(&mut self, params: Params) -> Expr {
        let conditions: Vec<_> = params
            .items
            .into_iter()
            .map(|param| self.plain(param))
            .collect();
        let all = conditions
            .into_iter()
            .reduce(|all, next| self.chain(Op::And, all, next));
        all.unwrap_or_else(|| {
            self.invalid(
                &params.span,
                "there is no condition here",
                "write one in the parentheses",
            )
        })
    }

    /// The parameters of a function or lambda.
    pub(super) fn names(&mut self, params: Params) -> Vec<Word> {
        let mut names = Vec::new();
        for param in params.items {
            match param.name() {
                Some(name) if param.suffix.is_none() && param.of_type.is_none() => names.push(name),
                _ => self.refuse(Diagnostic::new(
                    &param.span,
                    "expected a parameter's name, alone",
                )),
            }
        }
        self.refuse_repeats(names.iter().map(|name| (name.text.as_str(), &name.span)));
        names
    }

    pub fn refuse_repeats<'n>(&mut self, names: impl Iterator<Item = (&'n str, &'n Span)>) {
        let mut names: SmallVec<[_; 8]> = names.collect();
        names.sort_by_key(|(name, _)| *name);
        for [(earlier, _), (name, span)] in names.array_windows() {
            if earlier == name {
                self.refuse(Diagnostic::new(span, format!("`{name}` is given twice")));
            }
        }
    }

    /// A list of `name = value`.
    pub(super) fn options(&mut self, params: Params) -> Vec<(Word, Expr)> {
        let mut options = Vec::new();
        for param in params.items {
            match (param.name(), param.suffix) {
                (Some(name), Some(Suffix::Value(_, value))) if param.of_type.is_none() => {
                    options.push((name, value))
                }
                _ => self.refuse(Diagnostic::new(&param.span, "expected `name = value`")),
            }
        }
        self.refuse_repeats(
            options
                .iter()
                .map(|(name, _)| (name.text.as_str(), &name.span)),
        );
        options
    }

    pub(super) fn definition(&mut self, name: Word, parameters: Params, body: Expr) -> Directive {
        Directive::Def(Definition {
            name,
            parameters: self.names(parameters),
            body,
        })
    }

    pub(super) fn matcher(&mut self, name: Word, patterns: Option<Params>) -> ParsedMatcher {
        let span = name
            .span
            .to(patterns.as_ref().map_or(&name.span, |params| &params.span));
        ParsedMatcher {
            name,
            span,
            patterns: patterns.map_or_else(Vec::new, |params| self.patterns(params)),
        }
    }

    /// The patterns of `$expect (…)`, of which there must be one.
    pub(super) fn conditions(&mut self, params: Params) -> Vec<ArgumentPattern> {
        if params.items.is_empty() {
            return vec![ArgumentPattern::Condition(self.all_of(params))];
        }
        self.patterns(params)
    }

    fn patterns(&mut self, params: Params) -> Vec<ArgumentPattern> {
        let pattern = |param: Param| match param.name() {
            Some(name) if !matches!(param.suffix, Some(Suffix::Value(..))) => {
                ArgumentPattern::Carries(parameter(name, param))
            }
            _ => ArgumentPattern::Condition(self.plain(param)),
        };
        params.items.into_iter().map(pattern).collect()
    }

    pub(super) fn contract(
        &mut self,
        name: Word,
        inputs: Option<Params>,
        outputs: Option<Outputs>,
    ) -> Directive {
        let inputs = inputs.map(|params| self.inputs(params));
        Directive::Contract(ContractDirective {
            name,
            inputs,
            outputs: outputs.map_or_else(Vec::new, |Outputs(all)| self.parameters(all)),
        })
    }

    /// The parameters of a `$msg` or `$table`. A condition is about its first name, and declares it if nothing else does.
    pub(super) fn inputs(&mut self, params: Params) -> Vec<ParsedParameter> {
        let mut names = Vec::new();
        let mut declarations = Vec::new();
        let mut conditions = Vec::new();
        for param in params.items {
            if let Some(name) = param.name() {
                names.push(name);
                declarations.push(param);
                continue;
            }
            let condition = self.plain(param);
            if let Some(name) = self.subject(&condition) {
                conditions.push((name.text.clone(), condition));
                names.push(name);
            }
        }
        let declared = self.parameters(Params {
            items: declarations,
            span: params.span,
        });
        let mut inputs = IndexMap::new();
        for name in names {
            inputs
                .entry(name.text.clone())
                .or_insert_with(|| ParsedParameter {
                    of_type: None,
                    is_optional: false,
                    default: None,
                    conditions: Vec::new(),
                    span: name.span.clone(),
                    name,
                });
        }
        for parameter in declared {
            inputs.insert(parameter.name.text.clone(), parameter);
        }
        for (name, condition) in conditions {
            inputs[&name].conditions.push(condition);
        }
        inputs.into_values().collect()
    }

    /// The name that a condition among the parameters is about.
    fn subject(&mut self, condition: &Expr) -> Option<Word> {
        let is_condition = matches!(
            condition.op,
            Op::Test(_)
                | Op::Is { .. }
                | Op::And
                | Op::Or
                | Op::Xor
                | Op::Not
                | Op::Call { .. }
                | Op::Each(_)
                | Op::If
        );
        let first = condition.descendants().find_map(|part| {
            Some(Word {
                text: part.name()?.into(),
                span: part.span.clone(),
            })
        });
        if is_condition && first.is_some() {
            return first;
        }
        if !matches!(condition.op, Op::Invalid) {
            let mistake = Diagnostic::new(&condition.span, "expected a parameter");
            self.refuse(mistake.help("write `x`, `x?`, `x: Number`, `x ?= 1` or `x > 0`"));
        }
        None
    }

    pub(super) fn parameters(&mut self, params: Params) -> Vec<ParsedParameter> {
        let mut parameters = Vec::new();
        for param in params.items {
            match param.name() {
                Some(name) => parameters.push(parameter(name, param)),
                None => self.refuse(
                    Diagnostic::new(&param.span, "expected a parameter")
                        .help("write `x`, `x?`, `x: Number` or `x ?= 1`"),
                ),
            }
        }
        self.refuse_repeats(
            parameters
                .iter()
                .map(|parameter| (parameter.name.text.as_str(), &parameter.name.span)),
        );
        parameters
    }

    pub(super) fn message(&mut self, name: Word, arguments: Option<Params>) -> MessageCall {
        if name.text.contains('*') {
            self.refuse(Diagnostic::new(
                &name.span,
                "a message that is sent needs its whole name",
            ));
        }
        let span = name
            .span
            .to(arguments.as_ref().map_or(&name.span, |params| &params.span));
        if let Some(params) = arguments
            .as_ref()
            .filter(|params| Form::of(&name) == Form::Catch && !params.items.is_empty())
        {
            let mistake = Diagnostic::new(&params.span, "diesel.catch takes no arguments");
            self.refuse(
                mistake.help("to catch only some errors, guard it: `=> $if (exception.code == 404) diesel.catch`"),
            );
            return MessageCall {
                span: name.span.clone(),
                name,
                arguments: None,
            };
        }
        let takes_conditions = Form::of(&name) == Form::Assertion;
        MessageCall {
            name,
            span,
            arguments: arguments.map(|params| self.arguments(params, takes_conditions)),
        }
    }

    fn arguments(&mut self, params: Params, takes_conditions: bool) -> Vec<Argument> {
        let mut arguments = Vec::with_capacity(params.items.len());
        for param in params.items {
            let name = match param.suffix {
                Some(_) if let Some(name) = param.expr.name() => Some(name.to_owned()),
                Some(_) => param.expr.dotted().map(|words| words.join(".")),
                None if takes_conditions => Some(param.span.brief()),
                None => None,
            };
            let value = match (&name, param.suffix) {
                (Some(_), Some(Suffix::Value(_, value))) => value,
                (_, None) => param.expr,
                _ => self.invalid(&param.span, "expected an argument", "write `name = value`"),
            };
            match Argument::new(name, self.typed(value, param.of_type)) {
                Ok(argument) => arguments.push(argument),
                Err(mistake) => self.refuse(mistake),
            }
        }
        self.refuse_repeats(
            arguments
                .iter()
                .filter_map(|given| Some((given.name.as_deref()?, &given.value.span))),
        );
        arguments
    }

    pub(super) fn assignments(&mut self, params: Params) -> Vec<ParsedAssignment> {
        let mut assignments = Vec::with_capacity(params.items.len());
        for param in params.items {
            match param.suffix {
                Some(Suffix::Value(_, value)) => {
                    assignments.push(self.assignment(param.expr, param.of_type, value))
                }
                _ => self.refuse(
                    Diagnostic::new(&param.span, "expected an assignment")
                        .help("write `name = value`"),
                ),
            }
        }
        self.refuse_repeats(
            assignments
                .iter()
                .map(|assignment| (assignment.target.text(), &assignment.target)),
        );
        assignments
    }

    pub(super) fn assignment(
        &mut self,
        mut place: Expr,
        of_type: Option<Type>,
        value: Expr,
    ) -> ParsedAssignment {
        let target = place.span.clone();
        let mut keys = Vec::new();
        while let Op::Key(_) | Op::Index = place.op {
            let base = place.operands.remove(0);
            keys.extend(if let Op::Key(key) = place.op {
                Some(Expr::literal(key, place.span))
            } else {
                place.operands.pop()
            });
            place = base;
        }
        keys.reverse();
        if place.name().is_none() {
            self.refuse(Diagnostic::new(
                &target,
                "only a name, or a path inside one, can be assigned",
            ));
        }
        let name = Word {
            text: place.name().unwrap_or_default().into(),
            span: place.span,
        };
        ParsedAssignment {
            name,
            keys,
            value: self.typed(value, of_type),
            target,
        }
    }
}

fn parameter(name: Word, param: Param) -> ParsedParameter {
    let is_optional = param.suffix.is_some();
    let default = match param.suffix {
        Some(Suffix::Default(value) | Suffix::Value(_, value)) => Some(value),
        _ => None,
    };
    ParsedParameter {
        name,
        of_type: param.of_type,
        is_optional,
        default,
        conditions: Vec::new(),
        span: param.span,
    }
}

impl Argument {
    /// `label = value`; with no label, `x` is `x = x` and `object.asAttrs` spreads the object.
    pub fn new(label: Option<String>, mut value: Expr) -> Result<Self, Diagnostic> {
        match (label, &value.op) {
            (name @ Some(_), _) | (name, Op::Invalid) => Ok(Argument { name, value }),
            (None, Op::Name(name)) => Ok(Argument {
                name: Some(name.clone()),
                value,
            }),
            (None, Op::Key(key)) if key == "asAttrs" => Ok(Argument {
                name: None,
                value: value.operands.remove(0),
            }),
            _ => Err(Diagnostic::new(&value.span, "this argument has no name")
                .help(format!("write `name = {}`", value.span.brief()))),
        }
    }
}
