//! Records an evaluation, to show each part's value and which parts decided.

use super::{Code, Gap, Node, Observer, Outcome};
use crate::syntax::{Diagnostic, Each, Span, preorder};
use crate::value::Value;

/// The parts of a list or chain that are shown, besides the one that ended it.
const MOST_ELEMENTS: usize = 5;
const MOST_TERMS: usize = 50;
/// Calls below this many are shown by their result alone.
const DEEPEST_CALL: usize = 3;

/// One part of a rule, with its value and its own parts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The part's text.
    pub span: Span,
    /// Its value, or why it has none: "`a.b` is absent". A value of several kB is cut to text.
    pub value: Result<Value<'static>, String>,
    /// The value or the gap, short and safe to print.
    pub brief: String,
    /// Why its answer is doubtful.
    pub doubt: Option<String>,
    /// Whether the whole rule's answer rests on this part.
    pub decided: bool,
    /// Whether this is a single test, as opposed to a value or a combination of tests.
    pub is_test: bool,
    /// Whether this is a row of a table: one that was chosen, or the nearest where none holds.
    pub is_row: bool,
    /// For the body of a lambda: the element's position, and the element in brief.
    pub element: Option<(usize, String)>,
    /// The parts that were evaluated. Literals are left out.
    pub parts: Vec<Explanation>,
    /// How many more were evaluated and are not shown.
    pub omitted: usize,
    /// The slot that this part reads.
    pub(crate) slot: Option<usize>,
}

impl Explanation {
    /// This and every part within it, parents first.
    pub fn descendants(&self) -> impl Iterator<Item = &Explanation> {
        preorder(std::slice::from_ref(self), |part| &part.parts)
    }

    fn holds(&self) -> bool {
        self.value.as_ref().ok().and_then(super::cast::truth) == Some(true)
    }

    fn set_aside(&mut self) {
        self.decided = false;
        for part in &mut self.parts {
            part.set_aside();
        }
    }
}

/// A part whose evaluation has begun.
struct Open<'a> {
    node: &'a Node,
    element: Option<(usize, Value<'a>)>,
    parts: Vec<Explanation>,
    elements: usize,
    omitted: usize,
}

/// The observer that builds an `Explanation`, and finds near spellings of absent paths.
#[derive(Default)]
pub(crate) struct Recorder<'a> {
    open: Vec<Open<'a>>,
    /// How far below the deepest recorded part the evaluation is.
    hidden: usize,
    next_element: Option<Value<'a>>,
    root: Option<Explanation>,
    misses: Vec<(&'a Node, Option<String>)>,
}

impl<'a> Recorder<'a> {
    /// What was recorded last.
    pub fn explanation(&mut self) -> Option<Explanation> {
        self.root.take()
    }

    pub fn near(&self, node: &Node) -> Option<&str> {
        self.misses
            .iter()
            .find(|(missed, _)| std::ptr::eq(*missed, node))?
            .1
            .as_deref()
    }

    /// The gap as an error that names the path and suggests a near one.
    pub fn diagnose(&self, gap: Gap<'_>) -> Diagnostic {
        gap.diagnostic(self.near(gap.node))
    }

    /// A warning for each absent path that has a near spelling, for an answer that is sure all the same.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let warning = |node: &Node, near| {
            Diagnostic::new(&node.span, format!("`{}` is absent", node.span.brief()))
                .with_code("absent-path")
                .suggest(Some(near))
        };
        self.misses
            .iter()
            .filter_map(move |(node, near)| Some(warning(node, near.as_ref()?).warning()))
    }
}

impl<'a> Observer<'a> for Recorder<'a> {
    fn records(&self) -> bool {
        true
    }

    fn enter(&mut self, node: &'a Node) {
        let element = self.next_element.take();
        let calls = || {
            self.open
                .iter()
                .filter(|open| matches!(open.node.code, Code::Defined(_)))
                .count()
        };
        if self.hidden > 0
            || self
                .open
                .last()
                .is_some_and(|open| matches!(open.node.code, Code::Defined(_)))
                && calls() > DEEPEST_CALL
        {
            self.hidden += 1;
            return;
        }
        let element = element.zip(self.open.last_mut()).map(|(element, list)| {
            list.elements += 1;
            (list.elements - 1, element)
        });
        self.open.push(Open {
            node,
            element,
            parts: Vec::new(),
            elements: 0,
            omitted: 0,
        });
    }

    fn bound(&mut self, element: &Value<'a>) {
        self.next_element = Some(element.clone());
    }

    fn leave(&mut self, node: &'a Node, outcome: &Outcome<'a>, doubt: Option<Gap<'a>>) {
        if self.hidden > 0 {
            self.hidden -= 1;
            return;
        }
        let Some(Open {
            element,
            parts,
            omitted,
            ..
        }) = self.open.pop()
        else {
            return;
        };
        let is_condition = self
            .open
            .last()
            .is_none_or(|parent| parent.node.is_connective());
        let mut explained = Explanation {
            span: node.span.clone(),
            value: outcome.as_ref().map(Value::sampled).map_err(Gap::to_string),
            brief: match outcome {
                Ok(value) => value.brief(),
                Err(gap) if std::ptr::eq(gap.node, node) => {
                    gap.kind.to_string().replacen("is ", "", 1)
                }
                Err(gap) => gap.to_string(),
            },
            doubt: doubt.map(|gap| gap.to_string()),
            decided: true,
            is_test: !node.is_connective() && (node.is_logical() || is_condition),
            is_row: false,
            element: element.map(|(position, value)| (position, value.brief())),
            parts,
            omitted,
            slot: if let Code::Slot(slot) = node.code {
                Some(slot)
            } else {
                None
            },
        };
        mark_decisive(node, &mut explained);
        // `i.qty` says all that matters of `i`, unless it is absent.
        if outcome.is_ok() && is_within_parameter(node) {
            explained.parts.clear();
        }
        // An output and the check of its type have one text.
        if matches!(node.code, Code::Admit(_))
            && let Some(output) = explained.parts.pop()
        {
            explained.parts = output.parts;
        }
        match self.open.last_mut() {
            None => self.root = Some(explained),
            Some(_) if node.constant().is_some() && is_literal(node.span.text()) => {}
            Some(parent) if is_bare_cell(node, parent.node) => {}
            Some(parent) => parent.add(explained),
        }
    }

    fn chose(&mut self, _call: &'a Node, row: &'a Node) {
        let latest = self.open.last_mut().and_then(|call| call.parts.last_mut());
        if let Some(part) = latest.filter(|part| part.span == row.span) {
            part.is_row = true;
        }
    }

    fn missed(&mut self, node: &'a Node, near: &mut dyn FnMut() -> Option<String>) {
        if self.misses.len() < MOST_TERMS
            && !self
                .misses
                .iter()
                .any(|(missed, _)| std::ptr::eq(*missed, node))
        {
            self.misses.push((node, near()));
        }
    }
}

impl Open<'_> {
    /// Past the limit only the latest part is kept, and the first that is doubtful.
    fn add(&mut self, part: Explanation) {
        let most = if self.elements > 0 {
            1 + MOST_ELEMENTS
        } else {
            MOST_TERMS
        };
        let first_doubtful = || self.parts.iter().position(|part| part.doubt.is_some());
        if self.parts.len() > most && first_doubtful() != Some(self.parts.len() - 1) {
            self.parts.pop();
            self.omitted += 1;
        }
        self.parts.push(part);
    }
}

fn is_within_parameter(node: &Node) -> bool {
    matches!(node.code, Code::Local(_))
        || matches!(node.code, Code::Key(_)) && is_within_parameter(&node.operands[0])
}

/// A constant that is spelt out says nothing more by its value; a `$val` or a calculation does.
fn is_literal(text: &str) -> bool {
    matches!(text, "true" | "false" | "null" | "]")
        || !text.starts_with(|c: char| c.is_alphabetic() || matches!(c, '$' | '_' | '`'))
}

/// A table's cell spells its values with no quotes, so they too say nothing more.
fn is_bare_cell(node: &Node, parent: &Node) -> bool {
    node.constant()
        .is_some_and(|value| node.span == parent.span || value.as_str() == Some(node.span.text()))
}

/// Where one term settles an "and" or an "or", the others did not decide.
fn mark_decisive(node: &Node, explained: &mut Explanation) {
    let decisive = match node.code {
        Code::Or | Code::Each(Each::Exists) => true,
        Code::And | Code::Each(Each::All) => false,
        _ => return,
    };
    if explained.holds() != decisive {
        return;
    }
    let is_sure = explained.doubt.is_none();
    let terms = explained
        .parts
        .iter_mut()
        .filter(|part| node.is_connective() || part.element.is_some());
    for term in terms {
        if term.holds() != decisive || is_sure && term.doubt.is_some() {
            term.set_aside();
        }
    }
}
