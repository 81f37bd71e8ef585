//! The way in: a message and options go in, and a result comes out.
//!
//! [`Engine::send_with`] gives each send a flow of its own. A story keeps one flow for all of its sends, and
//! drives it with the methods of `story_flow`.

use super::{
    Clock, Disposition, Engine, Entry, Flow, Hits, Lookups, Message, Replay, RuleError, Secrets,
    Sender, Trace, TraceEvent,
};
use crate::expr::Gap;
use crate::input::Scanned;
use crate::spec::RESPONSE;
use crate::value::{Object, Value};

/// How one message is to be sent. The default has the real clock, and notes nothing that costs time.
#[derive(Clone, Default)]
pub(crate) struct SendOptions<'a> {
    pub clock: Clock,
    pub tracing: Tracing,
    pub watching: Watching,
    /// Finds the first doubt that decided anything, for which every rule is tried.
    pub is_strict: bool,
    /// Keeps the specs' mocks off, even where the engine has them on.
    pub ignores_mocks: bool,
    /// Where the message's fields lie, if a scan has found them.
    pub record: Option<Scanned<'a>>,
    /// What `payload` is at the start.
    pub payload: Option<Value<'a>>,
    /// The value of `dieselQuery`.
    pub query: Option<Object<'a>>,
}

/// How much of a trace is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tracing {
    #[default]
    Off,
    /// It is cut short where it is huge or deep.
    Folded,
    Whole,
}

/// What is noted of the gaps that tests meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Watching {
    #[default]
    Nothing,
    /// The wrong types, and the paths that were found and missed.
    Gaps,
    /// The same, with a search for near spellings, which is slow.
    GapsAndSpellings,
}

/// All that came of one send.
pub(crate) struct SendResult<'a> {
    /// The result. It is none where there is a `doubt`, so that it cannot be handed out by mistake.
    pub value: Option<Value<'a>>,
    /// Why there is no result: it rests on a doubt, or it is absent or unanswered. A record or a match has none.
    pub doubt: Option<RuleError>,
    /// The errors that nothing caught: the send's own first, then those of separate flows.
    pub errors: Vec<RuleError>,
    /// Some rule or mock fired.
    pub has_fired: bool,
    /// The messages that nothing in the specs handles.
    pub outputs: Vec<Message<'a>>,
    /// The messages that followed, and that a pattern's step names.
    pub observed: Vec<Message<'static>>,
    /// The lines of `ctx.log`.
    pub logs: Vec<String>,
    /// The wrong types that tests met, if gaps were watched.
    pub wrong_types: Vec<Gap<'a>>,
    /// The paths that tests found and missed, if gaps were watched.
    pub lookups: Lookups<'a>,
    /// The first doubt that decided anything, if the send was strict.
    pub first_doubt: Option<Gap<'a>>,
    /// What the rules set `diesel.http.response` to.
    pub response: Option<Value<'a>>,
    /// The trace with its secrets masked, if one was asked for.
    pub trace: Option<Trace>,
}

impl Engine {
    /// Sends a message from outside, and waits for all that follows from it.
    pub(crate) fn send_with<'a>(
        &'a self,
        message: Message<'a>,
        options: SendOptions<'a>,
    ) -> SendResult<'a> {
        let SendOptions {
            tracing, is_strict, ..
        } = options;
        let is_result_wanted = message.sender == Sender::Caller;
        let mut flow = self.flow(options);
        let start = if flow.journal.is_traced {
            Some(Box::new(Replay::new(&flow)))
        } else {
            None
        };
        let value = flow.send(message);
        let mut doubt = if is_result_wanted {
            flow.doubt_of_result()
        } else {
            None
        };
        let response = flow
            .scope
            .story
            .get(RESPONSE[0])
            .and_then(|set| set.value.clone()?.at(&RESPONSE[1..]));
        let mut journal = flow.journal;
        let has_text = !journal.errors.is_empty() || !journal.logs.is_empty() || doubt.is_some();
        if has_text && !journal.http_calls.is_empty() {
            let secrets = Secrets::of_calls(&journal.http_calls);
            for error in journal.errors.iter_mut().chain(&mut doubt) {
                error.hide(&secrets);
            }
            for line in &mut journal.logs {
                secrets.hide(line);
            }
        }
        let mut first_doubt = None;
        let mut trace = None;
        if let Some(start) = start {
            if is_strict && journal.probe.has_doubted {
                first_doubt = find_first_doubt(&journal.entries, Replay::clone(&start));
            }
            if tracing != Tracing::Off {
                trace = Some(Trace::new(
                    &journal.entries,
                    *start,
                    tracing == Tracing::Folded,
                ));
            }
        }
        SendResult {
            value: if doubt.is_some() { None } else { value },
            doubt,
            errors: journal.errors,
            has_fired: journal.has_fired,
            outputs: journal.outputs,
            observed: journal.observed,
            logs: journal.logs,
            wrong_types: journal.probe.doubts.unwrap_or_default(),
            lookups: journal.probe.lookups.unwrap_or_default(),
            first_doubt,
            response,
            trace,
        }
    }

    /// The time at which the builder has fixed the clock.
    pub(crate) fn fixed_time(&self) -> Option<jiff::Timestamp> {
        self.settings.now
    }

    /// Whether a rule or a mock would fire on a message, were mocks on. Nothing runs.
    pub(crate) fn would_fire_with_mocks<'a>(
        &'a self,
        message: Message<'a>,
        options: SendOptions<'a>,
    ) -> bool {
        let mut flow = self.flow(options);
        flow.overrides.has_mocks = true;
        flow.would_fire(message)
    }

    #[inline]
    fn flow<'a>(&'a self, options: SendOptions<'a>) -> Flow<'a> {
        let clock = match (options.clock, self.settings.now) {
            (Clock::Real, Some(now)) => Clock::Event(now),
            (clock, _) => clock,
        };
        let mut flow = Flow::new(self, clock);
        flow.overrides.has_mocks &= !options.ignores_mocks;
        flow.scope.record = options.record;
        flow.scope.payload = options.payload;
        if let Some(query) = options.query {
            flow.set_query(query);
        }
        if options.tracing != Tracing::Off || options.is_strict {
            flow.journal.start_trace();
        }
        if options.watching != Watching::Nothing {
            flow.journal.probe.doubts = Some(Vec::new());
            flow.journal.probe.lookups =
                Some(Lookups::new(options.watching == Watching::GapsAndSpellings));
        }
        if options.is_strict {
            // Counting hits makes the flow try the rules that the index would pass over.
            flow.journal.probe.hits = Some(Hits::default());
        }
        flow
    }
}

/// The first doubt that fired or stopped a rule, decided a guard or went into a variable.
///
/// A test that met a gap is not enough, since another term may have made the whole condition sure.
#[cold]
fn find_first_doubt<'a>(entries: &[Entry<'a>], mut replay: Replay<'a>) -> Option<Gap<'a>> {
    entries.iter().find_map(|entry| {
        replay.advance(entry);
        match &entry.event {
            TraceEvent::Fired { doubt, .. }
            | TraceEvent::Guarded { doubt, .. }
            | TraceEvent::Assigned { doubt, .. } => *doubt,
            TraceEvent::Sent {
                message,
                disposition,
                ..
            } if *disposition != Disposition::Executed => replay
                .handlers(message)
                .into_iter()
                .find_map(|handler| replay.stopping_doubts(handler).first().copied()),
            _ => None,
        }
    })
}
