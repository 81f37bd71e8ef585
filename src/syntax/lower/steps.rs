//! Lowers steps, flows and expectations. Bars and braces become one tree.

use smallvec::SmallVec;

use super::Lowerer;
use super::params::Params;
use crate::syntax::token::Arrow;
use crate::syntax::{
    ArgumentPattern, Delivery, Diagnostic, Directive, ExpectDirective, Expr, FlowOrder,
    MessageCall, ParsedAction, ParsedMatcher, ParsedStep, ParsedSubject, Span,
};
use crate::value::Value;

/// A step as it stands in the text, where any part may be missing.
pub(super) struct WrittenStep {
    pub arrow: Option<Arrow>,
    pub is_else: bool,
    pub guard: Option<Expr>,
    pub action: Option<WrittenAction>,
    pub block: Option<Vec<ParsedStep>>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) struct WrittenArrow {
    pub arrow: Arrow,
    pub end: usize,
}

pub(super) enum WrittenAction {
    Send(MessageCall),
    Assign(Params),
}

impl WrittenAction {
    pub fn span(&self) -> &Span {
        match self {
            WrittenAction::Send(call) => &call.span,
            WrittenAction::Assign(params) => &params.span,
        }
    }
}

/// Steps that have not been nested by their bars yet.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "a step is large, and comes in a box")]
pub(super) struct WrittenBlock(pub Vec<Box<WrittenStep>>);

pub(super) struct WrittenGuard {
    pub condition: Expr,
    /// From the `if` to the closing parenthesis.
    pub span: Span,
}

pub(super) enum Modifier {
    Not,
    Overall,
    Times(Value<'static>),
}

impl Lowerer {
    /// Puts each step under the latest one with fewer bars.
    pub(super) fn nest(&mut self, WrittenBlock(written): WrittenBlock) -> Vec<ParsedStep> {
        let mut steps = Vec::with_capacity(written.len());
        // The bars of each step that a later one could still nest under.
        let mut open_levels = SmallVec::<[usize; 8]>::new();
        for written in written {
            let level = written.arrow.unwrap_or_default().level;
            let Some(step) = self.step(*written) else {
                continue;
            };
            open_levels.truncate(open_levels.partition_point(|&open| open < level));
            if level > 0 && open_levels.is_empty() {
                let mistake =
                    Diagnostic::new(&step.span, "there is no step for this one to nest under");
                self.refuse(mistake.help("start it with `=>`"));
            }
            if self.allows_depth(open_levels.len() + depth(&step), &step.span) {
                let siblings =
                    open_levels
                        .iter()
                        .fold(&mut steps, |steps: &mut Vec<ParsedStep>, _| {
                            let last = steps.len() - 1;
                            &mut steps[last].nested
                        });
                siblings.push(step);
                open_levels.push(level);
            }
        }
        self.check_guards(&steps);
        steps
    }

    fn step(&mut self, written: WrittenStep) -> Option<ParsedStep> {
        let WrittenStep {
            arrow,
            is_else,
            guard,
            action,
            block,
            span,
        } = written;
        if !is_else && guard.is_none() && action.is_none() && block.is_none() {
            if arrow.is_some() {
                self.refuse(Diagnostic::new(&span, "there is no step after this arrow"));
            }
            return None;
        }
        let delivery = arrow.unwrap_or_default().delivery;
        if delivery != Delivery::SameFlow && !matches!(action, Some(WrittenAction::Send(_))) {
            self.refuse(
                Diagnostic::new(&span, "only a message can start a separate flow")
                    .help("start this step with `=>`"),
            );
        }
        let action = action.map(|action| match action {
            WrittenAction::Send(call) => ParsedAction::Send(call, delivery),
            WrittenAction::Assign(params) => {
                let span = params.span.clone();
                ParsedAction::Assign(self.assignments(params), span)
            }
        });
        Some(ParsedStep {
            is_else,
            guard,
            action,
            nested: block.unwrap_or_default(),
            span,
        })
    }

    fn check_guards(&mut self, steps: &[ParsedStep]) {
        for (index, step) in steps.iter().enumerate() {
            if step.is_else
                && index
                    .checked_sub(1)
                    .is_none_or(|before| steps[before].guard.is_none())
            {
                let mistake = Diagnostic::new(&step.span, "this `else` has no `if`");
                self.refuse(mistake.help("it must follow a guarded step at the same depth"));
            }
            if (step.is_else || step.guard.is_some())
                && step.action.is_none()
                && step.nested.is_empty()
            {
                let mistake = Diagnostic::new(&step.span, "this guards no step");
                self.refuse(
                    mistake.help("put the step right after it, below it with `|=>`, or in braces"),
                );
            }
            self.check_guards(&step.nested);
        }
    }

    pub(super) fn bracketed_flow(&mut self, open: &Span, order: FlowOrder) -> FlowOrder {
        fn depth(order: &FlowOrder) -> usize {
            match order {
                FlowOrder::Message(_) => 0,
                FlowOrder::InTurn(parts) => 1 + parts.iter().map(depth).max().unwrap_or(0),
                FlowOrder::AtOnce(parts) => parts.iter().map(depth).max().unwrap_or(0),
            }
        }
        if self.allows_depth(depth(&order), open) {
            order
        } else {
            FlowOrder::InTurn(Vec::new())
        }
    }

    pub(super) fn messages_or_error(&mut self, mut matchers: Vec<ParsedMatcher>) -> ParsedSubject {
        match &matchers[..] {
            [only] if only.name.span.text() == "error" => {
                ParsedSubject::Error(matchers.remove(0).patterns)
            }
            _ => ParsedSubject::Messages(matchers),
        }
    }

    pub(super) fn expectation(
        &mut self,
        modifiers: Vec<(Modifier, Span)>,
        subject: ParsedSubject,
        guard: Option<WrittenGuard>,
    ) -> Directive {
        let guard = guard.map(|guard| guard.condition);
        let mut expectation = ExpectDirective {
            negated: false,
            overall: false,
            times: None,
            subject,
            guard,
        };
        for (modifier, span) in modifiers {
            let is_repeated = match modifier {
                Modifier::Not => std::mem::replace(&mut expectation.negated, true),
                Modifier::Overall => std::mem::replace(&mut expectation.overall, true),
                Modifier::Times(count) => {
                    let count = count
                        .as_number()
                        .and_then(|count| count.as_i64()?.try_into().ok());
                    if count.is_none() || !matches!(expectation.subject, ParsedSubject::Messages(_))
                    {
                        self.refuse(Diagnostic::new(
                            &span,
                            "`times` takes a whole number, and counts messages",
                        ));
                    }
                    expectation
                        .times
                        .replace(count.unwrap_or_default())
                        .is_some()
                }
            };
            if is_repeated {
                self.refuse(Diagnostic::new(&span, "this is said twice"));
            }
        }
        for pattern in expectation.patterns() {
            if let ArgumentPattern::Carries(parameter) = pattern
                && parameter.is_optional
            {
                let mistake =
                    Diagnostic::new(&parameter.span, "this always holds, so it tests nothing");
                self.refuse(mistake.help("write a condition, such as `x ?? 1 == 1`"));
            }
        }
        Directive::Expect(expectation)
    }
}

fn depth(step: &ParsedStep) -> usize {
    1 + step.nested.iter().map(depth).max().unwrap_or(0)
}

impl ExpectDirective {
    fn patterns(&self) -> Vec<&ArgumentPattern> {
        match &self.subject {
            ParsedSubject::Messages(matchers) => matchers
                .iter()
                .flat_map(|matcher| &matcher.patterns)
                .collect(),
            ParsedSubject::Values(patterns) | ParsedSubject::Error(patterns) => {
                patterns.iter().collect()
            }
        }
    }
}
