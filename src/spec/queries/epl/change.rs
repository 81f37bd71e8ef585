//! Compiles statements against those that are running, so that either all of them can be added or none is.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::Runtime;
use super::compile::Context;
use super::lower::MOST_MISTAKES;
use super::select::{EVENTS, Select};
use crate::syntax::epl::{self, Body, Origin};
use crate::syntax::{Diagnostic, Diagnostics, Source, Span, Word, nearest};

/// Compiled statements, for [`Runtime::apply`].
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub(super) contexts: Vec<(Arc<str>, Arc<Context>)>,
    pub(super) selects: Vec<(Arc<str>, Arc<Select>)>,
}

impl Change {
    pub(crate) fn selects(&self) -> impl Iterator<Item = (&Arc<str>, &Select)> {
        self.selects.iter().map(|(name, select)| (name, &**select))
    }
}

impl Runtime {
    /// Compiles statements, each given with its name, and changes nothing. They may use each other's contexts and
    /// streams in any order, and those of the running ones. Of two with one name, the later counts.
    pub fn prepare<'r>(&self, rules: impl IntoIterator<Item = (&'r str, &'r str)>) -> Result<Change, Diagnostics> {
        let placed = rules.into_iter().map(|(name, text)| (name.into(), whole(name, text)));
        let mut placed: IndexMap<Arc<str>, _> = placed.collect();
        placed.retain(|name, span| self.text(name) != Some(span.text()));
        self.prepare_placed(placed)
    }

    pub(crate) fn prepare_placed(&self, mut placed: IndexMap<Arc<str>, Span>) -> Result<Change, Diagnostics> {
        let (mut change, mut mistakes, mut selects) = (Change::default(), Diagnostics::default(), Vec::new());
        let mut created = HashMap::default();
        let mut next = 0;
        while let Some((rule, span)) = placed.get_index(next).map(|(rule, span)| (rule.clone(), span.clone())) {
            next += 1;
            let Ok(statement) = epl::parse(&span).map_err(|more| mistakes.extend(more.into_iter().take(MOST_MISTAKES)))
            else {
                continue;
            };
            let Body::Context(written) = &statement.body else {
                selects.push((rule, span, statement));
                continue;
            };
            let name = &written.name;
            let running = self.contexts.get(&name.text).filter(|(owner, _)| !placed.contains_key(owner));
            if running.or(created.get(&name.text)).is_some() {
                mistakes.push(Diagnostic::new(&name.span, format!("another rule creates the context `{}`", name.text)));
            }
            let Ok(context) = Context::compile(&span, &statement, written).map_err(|more| mistakes.extend(more)) else {
                continue;
            };
            // Those that run in an earlier context of this name move to the new one.
            for (user, select) in self.users_of(&name.text) {
                placed.entry(user.clone()).or_insert_with(|| select.span.clone());
            }
            change.contexts.push((rule.clone(), Arc::new(context)));
            created.extend(change.contexts.last().map(|last| (name.text.clone(), last.clone())));
        }

        let mut streams = Vec::new();
        for (rule, span, statement) in &selects {
            let Body::Select(select) = &statement.body else { continue };
            let find = |name: &Word| {
                let found = created.get(&name.text).or_else(|| self.contexts.get(&name.text));
                found.map(|(_, context)| context.clone()).ok_or_else(|| {
                    Diagnostic::new(&name.span, format!("there is no context `{}`", name.text))
                        .help("`create context` is a rule of its own")
                        .suggest(nearest(&name.text, created.keys().chain(self.contexts.keys())))
                })
            };
            let context = statement.context.as_ref().map(find).transpose().map_err(Diagnostics::from);
            match context.and_then(|context| Select::compile(span, statement, select, context)) {
                Ok(compiled) => {
                    let compiled = Arc::new(compiled);
                    if let Origin::Stream(stream) | Origin::Pattern(stream) = &select.origin {
                        streams.push((&stream.name, compiled.clone()));
                    }
                    change.selects.push((rule.clone(), compiled));
                }
                Err(more) => mistakes.extend(more),
            }
        }
        streams.retain(|(_, select)| select.topic() != Some(EVENTS));
        if mistakes.is_empty() && !streams.is_empty() {
            let kept = self.selects().filter(|(rule, _)| !placed.contains_key(*rule));
            let all = kept.map(|(_, select)| select).chain(change.selects.iter().map(|(_, select)| select));
            let feeders = Feeders::among(all);
            mistakes.extend(streams.iter().filter_map(|(name, reader)| feeders.check(name, reader).err()));
        }
        mistakes.into_result().map(|()| change)
    }

    fn users_of(&self, context: &str) -> impl Iterator<Item = (&Arc<str>, &Arc<Select>)> {
        let all = self.context_users.contains_key(context).then(|| self.selects()).into_iter().flatten();
        all.filter(move |(_, select)| select.context.as_ref().is_some_and(|own| own.name == context))
    }
}

/// A text as a source of its own.
pub(super) fn whole(name: &str, text: &str) -> Span {
    let source = Source::new(name, text);
    source.span(0, source.text().len())
}

/// For each topic that is inserted into, the topics that its rows are made of.
struct Feeders<'s>(HashMap<&'s str, HashSet<&'s str>>);

impl<'s> Feeders<'s> {
    fn among(selects: impl Iterator<Item = &'s Arc<Select>>) -> Self {
        let mut feeders = HashMap::<_, HashSet<_>>::default();
        for select in selects {
            select.feeds.iter().for_each(|fed| feeders.entry(&fed[..]).or_default().extend(select.topic()));
        }
        Feeders(feeders)
    }

    /// Something must insert into the stream that a statement reads, and not out of the statement's own rows.
    fn check(&self, stream: &Word, reader: &Select) -> Result<(), Diagnostic> {
        let (name, topic) = (&stream.text, reader.topic().unwrap_or_default());
        if !self.0.contains_key(topic) {
            let within = if topic == name { "" } else { " in this context" };
            let known = self.0.keys().copied().chain([EVENTS]);
            return Err(Diagnostic::new(&stream.span, format!("there is no stream `{name}`{within}"))
                .help(format!("events are on `{EVENTS}`, and other streams are made by `insert into`"))
                .suggest(nearest(name, known)));
        }
        let (mut waiting, mut seen) = (Vec::from_iter(reader.feeds.first().map(|_| topic)), HashSet::default());
        while let Some(upstream) = waiting.pop() {
            if reader.feeds.iter().any(|fed| fed == upstream) {
                return Err(Diagnostic::new(
                    &stream.span,
                    format!("this statement's rows would come back on `{name}`"),
                ));
            }
            waiting.extend(self.0.get(upstream).into_iter().flatten().filter(|&&further| seen.insert(further)));
        }
        Ok(())
    }
}
