//! Puts the clauses of a `$policy` or `$waive` in their places.

use super::Lowerer;
use super::part::Children;
use crate::syntax::layout::clause_words;
use crate::syntax::{
    Diagnostic, EachClause, Expr, Op, PolicyDirective, Span, WaiverDirective, Word,
};
use crate::value::Value;

/// `require x > 1`, or `each x in xs`.
pub(super) struct WrittenClause {
    pub keyword: Span,
    pub name: Option<Word>,
    pub value: Expr,
}

type Clauses = Vec<Box<WrittenClause>>;

impl Lowerer {
    pub(super) fn policy(
        &mut self,
        children: &mut Children<'_>,
        span: &Span,
    ) -> Option<PolicyDirective> {
        let tags = children.optional().unwrap_or_default();
        let name: Word = children.one();
        let title = children
            .optional()
            .and_then(|title| self.constant_text(title));
        let last = title.as_ref().unwrap_or(&name);
        let header = self.span(span.start(), last.span.end());
        let mut clauses: Clauses = children.many();
        self.refuse_disorder(&clauses);
        let when = self.take_clause(&mut clauses, "when");
        let message = self.take_clause(&mut clauses, "else");
        let Some(require) = self.take_clause(&mut clauses, "require") else {
            let mistake = Diagnostic::new(&header, "this policy requires nothing");
            self.refuse(mistake.help("add an indented line: `require CONDITION`"));
            return None;
        };
        let each: Vec<_> = clauses
            .into_iter()
            .filter_map(|clause| {
                Some(EachClause {
                    name: clause.name?,
                    over: clause.value,
                })
            })
            .collect();
        self.refuse_repeats(
            each.iter()
                .map(|each| (each.name.text.as_str(), &each.name.span)),
        );
        Some(PolicyDirective {
            name,
            tags,
            title: title.map(|title| title.text),
            when,
            each,
            require,
            message,
            header,
        })
    }

    pub(super) fn waiver(
        &mut self,
        children: &mut Children<'_>,
        span: &Span,
    ) -> Option<WaiverDirective> {
        let policy = children.one();
        let condition = children.optional().map(|params| self.all_of(params));
        let mut clauses: Clauses = children.many();
        let until = self.take_clause(&mut clauses, "until");
        let reason = self.take_clause(&mut clauses, "because");
        if let Some(stray) = clauses.first() {
            self.refuse(Diagnostic::new(
                &stray.keyword,
                "a waiver has no such clause",
            ));
        }
        let Some(reason) = reason else {
            let mistake = Diagnostic::new(span, "this waiver gives no reason");
            self.refuse(mistake.help("end it with `because 'REASON'`"));
            return None;
        };
        Some(WaiverDirective {
            policy,
            condition,
            until,
            reason,
            span: span.clone(),
        })
    }

    /// Text in quotes with nothing calculated in it.
    pub(super) fn constant_text(&mut self, literal: Expr) -> Option<Word> {
        if let Op::Literal(text @ Value::Text(_)) = &literal.op {
            return Some(Word {
                text: text.to_text().into(),
                span: literal.span,
            });
        }
        self.refuse(Diagnostic::new(
            &literal.span,
            "expected text in quotes, with no `${…}`",
        ));
        None
    }

    /// The order says what each clause can read, so no other is allowed.
    fn refuse_disorder(&mut self, clauses: &Clauses) {
        let rank = |clause: &WrittenClause| {
            clause_words("$policy")
                .iter()
                .position(|word| *word == clause.keyword.text())
        };
        let Some([earlier, later]) = clauses
            .array_windows()
            .find(|[earlier, later]| rank(earlier) > rank(later))
        else {
            return;
        };
        let keywords = [later.keyword.text(), earlier.keyword.text()];
        let help = match keywords {
            ["when", "each"] => "to leave items out, write `each x in xs filter (x => CONDITION)`",
            ["require", "else"] => "a policy has one `require`; write a second policy",
            _ => "the order is `when`, `each`, `require`, `else`",
        };
        let message = format!("`{}` cannot follow `{}`", keywords[0], keywords[1]);
        self.refuse(Diagnostic::new(&later.keyword, message).help(help));
    }

    /// The value of the clause that may stand once.
    fn take_clause(&mut self, clauses: &mut Clauses, keyword: &str) -> Option<Expr> {
        let mut found = clauses.extract_if(.., |clause| clause.keyword.text() == keyword);
        let first = found.next()?;
        for again in found {
            let mut mistake =
                Diagnostic::new(&again.keyword, format!("`{keyword}` is given twice"));
            if matches!(keyword, "when" | "require") {
                mistake = mistake.help("join the conditions with `&&`");
            }
            self.refuse(mistake);
        }
        Some(first.value)
    }
}
