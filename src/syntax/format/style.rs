//! The style: where a directive has spaces, and where its lines may wrap.
//!
//! The places to wrap come in groups, such as the items of a list or the operators of a chain. A place belongs to the
//! innermost group around it, and a group wraps at all of its places or at none.

use super::words::Word;
use crate::syntax::tree::{NodeKind as Kind, SyntaxNode, TokenKind};
use crate::syntax::{Arithmetic, layout, word_characters};

pub(super) struct Style {
    /// What comes before each word.
    pub joints: Vec<Joint>,
    /// By their first words, the outer ones first.
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy)]
pub(super) struct Joint {
    pub has_space: bool,
    pub wrap: Option<Wrap>,
}

/// A place where a line may end.
#[derive(Clone, Copy)]
pub(super) struct Wrap {
    pub when: When,
    /// How many levels the new line is indented from the start of its group.
    pub level: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum When {
    Always,
    /// Where the group is too long for its line, or the author wrapped it.
    WithGroup,
    /// Where the line is full, or the author ended it.
    Full,
}

pub(super) struct Group {
    pub first: usize,
    pub last: usize,
    /// How many levels to indent what wraps before the group's own first place.
    pub level: usize,
}

/// Operators that bind equally, and so wrap together.
#[derive(Clone, Copy, PartialEq)]
enum Chain {
    Or,
    And,
    Default,
    List,
    Sum,
    Product,
}

pub(super) fn of(directive: SyntaxNode<'_>, words: &[Word]) -> Style {
    let mut styler = Styler {
        words,
        joints: spaces(words),
        groups: Vec::new(),
        is_dashed: dashed_keys(words),
        waiting: vec![(directive, 1)],
    };
    while let Some((node, level)) = styler.waiting.pop() {
        styler.node(node, level);
    }
    for (position, word) in words.iter().enumerate() {
        if styler.is_dashed[position] {
            styler.joints[position].has_space = false;
        }
        // An argument such as `$use` would be a directive at the start of a line.
        if word.kind == TokenKind::Argument && layout::known(word.span.text()).is_some() {
            styler.joints[position].wrap = None;
        }
    }
    let Styler {
        joints, mut groups, ..
    } = styler;
    groups.sort_by_key(|group| (group.first, std::cmp::Reverse(group.last)));
    Style { joints, groups }
}

/// The spaces that the words alone decide.
fn spaces(words: &[Word]) -> Vec<Joint> {
    let has_space = |before: &Word, word: &Word| {
        if before.is_any(&[".."]) || word.is_any(&[".."]) {
            return before.span.text().ends_with('.') && word.span.text().starts_with('.');
        }
        !before.is_any(&["(", "[", "{", "!"])
            && !word.is_any(&[")", "]", "}", ",", ";", ":", "?"])
            && word.kind != TokenKind::Key
    };
    let spaces = words
        .array_windows()
        .map(|[before, word]| has_space(before, word));
    std::iter::once(false)
        .chain(spaces)
        .map(|has_space| Joint {
            has_space,
            wrap: None,
        })
        .collect()
}

/// Which words go on with a spelling such as `retry-2`. A record may have that key, and the rule then says so.
fn dashed_keys(words: &[Word]) -> Vec<bool> {
    let mut is_dashed = vec![false; words.len()];
    for (position, [before, dash, after]) in words.array_windows().enumerate() {
        if dash.is_any(&["-"])
            && (matches!(before.kind, TokenKind::Name | TokenKind::Key) || is_dashed[position])
            && before.span.end() + 1 == after.span.start()
            && !word_characters(after.span.text()).is_empty()
        {
            is_dashed[position + 1] = true;
            is_dashed[position + 2] = true;
        }
    }
    is_dashed
}

struct Styler<'w, 't> {
    words: &'w [Word],
    joints: Vec<Joint>,
    groups: Vec<Group>,
    is_dashed: Vec<bool>,
    /// The nodes still to style, each with the level of its operators. That is 0 where it has its lines to itself.
    waiting: Vec<(SyntaxNode<'t>, usize)>,
}

impl<'t> Styler<'_, 't> {
    fn first(&self, node: SyntaxNode<'_>) -> usize {
        let start = node.span().start();
        self.words.partition_point(|word| word.span.start() < start)
    }

    fn last(&self, node: SyntaxNode<'_>) -> usize {
        let end = node.span().end();
        self.words.partition_point(|word| word.span.end() <= end) - 1
    }

    fn group(&mut self, first: usize, last: usize, level: usize) {
        if first < last {
            self.groups.push(Group { first, last, level });
        }
    }

    fn wrap(&mut self, before: usize, when: When, level: usize) {
        self.joints[before].wrap = Some(Wrap { when, level });
    }

    fn join(&mut self, before: usize) {
        self.joints[before].has_space = false;
    }

    fn node(&mut self, node: SyntaxNode<'t>, level: usize) {
        let first = self.first(node);
        let last = self.last(node);
        let children = node.children();
        let mut inner_level = 1;
        match node.kind() {
            Kind::Template => return,
            Kind::If => return self.choice(node, level),
            kind if let Some(chain) = chain_of(kind) => return self.chain(node, chain, level),
            Kind::Disjunction | Kind::Param if children.len() == 1 => inner_level = level,

            // `--1` would look like an operator of its own.
            Kind::Negate if self.words[first + 1].is_any(&["-"]) => {}
            Kind::Negate => self.join(first + 1),
            Kind::Call | Kind::Index | Kind::Slice => self.join(self.last(children[0]) + 1),
            Kind::Outputs => {
                self.joints[first].has_space = true;
                self.tail(first, last);
            }
            Kind::Names => {
                self.join(first + 1);
                self.join(last);
            }
            Kind::Params | Kind::List | Kind::Object => {
                self.list(first, last, &children);
                inner_level = usize::from(children.len() > 1);
            }
            Kind::FlowGroup => {
                self.list(first, last, &children[1..]);
                inner_level = 0;
            }
            Kind::InTurn | Kind::AtOnce if children.len() == 1 => inner_level = level,
            Kind::InTurn | Kind::AtOnce => self.series(first, last, &children, level),
            Kind::Messages => self.series(first, last, &children, 1),

            Kind::Block => self.block(first, last, &children),
            Kind::Rule { .. } => self.rule(last, &children),
            Kind::Expect => self.guard(&children),
            Kind::Policy | Kind::Waiver => self.clauses(node, &children),
            Kind::Def | Kind::Val | Kind::DefaultVal => return self.definition(node, &children),
            _ => {}
        }
        self.waiting
            .extend(children.into_iter().map(|child| (child, inner_level)));
    }

    /// Items in brackets take a line each, but plain values fill their lines.
    fn list(&mut self, open: usize, close: usize, items: &[SyntaxNode<'_>]) {
        let is_parenthesis = self.words[open].is_any(&["("]);
        match items {
            [] => return,
            // The parentheses of `(payload = {…})` stay with the braces.
            [only] if is_parenthesis && ends_in_collection(*only) => return,
            _ => {}
        }
        let is_plain = |item: &SyntaxNode<'_>| {
            self.words[self.last(*item)].kind == TokenKind::Literal
                && matches!(
                    item.kind(),
                    Kind::Literal(_) | Kind::Template | Kind::Negate
                )
        };
        let when = if items.iter().all(is_plain) {
            When::Full
        } else {
            When::WithGroup
        };
        self.group(open, close, 1);
        self.wrap(open + 1, When::WithGroup, 1);
        for &item in &items[1..] {
            self.wrap(self.first(item), when, 1);
        }
        self.wrap(close, When::WithGroup, 0);
    }

    /// Parts with one word between each two, as in `a.b then c.d`.
    fn series(&mut self, first: usize, last: usize, parts: &[SyntaxNode<'_>], level: usize) {
        self.group(first, last, 0);
        for &part in &parts[1..] {
            self.wrap(self.first(part) - 1, When::WithGroup, level);
        }
    }

    /// A chain wraps before its operators.
    fn chain(&mut self, whole: SyntaxNode<'t>, chain: Chain, level: usize) {
        let mut operators = Vec::new();
        let mut left = whole;
        while chain_of(left.kind()) == Some(chain) {
            let children = left.children();
            left = children[0];
            operators.push(self.last(left) + 1);
            self.waiting.push((children[children.len() - 1], 1));
        }
        self.waiting.push((left, 1));
        operators.retain(|&operator| !self.is_dashed[operator]);
        // A single `map` stays with its list, and its parentheses wrap.
        if operators.len() > usize::from(chain == Chain::List) {
            self.group(self.first(whole), self.last(whole), level);
            for operator in operators {
                self.wrap(operator, When::WithGroup, level);
            }
        }
    }

    /// An `if` wraps before each `else`, and before a `then` only where that is not enough.
    fn choice(&mut self, whole: SyntaxNode<'t>, level: usize) {
        self.group(self.first(whole), self.last(whole), level);
        let mut rest = whole;
        while let (Kind::If, &[condition, then, otherwise]) = (rest.kind(), &rest.children()[..]) {
            if !ends_in_collection(then) {
                self.group(self.first(rest), self.last(then), 0);
                self.wrap(self.last(condition) + 1, When::WithGroup, 1);
            }
            self.wrap(self.last(then) + 1, When::WithGroup, level);
            self.waiting.extend([(condition, 1), (then, 1)]);
            rest = otherwise;
        }
        self.waiting.push((rest, 1));
    }

    /// A value that does not fit goes below the `=`, unless it has brackets to wrap in.
    fn definition(&mut self, node: SyntaxNode<'t>, children: &[SyntaxNode<'t>]) {
        let [head @ .., value] = children else { return };
        if node.kind() == Kind::Def {
            self.join(self.first(head[1]));
        }
        self.waiting.extend(head.iter().map(|&part| (part, 1)));
        let stays = ends_in_collection(*value)
            || matches!(value.kind(), Kind::Call | Kind::Group)
            || value.child_count() == 0
            || value.kind() == Kind::Template;
        if !stays {
            self.group(self.first(*value) - 1, self.last(*value), 1);
            self.wrap(self.first(*value), When::WithGroup, 1);
        }
        self.waiting.push((*value, usize::from(stays)));
    }

    fn rule(&mut self, last: usize, children: &[SyntaxNode<'_>]) {
        self.group(0, last, 0);
        self.guard(children);
        let header = children.partition_point(|child| child.kind() != Kind::Step);
        let steps = &children[header..];
        for step in self.step_starts(steps) {
            // A line that starts with no arrow goes on with the rule only if it is indented.
            let level = usize::from(self.words[step].kind != TokenKind::Arrow);
            self.wrap(step, each_on_a_line(steps), level);
        }
    }

    fn block(&mut self, open: usize, close: usize, steps: &[SyntaxNode<'_>]) {
        self.group(open, close, 1);
        self.joints[open + 1].has_space = true;
        self.joints[close].has_space = true;
        for step in self.step_starts(steps) {
            self.wrap(step, each_on_a_line(steps), 1);
        }
        self.wrap(close, each_on_a_line(steps), 0);
    }

    /// The first word of each step, but for the `else` in `} else`.
    fn step_starts(&self, steps: &[SyntaxNode<'_>]) -> Vec<usize> {
        let follows_brace = |first: usize| {
            self.words[first - 1].is_any(&["}"])
                && self.words[first].is_any(&["else", "$else"])
                && self.words[first].comments.is_empty()
        };
        let starts = steps.iter().map(|&step| self.first(step));
        starts.filter(|&first| !follows_brace(first)).collect()
    }

    fn guard(&mut self, children: &[SyntaxNode<'_>]) {
        if let Some(&guard) = children.iter().find(|child| child.kind() == Kind::Guard) {
            self.tail(self.first(guard), self.last(guard));
        }
    }

    /// A guard or a list of outputs goes below what it follows, if it does not fit after it.
    fn tail(&mut self, first: usize, last: usize) {
        self.group(first - 1, last, 0);
        self.wrap(first, When::WithGroup, 1);
    }

    fn clauses(&mut self, node: SyntaxNode<'_>, children: &[SyntaxNode<'_>]) {
        let header = children.partition_point(|child| child.kind() != Kind::Clause);
        let clauses = &children[header..];
        let when = if node.kind() == Kind::Policy {
            each_on_a_line(clauses)
        } else {
            When::WithGroup
        };
        self.group(0, self.last(node), 0);
        for &clause in clauses {
            self.wrap(self.first(clause), when, 1);
        }
    }
}

/// One part may share a line with what it belongs to. Several may not.
fn each_on_a_line(parts: &[SyntaxNode<'_>]) -> When {
    if parts.len() > 1 {
        When::Always
    } else {
        When::WithGroup
    }
}

fn chain_of(kind: Kind) -> Option<Chain> {
    match kind {
        Kind::Or | Kind::Xor => Some(Chain::Or),
        Kind::And => Some(Chain::And),
        Kind::Default => Some(Chain::Default),
        Kind::Each(_) | Kind::MkString | Kind::Split => Some(Chain::List),
        Kind::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => Some(Chain::Sum),
        Kind::Arithmetic(_) => Some(Chain::Product),
        _ => None,
    }
}

/// Whether it is a list or an object with something in it, or only leads up to one, as `payload = {a: 1}` does.
fn ends_in_collection(mut node: SyntaxNode<'_>) -> bool {
    loop {
        match (node.kind(), &node.children()[..]) {
            (Kind::List | Kind::Object, items) => return !items.is_empty(),
            (Kind::Param | Kind::ValueSuffix | Kind::Lambda, [.., last]) => node = *last,
            (Kind::Test(_), [left, right])
                if matches!(left.kind(), Kind::Variable | Kind::Member) =>
            {
                node = *right
            }
            _ => return false,
        }
    }
}
