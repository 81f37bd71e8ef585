//! The syntax tree of an EPL statement, and the checks that its grammar calls.

mod advice;
pub(super) mod lexer;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, missing_docs)]
    grammar,
    "/epl.rs"
);

pub(crate) use advice::unsupported;

use super::lower::Lowerer;
use super::{Diagnostic, Diagnostics, Expr, Op, Span, SyntaxToken, TokenKind, Word};
use crate::limits::EPL_NAMES;
use lexer::EplToken;

/// The call that stands for `case`: `[when, then, …, else?]`. No rule can spell a name with a backquote.
pub(crate) const CASE: &str = "`case";
/// The same, with a subject first.
pub(crate) const CASE_OF: &str = "`case of";
/// The call that stands for `between`: `[value, one end, other end]`.
pub(crate) const BETWEEN: &str = "`between";
pub(crate) const NOT_BETWEEN: &str = "`not between";
/// The call that stands for `like`: `[text, pattern, escape?]`.
pub(crate) const LIKE: &str = "`like";
pub(crate) const NOT_LIKE: &str = "`not like";
/// The call that stands for a chain of `||`.
pub(crate) const JOIN: &str = "`join";
/// Starts the name of a method, whose first argument is its subject.
pub(crate) const METHOD: &str = "`.";
/// The label of an aggregate's argument.
pub(crate) const DISTINCT: &str = "distinct";

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub declarations: Vec<Declaration>,
    pub context: Option<Word>,
    /// The stream of `insert into`.
    pub into: Option<Word>,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Context(Context),
    Select(Box<Select>),
}

/// What may stand before `select`.
pub(crate) enum Preamble {
    Annotation,
    Declaration(Declaration),
    Context(Word),
    Into(Word),
}

/// `expression name …`
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub name: Word,
    pub parameters: Vec<Word>,
    pub body: Expr,
}

/// `create context name …`
#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub name: Word,
    /// The keys and their stream; none for `start @now`.
    pub partition: Option<(Vec<Expr>, EventSource)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Select {
    pub is_distinct: bool,
    pub columns: Vec<Column>,
    pub origin: Origin,
    /// What the statement calls an event.
    pub alias: Option<Word>,
    /// What it calls a whole match of its pattern, in which the event stands under its own name.
    pub pattern_alias: Option<Word>,
    pub views: Vec<View>,
    pub condition: Option<Expr>,
    pub groups: Vec<Expr>,
    pub having: Option<Expr>,
    pub output: Option<Output>,
}

#[derive(Clone, Debug)]
pub(crate) enum Output {
    /// `output last every … events`
    LastOfCount(Expr),
    /// `output first every … events`
    FirstOfCount(Expr),
    /// `output first every …`
    FirstOfPeriod(Expr),
}

#[derive(Clone, Debug)]
pub(crate) enum Column {
    /// `*`
    Everything(Span),
    /// `ev.*`
    Spread(Expr),
    Named(Word, Expr),
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Stream(EventSource),
    /// `pattern [every …]`
    Pattern(EventSource),
    /// `pattern [every timer:interval(…)]`
    Timer(Expr),
    /// `pattern [every timer:at(…)]`, with the place of the timer's name.
    Schedule(Span, Vec<TimerArgument>),
}

#[derive(Clone, Debug)]
pub(crate) enum TimerArgument {
    /// `*`
    Any(Span),
    Value(Expr),
    /// `8:17`
    Range(Expr, Expr),
    /// `*/5`
    Step(Expr),
    /// The word of `5 last` or `15 weekday`.
    Relative(Word),
    /// `[1, 8:17]`
    List(Span, Vec<TimerArgument>),
}

#[derive(Clone, Debug)]
pub(crate) struct EventSource {
    pub name: Word,
    pub filter: Vec<Expr>,
}

/// `.win:length(5)` or `#length(5)`
#[derive(Clone, Debug)]
pub(crate) struct View {
    pub name: Word,
    pub arguments: Vec<Expr>,
}

/// Parses a part of a source as one statement.
pub(crate) fn parse(span: &Span) -> Result<Statement, Diagnostics> {
    let tokens = lexer::tokens(span)?;
    let mut lowerer = Lowerer::new(span.source());
    let parsed =
        grammar::StatementParser::new().parse(&mut lowerer, tokens.iter().cloned().map(Ok));
    lowerer.into_diagnostics().into_result()?;
    Ok(parsed.map_err(|error| advice::explain(error, &tokens, span))?)
}

/// A statement's tokens, or none if it has a mistake that stops the lexer.
pub(crate) fn tokens(span: &Span) -> Vec<SyntaxToken> {
    let token = |(start, token, end)| SyntaxToken {
        kind: match token {
            EplToken::Name(_) => TokenKind::Name,
            EplToken::Literal(_) => TokenKind::Literal,
            EplToken::Annotation(_) | EplToken::Symbol(_) => TokenKind::Symbol,
            EplToken::Foreign => TokenKind::Unread,
        },
        span: span.source().span(start, end),
    };
    lexer::tokens(span)
        .into_iter()
        .flatten()
        .map(token)
        .collect()
}

impl Statement {
    /// The expressions that it tests.
    pub fn conditions(&self) -> Vec<&Expr> {
        match &self.body {
            Body::Context(context) => context
                .partition
                .iter()
                .flat_map(|(_, stream)| &stream.filter)
                .collect(),
            Body::Select(select) => {
                let filter =
                    if let Origin::Stream(stream) | Origin::Pattern(stream) = &select.origin {
                        &stream.filter[..]
                    } else {
                        &[]
                    };
                filter
                    .iter()
                    .chain(&select.condition)
                    .chain(&select.having)
                    .collect()
            }
        }
    }

    /// All its other expressions, but for the keys of a context.
    pub fn values(&self) -> Vec<&Expr> {
        let mut found: Vec<_> = self
            .declarations
            .iter()
            .map(|declaration| &declaration.body)
            .collect();
        if let Body::Select(select) = &self.body {
            let named = select
                .columns
                .iter()
                .filter_map(|column| Some(column.named()?.1));
            let period = if let Origin::Timer(period) = &select.origin {
                Some(period)
            } else {
                None
            };
            let arguments = select.views.iter().flat_map(|view| &view.arguments);
            found.extend(
                named
                    .chain(period)
                    .chain(arguments)
                    .chain(&select.groups)
                    .chain(select.output.as_ref().map(Output::rate)),
            );
        }
        found
    }
}

impl Output {
    /// Its count or period.
    pub fn rate(&self) -> &Expr {
        let (Output::LastOfCount(rate) | Output::FirstOfCount(rate) | Output::FirstOfPeriod(rate)) =
            self;
        rate
    }
}

impl TimerArgument {
    pub fn span(&self) -> Span {
        match self {
            TimerArgument::Any(span) | TimerArgument::List(span, _) => span.clone(),
            TimerArgument::Value(value) | TimerArgument::Step(value) => value.span.clone(),
            TimerArgument::Range(low, high) => low.span.to(&high.span),
            TimerArgument::Relative(word) => word.span.clone(),
        }
    }
}

impl Column {
    pub fn named(&self) -> Option<(&Word, &Expr)> {
        if let Column::Named(name, value) = self {
            Some((name, value))
        } else {
            None
        }
    }

    /// A column that is called what is written.
    fn unnamed(value: Expr) -> Self {
        Column::Named(
            Word {
                text: value.span.text().replace('`', ""),
                span: value.span.clone(),
            },
            value,
        )
    }
}

impl Lowerer {
    fn statement(&mut self, preambles: Vec<Preamble>, body: Body) -> Statement {
        let mut statement = Statement {
            declarations: Vec::new(),
            context: None,
            into: None,
            body,
        };
        for preamble in preambles {
            let (place, name, what) = match preamble {
                Preamble::Annotation => continue,
                Preamble::Declaration(declaration) => {
                    statement.declarations.push(declaration);
                    continue;
                }
                Preamble::Context(name) => (&mut statement.context, name, "`context`"),
                Preamble::Into(name) => (&mut statement.into, name, "`insert into`"),
            };
            if place.is_some() || matches!(statement.body, Body::Context(_)) {
                self.refuse(Diagnostic::new(
                    &name.span,
                    format!("{what} can stand only once, before a `select`"),
                ));
            }
            *place = Some(name);
        }
        self.check_names(
            statement
                .declarations
                .iter()
                .map(|declaration| &declaration.name),
        );
        for declaration in &statement.declarations {
            self.check_names(declaration.parameters.iter());
        }
        if let Body::Select(select) = &statement.body {
            self.check_names(
                select
                    .columns
                    .iter()
                    .filter_map(|column| Some(column.named()?.0)),
            );
        }
        statement
    }

    fn check_names<'w>(&mut self, names: impl Iterator<Item = &'w Word> + Clone) {
        match names.clone().nth(EPL_NAMES) {
            Some(extra) => self.refuse(Diagnostic::new(
                &extra.span,
                format!("this is past the limit of {EPL_NAMES} names"),
            )),
            None => self.refuse_repeats(names.map(|name| (name.text.as_str(), &name.span))),
        }
    }

    fn started_context(&mut self, name: Word, when: Word) -> Body {
        if !when.text.eq_ignore_ascii_case("@now") {
            self.refuse(Diagnostic::new(&when.span, "expected `@now`"));
        }
        Body::Context(Context {
            name,
            partition: None,
        })
    }

    /// Another timer is refused before its arguments are read, since they may have a syntax of their own.
    fn timer_name(&mut self, name: Word) -> Word {
        if !matches!(
            &name.text.to_ascii_lowercase()[..],
            "timer:interval" | "timer:at"
        ) {
            self.refuse(
                unsupported(&name.span, &format!("`{}`", name.text))
                    .help("write `timer:interval(30 sec)` or `timer:at(0, 8, *, *, *)`"),
            );
        }
        name
    }

    fn timer(&mut self, name: Word, arguments: Vec<TimerArgument>) -> Origin {
        if name.text.eq_ignore_ascii_case("timer:interval") {
            if let [TimerArgument::Value(period)] = &arguments[..] {
                return Origin::Timer(period.clone());
            }
            self.refuse(Diagnostic::new(
                &name.span,
                "`timer:interval` takes one period, such as `30 sec`",
            ));
        }
        Origin::Schedule(name.span, arguments)
    }

    /// An operator that stands as a call until it is lowered.
    fn operator(
        &mut self,
        name: &str,
        operands: impl IntoIterator<Item = Expr>,
        start: usize,
        end: usize,
    ) -> Expr {
        let name = Word {
            text: name.into(),
            span: self.span(start, end),
        };
        self.node(
            Op::Call {
                name,
                labels: Vec::new(),
            },
            operands,
            start,
            end,
        )
    }

    fn method(&mut self, subject: Expr, name: Word, arguments: Vec<Expr>, close: Span) -> Expr {
        let start = subject.span.start();
        let name = Word {
            text: format!("{METHOD}{}", name.text),
            ..name
        };
        let operands = std::iter::once(subject).chain(arguments);
        self.node(
            Op::Call {
                name,
                labels: Vec::new(),
            },
            operands,
            start,
            close.range().end,
        )
    }

    /// `x?` is a property, whatever else is called `x`. Further in a path the mark changes nothing.
    fn dynamic(&mut self, path: Expr, mark: Span) -> Expr {
        let span = path.span.to(&mark);
        match path.op {
            Op::Name(name) => Expr::new(
                Op::Key(name),
                vec![Expr::new(Op::This, Vec::new(), path.span)],
                span,
            ),
            _ => Expr { span, ..path },
        }
    }
}
