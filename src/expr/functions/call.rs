//! Compiles calls: of built-in functions, of `$def`s, and of messages.

use std::borrow::Cow;

use super::{Function, Implementation, Special, functions, labels, named};
use crate::expr::{Code, Compiler, Node};
use crate::syntax::{Argument, Diagnostic, Expr, Op, Question, Span, Word, is_operator};

impl Compiler<'_> {
    pub(in crate::expr) fn call(
        &mut self,
        name: &Word,
        labels: &[Option<String>],
        arguments: &[Expr],
        span: &Span,
    ) -> Node {
        let node = |code, operands| Node::new(code, operands, span.clone());
        let miscounted = |signature: String| {
            let given = if arguments.len() == 1 {
                "1 argument".into()
            } else {
                format!("{} arguments", arguments.len())
            };
            Diagnostic::new(span, format!("`{}` cannot take {given}", name.text))
                .with_code("argument-count")
                .help(format!("write `{signature}`"))
        };
        if let Some(definition) = self.definitions.functions.get(&name.text) {
            let parameters: Vec<_> = definition
                .parameters
                .iter()
                .map(|parameter| parameter.text.as_str())
                .collect();
            if parameters.len() != arguments.len() {
                return self.refuse(
                    miscounted(format!("{}({})", name.text, parameters.join(", "))),
                    span,
                );
            }
            return match bound(&parameters, labels, arguments, span) {
                Ok(arguments) => node(
                    Code::Defined(self.function(&name.text)),
                    self.values(&arguments),
                ),
                Err(mistake) => self.refuse(mistake, span),
            };
        }
        let mut lowered = self.lowered_functions.iter();
        if let Some(function) = lowered.find(|own| own.names.contains(&&name.text[..])) {
            return self.builtin(function, arguments, span);
        }
        if let Some(function) = named(&name.text) {
            if !function.takes(arguments.len()) {
                return self.refuse(miscounted(function.signature()), span);
            }
            let parameters: Vec<_> = function
                .parameters
                .iter()
                .map(|parameter| parameter.name)
                .collect();
            return match bound(&parameters, labels, arguments, span) {
                Ok(arguments) => self.builtin(function, &arguments, span),
                Err(mistake) => self.refuse(mistake, span),
            };
        }
        if !(self.allows_sends && name.text.contains('.')) {
            return self.refuse(self.unknown_function(name), span);
        }
        self.sends.push(name.clone());
        let mut names = Vec::new();
        let mut operands = Vec::new();
        for (label, value) in labels.iter().zip(arguments) {
            match Argument::new(label.clone(), value.clone()) {
                Ok(argument) => {
                    names.push(argument.name);
                    operands.push(self.value(&argument.value));
                }
                Err(mistake) => return self.refuse(method_advice(name).unwrap_or(mistake), span),
            }
        }
        node(Code::Send(name.text.clone(), names), operands)
    }

    fn unknown_function(&self, name: &Word) -> Diagnostic {
        let known = self.function_names.get_or_init(|| {
            let builtins = functions().flat_map(|function| function.names.iter().copied());
            let defined = self.definitions.functions.keys().map(String::as_str);
            builtins.chain(defined).collect()
        });
        let near = known.nearest(&name.text);
        let mistake = Diagnostic::new(&name.span, format!("there is no function `{}`", name.text))
            .with_code("unknown-function");
        match method_advice(name) {
            Some(advice) if near.is_none() => advice,
            _ if matches!(&*name.text, "length" | "size") => {
                mistake.suggest(Some("len")).with_fix(&name.span, "len")
            }
            _ if is_operator(&name.text) => {
                mistake.help(format!("it is an operator: write `a {} b`", name.text))
            }
            _ if name.text.contains('.') => mistake
                .help("a message can be sent only from a rule's step, and not in its guard")
                .suggest(near),
            _ => mistake.suggest(near),
        }
    }

    fn builtin(&mut self, function: &'static Function, arguments: &[Expr], span: &Span) -> Node {
        let node = |code, operands| Node::new(code, operands, span.clone());
        if let ("percentile", [_, percent]) = (function.names[0], arguments)
            && let Some(digits) = percent.span.text().strip_suffix('%')
        {
            let message = format!("`{digits}%` is a share of 1, and `percentile` counts to 100");
            let mistake = Diagnostic::new(&percent.span, message).help("leave the `%` out");
            return self.refuse(mistake.with_fix(&percent.span, digits), span);
        }
        let special = match function.implementation {
            Implementation::Special(special) => special,
            Implementation::Plain(_) => {
                return node(Code::Builtin(function, None), self.values(arguments));
            }
            Implementation::Prepared(preparation, _) => {
                let operands = self.values(arguments);
                let constant = operands.get(1).and_then(Node::constant);
                return match constant
                    .and_then(|value| preparation.prepare_value(value))
                    .transpose()
                {
                    Ok(prepared) => node(Code::Builtin(function, prepared.map(Box::new)), operands),
                    Err(reason) => self.refuse(
                        Diagnostic::new(
                            &arguments[1].span,
                            format!("this is not {}", preparation.need()),
                        )
                        .with_code("invalid-pattern")
                        .help(reason),
                        span,
                    ),
                };
            }
        };
        match special {
            Special::Now => node(Code::Now, Vec::new()),
            Special::Uuid => node(Code::Uuid, Vec::new()),
            Special::Choice => self.choice(arguments, span),
            Special::Reduce => self.reduce(&arguments[0], &arguments[1], &arguments[2], &[], span),
            Special::Has if arguments[0].is_path() => node(
                Code::Is {
                    question: Question::Has,
                    negated: false,
                },
                self.values(arguments),
            ),
            Special::Has => self.refuse(
                Diagnostic::new(&arguments[0].span, "`has` takes a path").help("write `has(a.b)`"),
                span,
            ),
            Special::Load => self.load(&arguments[0]).map_or_else(
                |mistake| self.refuse(mistake, span),
                |code| node(code, Vec::new()),
            ),
        }
    }

    fn load(&self, file: &Expr) -> Result<Code, Diagnostic> {
        let mistake = |message: String| Diagnostic::new(&file.span, message).with_code("load");
        let name = if let Op::Literal(name) = &file.op {
            name.as_str()
        } else {
            None
        };
        let name = name.ok_or_else(|| mistake("`load` takes a file's name in quotes".into()))?;
        let source = file.span.source();
        // Any other text may have come from a stranger, as a rule that is posted to the service has.
        let path = if source.is_argument() {
            Some(name.into())
        } else {
            source.beside(name)
        };
        let (Some(loader), Some(path)) = (&self.definitions.loader, path) else {
            return Err(mistake(
                "`load` works only in a file or on the command line".into(),
            ));
        };
        loader
            .load(&path, source.path())
            .map(Code::Const)
            .map_err(|mut unread| {
                unread.span = Some(file.span.clone());
                unread.with_code("load")
            })
    }
}

/// A function of one parameter takes any label, as in Diesel's `sizeOf(x = …)`.
fn bound<'e>(
    parameters: &[&str],
    labels: &[Option<String>],
    arguments: &'e [Expr],
    call: &Span,
) -> Result<Cow<'e, [Expr]>, Diagnostic> {
    if parameters.len() <= 1 || labels.iter().all(Option::is_none) {
        return Ok(arguments.into());
    }
    labels::in_order(parameters, labels, arguments, call)
        .map(Cow::Owned)
        .map_err(|mistake| mistake.with_code("argument-label"))
}

/// For `tags.contains('x')` and its like.
pub(crate) fn method_advice(name: &Word) -> Option<Diagnostic> {
    let (subject, method) = name.text.rsplit_once('.')?;
    let help = match method {
        _ if is_operator(method) => format!("write `{subject} {method} …`"),
        "includes" => format!("write `{subject} contains …`"),
        "size" | "length" => format!("write `len({subject})`"),
        _ => format!(
            "write `{method}({subject}{})`",
            if named(method)?.takes(1) { "" } else { ", …" }
        ),
    };
    Some(
        Diagnostic::new(&name.span, "values have no methods")
            .with_code("unknown-function")
            .help(help),
    )
}
