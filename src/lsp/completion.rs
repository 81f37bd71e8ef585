//! Completes directives, messages, their arguments, functions and constants.
//!
//! The directive that is being typed seldom parses, so its tokens say what may stand at the cursor.

use foldhash::HashSet;
use gen_lsp_types::{self as lsp, CompletionItemKind as ItemKind};

use super::hover::manual_entry;
use super::names::{Kind, Occurrence};
use super::snapshot::{Snapshot, Unit};
use super::text::BYTE_ORDER_MARK;
use crate::expr::functions;
use crate::syntax::{
    Directive, Span, SyntaxToken, TokenKind, directive_names, is_name, spell_path,
};

const OF_STORIES: [&str; 9] = [
    "send", "forall", "given", "expect", "assert", "cases", "clock", "wait", "feed",
];
const OF_SPECS: [&str; 6] = ["policy", "waive", "flow", "pattern", "epl", "events"];

/// The directives in which a message's name may stand outside any parentheses.
const WITH_MESSAGES: [&str; 8] = [
    "when", "mock", "msg", "send", "forall", "expect", "assert", "flow",
];

/// What may stand at the cursor.
#[derive(Debug, PartialEq)]
enum Place {
    Directive,
    Message,
    /// A message, or a policy.
    Expected,
    Policy,
    /// The start of one of a message's arguments or patterns.
    Argument {
        message: String,
        is_sent: bool,
    },
    Expression,
}

struct Candidates<'u> {
    unit: &'u Unit,
    /// The name that is being typed, which is not yet one to offer.
    typed: Option<&'u Occurrence>,
    range: lsp::Range,
    seen: HashSet<String>,
    items: Vec<lsp::CompletionItem>,
}

pub fn items(snapshot: &Snapshot, unit: &Unit, offset: usize) -> Option<Vec<lsp::CompletionItem>> {
    let text = &snapshot.file(&unit.path)?.text;
    let line = &text.content[text.line(text.line_at(offset)).start..offset];
    let is_in_name = |c: char| unicode_ident::is_xid_continue(c) || matches!(c, '.' | '$' | '@');
    let before = line.trim_end_matches(is_in_name);
    let word = &line[before.len()..];
    let start = offset - word.len();

    let mut tokens = Vec::new();
    let place =
        if word.starts_with('$') && before.trim_start_matches(BYTE_ORDER_MARK).trim().is_empty() {
            Place::Directive
        } else {
            tokens = snapshot.own_names(unit)?.document.tokens();
            let starts_before =
                |token: &SyntaxToken| text.find(&token.span).is_some_and(|at| at.start < start);
            tokens.truncate(tokens.partition_point(starts_before));
            let keyword = tokens
                .iter()
                .rposition(|token| token.kind == TokenKind::Directive && !is_guard(token))?;
            tokens.drain(..keyword);
            place(&tokens, before.is_empty())?
        };

    let mut candidates = Candidates {
        unit,
        typed: snapshot.occurrence_at(unit, offset),
        range: text.range(start..offset),
        seen: HashSet::default(),
        items: Vec::new(),
    };
    match place {
        Place::Directive => candidates.add_directives(),
        Place::Message => candidates.add_messages(),
        Place::Expected => {
            candidates.add_defined(Kind::Policy, ItemKind::Class);
            candidates.add_messages();
        }
        Place::Policy => candidates.add_defined(Kind::Policy, ItemKind::Class),
        Place::Argument { message, is_sent } => {
            candidates.add_arguments(&message, is_sent);
            candidates.add_values(&tokens);
        }
        // After a dot stands a key, which only the data knows, or the rest of a message's name.
        Place::Expression if word.contains('.') => candidates.add_messages(),
        Place::Expression => candidates.add_values(&tokens),
    }
    Some(candidates.items)
}

fn is_guard(token: &SyntaxToken) -> bool {
    matches!(token.span.text(), "$if" | "$else")
}

fn is_space(token: &SyntaxToken) -> bool {
    matches!(token.kind, TokenKind::Space | TokenKind::LineEnd)
}

/// `tokens` are those of the directive, up to the word that is being typed. Gives none in prose, comments and text.
fn place(tokens: &[SyntaxToken], starts_line: bool) -> Option<Place> {
    let keyword = &tokens[0].span.text()[1..];
    let last = tokens.last()?;
    let is_in_text = match last.kind {
        TokenKind::Comment | TokenKind::Fragment | TokenKind::Literal | TokenKind::Statement => {
            true
        }
        // The lexer stops at a quote that is never closed.
        TokenKind::Unread => !last.span.text().contains("${"),
        _ => last.span.text() == "\"" || last.span.text().starts_with('\''),
    };
    if is_in_text || tokens.iter().any(|token| token.kind == TokenKind::Prose) {
        return None;
    }
    let tokens: Vec<_> = tokens
        .iter()
        .filter(|own| !is_space(own) && own.kind != TokenKind::Comment)
        .collect();
    let mut open = Vec::new();
    for (position, token) in tokens.iter().enumerate() {
        match token.span.text() {
            _ if token.kind != TokenKind::Symbol => {}
            "(" | "[" | "${" => open.push(position),
            // The braces of a block stand outside all others, and hold steps.
            "{" if !open.is_empty() || !matches!(keyword, "when" | "mock") => open.push(position),
            ")" | "]" | "}" => drop(open.pop()),
            _ => {}
        }
    }
    let Some(&bracket) = open.last() else {
        return match keyword {
            _ if starts_line => None,
            "waive" if tokens.len() == 1 => Some(Place::Policy),
            "expect" | "assert" => Some(Place::Expected),
            _ if WITH_MESSAGES.contains(&keyword) => Some(Place::Message),
            _ => Some(Place::Expression),
        };
    };
    let starts_item = matches!(tokens.last()?.span.text(), "(" | "," | "~");
    let callee = name_ending(&tokens[..bracket]);
    if keyword == "flow" || starts_item && callee.eq_ignore_ascii_case("seq") {
        return Some(Place::Message);
    }
    let is_message = callee.contains('.') || open.len() == 1 && WITH_MESSAGES.contains(&keyword);
    if !starts_item || !is_message || callee.is_empty() {
        return Some(Place::Expression);
    }
    let is_step = tokens
        .iter()
        .any(|own| own.kind == TokenKind::Arrow || own.span.text() == "{");
    Some(Place::Argument {
        message: callee,
        is_sent: keyword == "send" || is_step,
    })
}

/// The dotted name that ends the tokens, if one does.
fn name_ending(tokens: &[&SyntaxToken]) -> String {
    let start = tokens
        .iter()
        .rposition(|token| token.kind != TokenKind::Key)
        .unwrap_or(0);
    let name: String = tokens[start..]
        .iter()
        .map(|token| token.span.text())
        .collect();
    if tokens[start].kind == TokenKind::Name || name.eq_ignore_ascii_case("seq") {
        name.replace('`', "")
    } else {
        String::new()
    }
}

impl<'u> Candidates<'u> {
    /// The first of one label stays, and the editor is asked to keep their order.
    fn add(
        &mut self,
        label: String,
        written: String,
        kind: ItemKind,
    ) -> Option<&mut lsp::CompletionItem> {
        if !self.seen.insert(label.clone()) {
            return None;
        }
        self.items.push(lsp::CompletionItem {
            label,
            kind: Some(kind),
            sort_text: Some(format!("{:06}", self.items.len())),
            text_edit: Some(lsp::TextEdit::new(self.range, written).into()),
            ..lsp::CompletionItem::default()
        });
        self.items.last_mut()
    }

    fn add_name(&mut self, name: &str, kind: ItemKind) -> Option<&mut lsp::CompletionItem> {
        let written = spell_path(&name.split('.').collect::<Vec<_>>());
        self.add(name.into(), written, kind)
    }

    fn is_typed(&self, occurrence: &Occurrence) -> bool {
        self.typed
            .is_some_and(|typed| std::ptr::eq(typed, occurrence))
    }

    fn add_directives(&mut self) {
        let foreign: &[&str] = match self.unit.path.extension() {
            Some(extension) if extension == "spec" => &OF_STORIES,
            Some(extension) if extension == "story" => &OF_SPECS,
            _ => &[],
        };
        for name in directive_names().filter(|name| !foreign.contains(name)) {
            self.add(format!("${name}"), format!("${name}"), ItemKind::Keyword);
        }
    }

    fn add_messages(&mut self) {
        let unit = self.unit;
        for own in unit.occurrences() {
            if own.symbol.kind == Kind::Message && !self.is_typed(own) {
                self.add_name(&own.symbol.name, ItemKind::Event);
            }
        }
        for (name, _) in unit.project.engine.spec().executors().iter() {
            self.add_name(name, ItemKind::Event);
        }
    }

    fn add_defined(&mut self, kind: Kind, shown_as: ItemKind) {
        for names in self.unit.names() {
            for own in &names.occurrences {
                if own.symbol.kind == kind
                    && own.is_definition()
                    && !self.is_typed(own)
                    && let Some(item) = self.add_name(&own.symbol.name, shown_as)
                {
                    let directive = &names.document.items[own.item].span;
                    item.detail = directive
                        .text()
                        .lines()
                        .next()
                        .map(|line| directive.part(line).brief());
                }
            }
        }
    }

    /// Those that the message is declared or sent with, and the variables that its rules' patterns test.
    fn add_arguments(&mut self, message: &str, is_sent: bool) {
        let unit = self.unit;
        let constants = &unit.project.engine.spec().definitions().constants;
        let mut arguments = Vec::new();
        for names in unit.names() {
            let is_typed = |span: &Span| self.typed.is_some_and(|typed| typed.span == *span);
            let known = names
                .arguments
                .iter()
                .filter(|own| own.message == message && !is_typed(&own.span));
            arguments.extend(known.map(|own| &own.name));
            let is_tested = |own: &&Occurrence| {
                own.symbol.kind == Kind::Variable
                    && !self.is_typed(own)
                    && !constants.contains_key(&own.symbol.name)
                    && matches!(names.directive(own), Directive::Rule(rule)
                        if rule.matcher.name.text == message && rule.header.contains(&own.span))
            };
            arguments.extend(
                names
                    .occurrences
                    .iter()
                    .filter(is_tested)
                    .map(|own| &own.symbol.name),
            );
        }
        for name in arguments {
            let sign = if is_sent { " = " } else { "" };
            self.add(name.clone(), spell_path(&[name]) + sign, ItemKind::Field);
        }
    }

    /// The names that the directive has so far, the constants and the functions.
    fn add_values(&mut self, tokens: &[SyntaxToken]) {
        self.add_defined(Kind::Variable, ItemKind::Constant);
        self.add_defined(Kind::Function, ItemKind::Function);
        for pair in tokens.windows(2) {
            let name = pair[0].span.text();
            let is_alone = pair[1].kind != TokenKind::Key && pair[1].span.text() != "(";
            if pair[0].kind == TokenKind::Name && is_name(name) && is_alone {
                self.add_name(name, ItemKind::Variable);
            }
        }
        for function in functions() {
            if let Some(item) = self.add_name(function.names[0], ItemKind::Function) {
                let entry =
                    lsp::MarkupContent::new(lsp::MarkupKind::Markdown, manual_entry(function));
                item.detail = Some(function.signature());
                item.documentation = Some(entry.into());
            }
        }
    }
}
