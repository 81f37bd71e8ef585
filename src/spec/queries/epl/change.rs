//! Compiles statements against those that are running, so that either all of them can be added or none is.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::compile::CompiledContext;
use super::lower::MOST_DIAGNOSTICS;
use super::operators::refuse_text_sums;
use super::select::{CompiledSelect, EVENTS};
use crate::syntax::epl::{self, Body, Origin};
use crate::syntax::{Diagnostic, Diagnostics, Source, Span, Word, nearest};

/// Compiled statements, for [`Runtime::apply`](crate::epl::Runtime::apply).
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub(crate) contexts: Vec<(Arc<str>, Arc<CompiledContext>)>,
    pub(crate) selects: Vec<(Arc<str>, Arc<CompiledSelect>)>,
}

/// The contexts of the statements that are running.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contexts {
    /// Each context by its own name, with the name of the rule that creates it.
    pub by_name: HashMap<String, (Arc<str>, Arc<CompiledContext>)>,
    /// How many statements run in each context, which may since have been removed.
    pub users: HashMap<String, usize>,
}

impl Change {
    /// Compiles named statements, which may use the contexts and streams of the running ones. Gives those that
    /// compile, and the diagnostics of the others.
    pub(crate) fn compile<'r>(
        mut placed: IndexMap<Arc<str>, Span>,
        contexts: &Contexts,
        running: impl Iterator<Item = (&'r Arc<str>, &'r Arc<CompiledSelect>)> + Clone,
    ) -> (Change, Diagnostics) {
        let mut change = Change::default();
        let mut diagnostics = Diagnostics::default();
        let mut selects = Vec::new();
        let mut created = HashMap::default();
        let mut next = 0;
        while let Some((rule, span)) = placed
            .get_index(next)
            .map(|(rule, span)| (rule.clone(), span.clone()))
        {
            next += 1;
            let Ok(statement) = epl::parse(&span)
                .map_err(|more| diagnostics.extend(more.into_iter().take(MOST_DIAGNOSTICS)))
            else {
                continue;
            };
            let text_sums = Vec::from_iter(refuse_text_sums(&statement).take(MOST_DIAGNOSTICS));
            if !text_sums.is_empty() {
                diagnostics.extend(text_sums);
                continue;
            }
            let Body::Context(written) = &statement.body else {
                selects.push((rule, span, statement));
                continue;
            };
            let name = &written.name;
            let existing = contexts
                .by_name
                .get(&name.text)
                .filter(|(owner, _)| !placed.contains_key(owner));
            if existing.or(created.get(&name.text)).is_some() {
                diagnostics.push(Diagnostic::new(
                    &name.span,
                    format!("another rule creates the context `{}`", name.text),
                ));
            }
            let Ok(context) = CompiledContext::compile(&span, &statement, written)
                .map_err(|more| diagnostics.extend(more))
            else {
                continue;
            };
            // The statements that run in an earlier context of this name move to the new one.
            if contexts.users.contains_key(&name.text) {
                for (user, select) in running.clone() {
                    if select
                        .context
                        .as_ref()
                        .is_some_and(|own| own.name == name.text)
                    {
                        placed
                            .entry(user.clone())
                            .or_insert_with(|| select.span.clone());
                    }
                }
            }
            change.contexts.push((rule.clone(), Arc::new(context)));
            created.extend(
                change
                    .contexts
                    .last()
                    .map(|last| (name.text.clone(), last.clone())),
            );
        }

        let mut streams = Vec::new();
        for (rule, span, statement) in &selects {
            let Body::Select(select) = &statement.body else {
                continue;
            };
            let find = |name: &Word| {
                let found = created
                    .get(&name.text)
                    .or_else(|| contexts.by_name.get(&name.text));
                found.map(|(_, context)| context.clone()).ok_or_else(|| {
                    Diagnostic::new(&name.span, format!("there is no context `{}`", name.text))
                        .help("`create context` is a rule of its own")
                        .suggest(nearest(
                            &name.text,
                            created.keys().chain(contexts.by_name.keys()),
                        ))
                })
            };
            let context = statement
                .context
                .as_ref()
                .map(find)
                .transpose()
                .map_err(Diagnostics::from);
            match context
                .and_then(|context| CompiledSelect::compile(span, statement, select, context))
            {
                Ok(compiled) => {
                    let compiled = Arc::new(compiled);
                    if let Origin::Stream(stream) | Origin::Pattern(stream) = &select.origin {
                        streams.push((&stream.name, compiled.clone()));
                    }
                    change.selects.push((rule.clone(), compiled));
                }
                Err(more) => diagnostics.extend(more),
            }
        }
        streams.retain(|(_, select)| select.topic() != Some(EVENTS));
        if diagnostics.is_empty() && !streams.is_empty() {
            let kept = running.filter(|(rule, _)| !placed.contains_key(*rule));
            let all = kept
                .map(|(_, select)| &**select)
                .chain(change.selects.iter().map(|(_, select)| &**select));
            let feeders = Feeders::among(all);
            diagnostics.extend(
                streams
                    .iter()
                    .filter_map(|(name, reader)| feeders.check(name, reader).err()),
            );
        }
        (change, diagnostics)
    }
}

/// A text as a source of its own.
pub(crate) fn whole(name: &str, text: &str) -> Span {
    let source = Source::new(name, text);
    source.span(0, source.text().len())
}

/// For each topic that is inserted into, the topics that its rows are made of.
struct Feeders<'s>(HashMap<&'s str, HashSet<&'s str>>);

impl<'s> Feeders<'s> {
    fn among(selects: impl Iterator<Item = &'s CompiledSelect>) -> Self {
        let mut feeders = HashMap::<_, HashSet<_>>::default();
        for select in selects {
            for fed in &select.feeds {
                feeders.entry(&fed[..]).or_default().extend(select.topic());
            }
        }
        Feeders(feeders)
    }

    /// Something must insert into the stream that a statement reads, and not out of the statement's own rows.
    fn check(&self, stream: &Word, reader: &CompiledSelect) -> Result<(), Diagnostic> {
        let name = &stream.text;
        let topic = reader.topic().unwrap_or_default();
        if !self.0.contains_key(topic) {
            let within = if topic == name {
                ""
            } else {
                " in this context"
            };
            let known = self.0.keys().copied().chain([EVENTS]);
            return Err(Diagnostic::new(
                &stream.span,
                format!("there is no stream `{name}`{within}"),
            )
            .help(format!(
                "events are on `{EVENTS}`, and other streams are made by `insert into`"
            ))
            .suggest(nearest(name, known)));
        }
        if reader.feeds.is_empty() {
            return Ok(());
        }
        let mut waiting = vec![topic];
        let mut seen = HashSet::default();
        while let Some(upstream) = waiting.pop() {
            if reader.feeds.iter().any(|fed| fed == upstream) {
                return Err(Diagnostic::new(
                    &stream.span,
                    format!("this statement's rows would come back on `{name}`"),
                ));
            }
            waiting.extend(
                self.0
                    .get(upstream)
                    .into_iter()
                    .flatten()
                    .filter(|&&further| seen.insert(further)),
            );
        }
        Ok(())
    }
}
