//! Finds, before a story runs, what in it could pass by accident.

use std::cell::LazyCell;

use foldhash::HashSet;
use itertools::Itertools;

use super::run::start;
use super::script::{Act, Line, Script};
use super::suite::SPECS;
use crate::engine::{Engine, Flow, Handler, OwnRules};
use crate::expr::{Code, Definitions, Node, Program, Slot};
use crate::settings::spelling;
use crate::spec::queries::EVENT;
use crate::spec::{MessageName, Spec, SpecRule, SymbolKind, Symbols, Usage, vals_of};
use crate::syntax::{self, Diagnostic, Diagnostics, Dictionary, Document, Span, Word, nearest};
use crate::value::Value;

/// The messages that a story names.
#[derive(Default)]
pub(super) struct Names {
    pub sent: Vec<Word>,
    /// Those of expectations that hold where no such message is sent.
    pub unwanted: Vec<(Word, MessageName)>,
}

/// The messages that the specs could send, and those that a story could.
pub(super) struct Sendable<'n>(pub [&'n Dictionary; 2]);

impl Sendable<'_> {
    pub fn includes(&self, name: &MessageName) -> bool {
        self.0.iter().any(|sent| match name {
            MessageName::Exact(name) => sent.contains(name),
            MessageName::Pattern(..) => sent.iter().any(|sent| name.covers(sent)),
        })
    }

    pub fn nearest(&self, name: &str) -> Option<&str> {
        nearest(name, self.0.iter().filter_map(|sent| sent.nearest(name)))
    }
}

impl Names {
    /// Refuses a send that nothing handles, and an unwanted message that nothing could send. Gives
    /// warnings of other names that look misspelt.
    pub fn check(
        &self,
        engine: &Engine,
        own: &[SpecRule],
        sent_by_steps: &[Word],
        sends_any_name: bool,
        mistakes: &mut Diagnostics,
    ) -> Diagnostics {
        let spec = engine.spec();
        let sent_by_story = sent_by_steps.iter().map(|name| &name.text).collect();
        let sendable = Sendable([spec.sent_names(), &sent_by_story]);
        let sends_any_name = spec.sends_any_name() || sends_any_name;
        for (word, name) in &self.unwanted {
            let is_computable = || match name {
                MessageName::Exact(name) => spec.route(name).is_some(),
                MessageName::Pattern(..) => spec.routes().keys().any(|known| name.covers(known)),
            };
            if !(sendable.includes(name) || sends_any_name && is_computable()) {
                let message = format!("no rule could send `{}`, so this tests nothing", word.text);
                mistakes.push(
                    Diagnostic::new(&word.span, message).suggest(sendable.nearest(&word.text)),
                );
            }
        }
        let own_names: Dictionary = own.iter().map(|rule| rule.name.written()).collect();
        let sent = self
            .sent
            .iter()
            .filter(|name| !own_names.contains(&name.text));
        mistakes.extend(sent.clone().filter_map(|name| unhandled(name, engine, own)));
        let misspelt = sent.filter_map(|name| {
            let near = spec.near_handled(&name.text)?;
            let message = format!("only wildcard rules handle `{}`", name.text);
            Some(Diagnostic::new(&name.span, message).suggest(Some(near)))
        });
        let sent_directly = self.sent.iter().map(|name| name.text.as_str());
        let ever_sent = sent_by_story.iter().chain(sent_directly).collect();
        let ever_sent = Sendable([spec.sent_names(), &ever_sent]);
        own.iter()
            .filter_map(|rule| unused(rule, &ever_sent))
            .chain(misspelt)
            .map(Diagnostic::warning)
            .collect()
    }
}

fn unhandled(name: &Word, engine: &Engine, own: &[SpecRule]) -> Option<Diagnostic> {
    if engine.spec().could_handle(&name.text) {
        return None;
    }
    // Any rule, pattern or statement may take a record, by its type.
    let is_record = name.text == EVENT && !engine.spec().documents().is_empty()
        || engine
            .spec()
            .queries()
            .statements
            .may_take(&name.text, &engine.spec().queries().options.type_path());
    if is_record || own.iter().any(|rule| rule.name.covers(&name.text)) {
        return None;
    }
    let mut mistake = Diagnostic::new(&name.span, format!("nothing handles `{}`", name.text));
    if engine.spec().documents().is_empty() {
        let otherwise =
            spelling("specs").map_or_else(String::new, |setting| format!(", or use {setting}"));
        mistake = mistake.help(format!(
            "no specs were found; put them in a `specs` folder at or above the story{otherwise}"
        ));
    }
    let near_own = || nearest(&name.text, own.iter().map(|rule| rule.name.written()));
    Some(mistake.suggest(engine.spec().near_handled(&name.text).or_else(near_own)))
}

fn unused(rule: &SpecRule, sent: &Sendable<'_>) -> Option<Diagnostic> {
    let name = rule.name.written();
    if sent.includes(&rule.name) {
        return None;
    }
    let near = sent.nearest(name)?;
    Some(Diagnostic::new(&rule.header, format!("nothing sends `{name}`")).suggest(Some(near)))
}

/// A misspelt column would be passed on as merely absent, in every row.
pub(super) fn unknown_columns(
    lines: &[Line],
    own: &[SpecRule],
    program: &Program,
) -> Vec<Diagnostic> {
    let mut mistakes = Vec::new();
    for line in lines {
        let Act::Cases(rows, within) = &line.act else {
            continue;
        };
        let mocks = within.iter().filter_map(|line| {
            if let Act::Mock(at) = line.act {
                own.get(at)
            } else {
                None
            }
        });
        for node in within
            .iter()
            .flat_map(Line::nodes)
            .chain(mocks.flat_map(SpecRule::nodes))
            .flat_map(Node::descendants)
        {
            let Code::Slot(slot) = node.code else {
                continue;
            };
            let Some([row, column, ..]) = program.slots.get(slot).map(|slot| slot.keys()) else {
                continue;
            };
            if row == "row"
                && !rows.is_empty()
                && !rows.iter().any(|row| row.value.get(column).is_some())
            {
                let fields = rows.iter().filter_map(|row| {
                    if let Value::Object(fields) = &row.value {
                        Some(fields)
                    } else {
                        None
                    }
                });
                let columns = fields
                    .flat_map(|fields| fields.iter().map(|(name, _)| name))
                    .unique()
                    .collect_vec();
                let mistake = Diagnostic::new(&node.span, format!("no row has `{column}`"))
                    .help(format!("the columns are {}", columns.iter().join(", ")));
                mistakes.push(mistake.suggest(
                    nearest(column, columns).map(|near| syntax::spell_path(&["row", &near])),
                ));
            }
        }
    }
    mistakes
}

/// A column that nothing reads is probably an expectation that was never written. One named `note` is for people.
pub(super) fn unread_columns(
    lines: &[Line],
    own: &[SpecRule],
    program: &Program,
    engine: &Engine,
) -> Vec<Diagnostic> {
    let read_anywhere = LazyCell::new(|| {
        let nodes = own.iter().flat_map(SpecRule::nodes).chain(program.bodies());
        let slots = slots_read(nodes, program).chain(&engine.spec().program().slots);
        slots.filter_map(column_of).collect_vec()
    });
    let mut warnings = Vec::new();
    for line in lines {
        let Act::Cases(rows, within) = &line.act else {
            continue;
        };
        let slots = slots_read(within.iter().flat_map(Line::nodes), program);
        let mut read = slots.filter_map(column_of).collect_vec();
        read.extend(&*read_anywhere);
        let Some(Value::Object(cells)) = rows.first().map(|row| &row.value) else {
            continue;
        };
        let is_read = |column: &str| read.iter().any(|key| key.is_none_or(|key| key == column));
        let is_note = |column: &str| column.eq_ignore_ascii_case("note");
        for (column, _) in cells
            .iter()
            .filter(|(column, _)| !is_read(column) && !is_note(column))
        {
            let warning =
                Diagnostic::new(&line.span, format!("nothing reads the column `{column}`"));
            warnings.push(
                warning
                    .help(format!(
                        "use `{}`, or remove it",
                        syntax::spell_path(&["row", &column])
                    ))
                    .warning(),
            );
        }
    }
    warnings
}

fn slots_read<'p>(
    nodes: impl Iterator<Item = &'p Node>,
    program: &'p Program,
) -> impl Iterator<Item = &'p Slot> {
    let nodes = nodes.flat_map(Node::descendants);
    nodes.filter_map(|node| program.slots.get(node.slot()?))
}

/// For a slot that reads `row`, the column that it reads, or none for the whole row.
fn column_of(slot: &Slot) -> Option<Option<&String>> {
    match slot.keys() {
        [row, within @ ..] if row == "row" => Some(within.first()),
        _ => None,
    }
}

/// The warning for a send that this handler answers, if it is a mock of the specs that silences a rule.
pub(super) fn only_mocked(
    engine: &Engine,
    name: &str,
    send: &Span,
    handler: Handler<'_>,
) -> Option<Diagnostic> {
    if !handler.rule.is_mock || handler.is_of_story {
        return None;
    }
    let mut rules = engine
        .spec()
        .route(name)?
        .rules
        .iter()
        .map(|&position| &engine.spec().rules()[position]);
    let real = rules.find(|rule| !rule.is_mock && rule.name.written() == name)?;
    let warning = Diagnostic::new(
        send,
        format!("this tests only the mock at {}", handler.rule.header),
    );
    let help = format!(
        "it silences the rule at {}; move the mock to the stories that need it",
        real.header
    );
    Some(warning.help(help).warning())
}

/// The same for each send, as far as its arguments are known before the story runs.
pub(super) fn mocked_sends(engine: &Engine, script: &Script) -> Vec<Diagnostic> {
    let own_rules = OwnRules::new(script.rules.iter(), &script.program);
    let mut warnings = Vec::new();
    for line in Line::all(&script.lines) {
        let Act::Send(sending) = &line.act else {
            continue;
        };
        if own_rules
            .covering(&sending.name)
            .any(|own| own.rule.is_mock)
        {
            continue;
        }
        let mut flow = Flow::for_story(engine, start(engine), OwnRules::default());
        let Ok(message) = flow.message(&script.program, sending) else {
            continue;
        };
        let mut handlers = flow.handlers_that_would_fire(message).into_iter();
        warnings.extend(
            handlers.find_map(|handler| only_mocked(engine, &sending.name, &sending.span, handler)),
        );
    }
    warnings
}

/// The specs' `$val`s are worked out once, so one that is made from another does not follow its override.
pub(super) fn stale_vals(engine: &Engine, story: &Document) -> Vec<Diagnostic> {
    let overridden: HashSet<_> = vals_of(story).map(|val| &val.name.text).collect();
    let stale = |own: &syntax::ParsedAssignment| {
        let name = &own.name.text;
        let mut made = engine.spec().vals_made_from(name).iter();
        let kept = made.find(|made| !overridden.contains(made))?;
        let warning = format!("`{kept}` is made from the specs' `{name}`, and stays as it is");
        let warning = Diagnostic::new(&own.target, warning);
        Some(
            warning
                .help("override it too, or make it a `$def`")
                .warning(),
        )
    };
    let constants = &engine.spec().definitions().constants;
    vals_of(story)
        .filter(|own| constants.contains_key(&own.name.text))
        .filter_map(stale)
        .collect()
}

/// An argument replaces a `$val` of its name only as a parameter.
pub(super) fn hidden_vals(engine: &Engine, lines: &[Line]) -> Vec<Diagnostic> {
    let sendings = Line::all(lines).filter_map(|line| {
        if let Act::Send(own) = &line.act {
            Some(own)
        } else {
            None
        }
    });
    let mut warnings = Vec::new();
    for sending in sendings {
        let Some(route) = engine
            .spec()
            .route(&sending.name)
            .filter(|route| route.executor.is_none())
        else {
            continue;
        };
        let of_rules = route
            .rules
            .iter()
            .flat_map(|&rule| engine.spec().rules()[rule].parameters());
        let inputs = route.inputs().unwrap_or_default();
        let mut hiding = (sending.arguments.iter().flatten())
            .filter_map(|(name, value)| Some((name.as_ref()?, value)))
            .filter(|(name, _)| engine.spec().definitions().constants.contains_key(*name))
            .collect_vec();
        if !hiding.is_empty() {
            for parameter in of_rules.chain(inputs) {
                hiding.retain(|(name, _)| **name != parameter.name);
            }
        }
        warnings.extend(hiding.into_iter().map(|(name, value)| {
            let warning = format!("the rules read the specs' `$val {name}`, and not this argument");
            Diagnostic::new(&value.span, warning)
                .help(format!(
                    "list `{name}` among the rule's patterns, or override it with `$val`"
                ))
                .warning()
        }));
    }
    warnings
}

/// Markdown among the specs that has become a story no longer gives them its rules.
pub(super) fn withheld_rules(story: &Document, own: &[SpecRule]) -> Option<Diagnostic> {
    let path = story
        .source
        .path()
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))?;
    if !path.iter().any(|folder| folder == SPECS) {
        return None;
    }
    let rule = own.iter().find(|rule| !rule.is_mock)?;
    let warning = Diagnostic::new(
        &rule.header,
        "this rule is not among the specs, since its file is a story",
    );
    Some(
        warning
            .help("move the sends and expectations to a file of their own")
            .warning(),
    )
}

/// A story's `$val` that nothing reads, and that is named nearly as one of the specs, overrides nothing.
pub(super) fn misspelt_vals(
    spec: &Spec,
    story: &Document,
    definitions: &Definitions,
) -> Vec<Diagnostic> {
    let read_by_story: LazyCell<Dictionary, _> = LazyCell::new(|| {
        let symbols = Symbols::of(story.items.iter(), &[], definitions);
        let read = symbols.all(SymbolKind::Val, Usage::Reference);
        read.map(|name| &name.text).collect()
    });
    let mut mistakes = Vec::new();
    for val in vals_of(story).map(|val| &val.name) {
        if !spec.val_names().contains(&val.text)
            && let Some(near) = spec.val_names().nearest(&val.text)
            && !spec.read_names().contains(&val.text)
            && !read_by_story.contains(&val.text)
        {
            let mistake = format!("nothing reads `{}`, so it overrides nothing", val.text);
            mistakes.push(Diagnostic::new(&val.span, mistake).suggest(Some(near)));
        }
    }
    mistakes
}
