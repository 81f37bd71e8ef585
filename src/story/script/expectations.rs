//! Compiles an `$expect`, and refuses one that could test nothing where it stands.

use super::{Above, Expectation, FindingMatcher, Matcher, Subject, Writer};
use crate::spec::RulePattern;
use crate::story::policies::{PolicyExpectation, unknown_policy};
use crate::syntax::{self, Diagnostic, Expr, Op, Span};

impl Writer<'_> {
    pub(super) fn expectation(
        &mut self,
        expectation: &syntax::ExpectDirective,
        span: &Span,
        is_whole: bool,
    ) -> Expectation {
        let syntax::ExpectDirective {
            negated,
            overall,
            times,
            ..
        } = *expectation;
        let is_of_values = matches!(expectation.subject, syntax::ParsedSubject::Values(_));
        let findings = self.findings(expectation, span);
        match self.above {
            Above::Nothing if is_whole => self.compiler.refuse(Diagnostic::new(
                span,
                "there is no `$send` or `$given` above this",
            )),
            Above::EndOfForAll if is_whole => {
                let mistake = Diagnostic::new(span, "this is cut off from its `$forall`");
                let help = "the expectations of a `$forall` stand right below it";
                self.compiler.refuse(mistake.help(help));
            }
            Above::ForAll if overall => {
                let mistake = Diagnostic::new(span, "a `$forall` sees no other send");
                self.compiler.refuse(mistake.help("leave out `overall`"));
            }
            _ if is_whole && overall && !self.has_sent_since_heading => {
                self.compiler.refuse(Diagnostic::new(
                    span,
                    "there is no `$send` between this and the heading above it",
                ));
            }
            Above::Given if is_whole && !is_of_values && !overall && findings.is_none() => {
                let mistake = match &expectation.subject {
                    syntax::ParsedSubject::Messages(matchers)
                        if matchers.len() == 1 && !self.policies.all.is_empty() =>
                    {
                        unknown_policy(&matchers[0].name, self.policies)
                    }
                    _ => Diagnostic::new(span, "a `$given` sends nothing")
                        .help("expect conditions: `$expect (age >= 18)`"),
                };
                self.compiler.refuse(mistake);
            }
            _ => {}
        }
        let subject = match &expectation.subject {
            _ if let Some(matcher) = findings => Subject::Findings(matcher),
            syntax::ParsedSubject::Values(patterns) => {
                Subject::Values(self.patterns(patterns, self.above == Above::Given))
            }
            syntax::ParsedSubject::Error(patterns) => {
                Subject::Error(self.patterns(patterns, false))
            }
            syntax::ParsedSubject::Messages(matchers) => {
                let holds_with_none = negated != (times == Some(0));
                let matcher = |matcher: &syntax::ParsedMatcher| {
                    let name = self.compiler.name(&matcher.name);
                    if holds_with_none && (overall || self.above != Above::Given) {
                        self.names
                            .unwanted
                            .push((matcher.name.clone(), name.clone()));
                    }
                    Matcher {
                        name,
                        patterns: self.patterns(&matcher.patterns, false),
                        span: matcher.span.clone(),
                    }
                };
                Subject::Messages(matchers.iter().map(matcher).collect())
            }
        };
        let guard = expectation
            .guard
            .as_ref()
            .map(|guard| self.compiler.expressions.condition(guard));
        Expectation {
            negated,
            overall,
            times,
            subject,
            guard,
        }
    }

    /// Below a `$given`, the name of a policy stands for its findings.
    fn findings(
        &mut self,
        expectation: &syntax::ExpectDirective,
        span: &Span,
    ) -> Option<FindingMatcher> {
        let (Above::Given, syntax::ParsedSubject::Messages(matchers)) =
            (self.above, &expectation.subject)
        else {
            return None;
        };
        let [matcher] = &matchers[..] else {
            return None;
        };
        let policy = self.policies.position(&matcher.name.text)?;
        self.policy_expectations.push(PolicyExpectation {
            policy,
            span: span.clone(),
        });
        Some(FindingMatcher {
            policy,
            patterns: self.patterns(&matcher.patterns, false),
        })
    }

    /// Each term of an "and" is a pattern of its own. Below a `$given`, a bare name is a condition, as in `eval`.
    pub(super) fn patterns(
        &mut self,
        patterns: &[syntax::ArgumentPattern],
        is_like_eval: bool,
    ) -> Vec<RulePattern> {
        let mut compiled = Vec::with_capacity(patterns.len());
        for pattern in patterns {
            if let syntax::ArgumentPattern::Condition(
                test @ Expr {
                    op: Op::Test(_),
                    operands,
                    ..
                },
            ) = pattern
                && operands[0].is_path()
                && operands[0].span.text() == operands[1].span.text()
            {
                let mistake = Diagnostic::new(&test.span, "this compares a value with itself");
                self.compiler.refuse(mistake.help(
                    "an argument hides a variable of the same name, so give the variable another",
                ));
            }
            match pattern {
                syntax::ArgumentPattern::Condition(Expr {
                    op: Op::And,
                    operands,
                    ..
                }) => {
                    compiled.extend(operands.iter().map(|term| {
                        RulePattern::Condition(self.compiler.expressions.condition(term))
                    }));
                }
                syntax::ArgumentPattern::Carries(bare)
                    if is_like_eval && bare.of_type.is_none() =>
                {
                    let name = Expr::new(
                        Op::Name(bare.name.text.clone()),
                        Vec::new(),
                        bare.span.clone(),
                    );
                    compiled.push(RulePattern::Condition(
                        self.compiler.expressions.condition(&name),
                    ));
                }
                other => compiled.extend(self.compiler.patterns(std::slice::from_ref(other))),
            }
        }
        compiled
    }
}
