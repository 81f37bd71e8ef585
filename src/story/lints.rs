//! Finds, before a story runs, what in it could pass by accident.

use itertools::Itertools;

use super::run::start;
use super::script::{Act, Line, Script};
use super::suite::SPECS;
use crate::engine::{Engine, Flow, Handler};
use crate::expr::{Code, Node, Program};
use crate::settings::spelling;
use crate::spec::queries::EVENT;
use crate::spec::{Lowering, MessageName, SpecRule, SymbolKind, Symbols, Usage};
use crate::syntax::{self, Diagnostic, Diagnostics, Directive, Document, Span, Word, nearest};
use crate::value::Value;

/// The messages that a story names.
#[derive(Default)]
pub(super) struct Names {
    pub sent: Vec<Word>,
    /// Those of expectations that hold where no such message is sent.
    pub unwanted: Vec<(Word, MessageName)>,
}

impl Names {
    /// Refuses a send that nothing handles, and an unwanted message that nothing could send. Gives
    /// warnings of other names that look misspelt.
    pub fn check(
        &self,
        engine: &Engine,
        own: &[SpecRule],
        lowering: &Lowering<'_>,
        mistakes: &mut Diagnostics,
    ) -> Diagnostics {
        let sent_by_own = lowering.sent();
        let sendable = engine
            .spec()
            .symbols()
            .sent()
            .chain(&sent_by_own)
            .map(|name| name.text.as_str())
            .unique()
            .collect_vec();
        let sends_any_name = engine.spec().sends_any_name() || lowering.sends_any_name;
        for (word, name) in &self.unwanted {
            let is_computable = sends_any_name
                && engine
                    .spec()
                    .routes()
                    .keys()
                    .any(|known| name.covers(known));
            if !is_computable && !sendable.iter().any(|sent| name.covers(sent)) {
                let message = format!("no rule could send `{}`, so this tests nothing", word.text);
                mistakes.push(
                    Diagnostic::new(&word.span, message).suggest(nearest(&word.text, &sendable)),
                );
            }
        }
        mistakes.extend(
            self.sent
                .iter()
                .filter_map(|name| unhandled(name, engine, own)),
        );
        let ever_sent = sendable
            .into_iter()
            .chain(self.sent.iter().map(|name| name.text.as_str()))
            .unique()
            .collect_vec();
        let only_wildcards = self
            .sent
            .iter()
            .filter(|name| !own.iter().any(|rule| rule.name.written() == name.text));
        let misspelt = only_wildcards.filter_map(|name| {
            let message = format!("only wildcard rules handle `{}`", name.text);
            engine
                .spec()
                .near_handled(&name.text)
                .map(|near| Diagnostic::new(&name.span, message).suggest(Some(near)))
        });
        own.iter()
            .filter_map(|rule| unused(rule, &ever_sent))
            .chain(misspelt)
            .map(Diagnostic::warning)
            .collect()
    }
}

fn unhandled(name: &Word, engine: &Engine, own: &[SpecRule]) -> Option<Diagnostic> {
    // Any rule, pattern or statement may take a record, by its type.
    let is_record = name.text == EVENT && !engine.spec().documents().is_empty()
        || engine
            .spec()
            .queries()
            .statements
            .may_take(&name.text, &engine.spec().queries().options.type_path());
    if is_record
        || engine.spec().could_handle(&name.text)
        || own.iter().any(|rule| rule.name.covers(&name.text))
    {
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

fn unused(rule: &SpecRule, sent: &[&str]) -> Option<Diagnostic> {
    let name = rule.name.written();
    if sent.iter().any(|sent| rule.name.covers(sent)) {
        return None;
    }
    let near = nearest(name, sent)?;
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

/// A column that nothing reads is probably an expectation that was never written.
pub(super) fn unread_columns(
    lines: &[Line],
    own: &[SpecRule],
    program: &Program,
    engine: &Engine,
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for line in lines {
        let Act::Cases(rows, within) = &line.act else {
            continue;
        };
        let nodes = within
            .iter()
            .flat_map(Line::nodes)
            .chain(own.iter().flat_map(SpecRule::nodes))
            .chain(program.bodies());
        let slots = nodes
            .flat_map(Node::descendants)
            .filter_map(|node| program.slots.get(node.slot()?));
        let paths = slots
            .chain(&engine.spec().program().slots)
            .map(|slot| slot.keys());
        let read = paths
            .filter(|keys| keys.first().is_some_and(|name| name == "row"))
            .map(|keys| keys.get(1))
            .collect_vec();
        let Some(Value::Object(cells)) = rows.first().map(|row| &row.value) else {
            continue;
        };
        let is_read = |column: &str| read.iter().any(|key| key.is_none_or(|key| key == column));
        for (column, _) in cells.iter().filter(|(column, _)| !is_read(column)) {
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
    let mut warnings = Vec::new();
    for line in Line::all(&script.lines) {
        let Act::Send(sending) = &line.act else {
            continue;
        };
        if script
            .rules
            .iter()
            .any(|own| own.is_mock && own.name.covers(&sending.name))
        {
            continue;
        }
        let mut flow = Flow::for_story(engine, start(engine), Vec::new());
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
    fn vals(document: &Document) -> impl Iterator<Item = &syntax::ParsedAssignment> {
        document.items.iter().filter_map(|item| {
            if let Directive::Val(val) | Directive::DefaultVal(val) = &item.directive {
                Some(val)
            } else {
                None
            }
        })
    }
    let stale = |own: &syntax::ParsedAssignment| {
        let name = own.name.text.as_str();
        let mut kept = engine
            .spec()
            .documents()
            .iter()
            .flat_map(|spec| vals(spec))
            .filter(|val| !vals(story).any(|own| own.name.text == val.name.text));
        let made = kept.find(|val| {
            engine
                .spec()
                .definitions()
                .names_read(&val.value)
                .contains(&name)
        })?;
        let warning = Diagnostic::new(
            &own.target,
            format!(
                "`{}` is made from the specs' `{name}`, and stays as it is",
                made.name.text
            ),
        );
        Some(
            warning
                .help("override it too, or make it a `$def`")
                .warning(),
        )
    };
    vals(story)
        .filter(|own| {
            engine
                .spec()
                .definitions()
                .constants
                .contains_key(&own.name.text)
        })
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
pub(super) fn misspelt_vals(of_specs: &Symbols, of_story: &Symbols) -> Vec<Diagnostic> {
    let mut mistakes = Vec::new();
    for val in of_story.all(SymbolKind::Val, Usage::Definition) {
        let known = of_specs
            .all(SymbolKind::Val, Usage::Definition)
            .map(|known| &known.text);
        let is_read =
            |symbols: &Symbols| symbols.contains(SymbolKind::Val, Usage::Reference, &val.text);
        if !of_specs.contains(SymbolKind::Val, Usage::Definition, &val.text)
            && let Some(near) = nearest(&val.text, known)
            && !is_read(of_specs)
            && !is_read(of_story)
        {
            let mistake = format!("nothing reads `{}`, so it overrides nothing", val.text);
            mistakes.push(Diagnostic::new(&val.span, mistake).suggest(Some(near)));
        }
    }
    mistakes
}
