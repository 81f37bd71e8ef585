//! The trace as people and reports read it: lines of a tree, folded where it is huge or deep.

use itertools::Itertools;

use super::{Disposition, Entry, Message, Replay, Secrets, TraceEvent};
use crate::expr::Gap;
use crate::limits::TRACE_VALUE_BYTES;
use crate::syntax::{Delivery, Diagnostic, Span, spell_path};
use crate::value::{Value, printable};

/// What a folded trace keeps, before the lines that stand for the rest.
const MOST_LINES: usize = 200;
const DEEPEST: usize = 32;

/// What followed from a send.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Trace {
    /// The tree, with each line before those below it.
    pub lines: Vec<TraceLine>,
}

/// One line of a [`Trace`].
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct TraceLine {
    /// 0 for the message that was sent.
    pub depth: usize,
    /// What the line stands for.
    pub kind: TraceKind,
    /// The line itself, short and safe to print.
    pub text: String,
    /// A doubt, or why nothing happened.
    pub remark: Option<String>,
    /// The text that caused it.
    #[serde(serialize_with = "serialize_place")]
    pub span: Option<Span>,
    /// The name of the message or the variable.
    pub name: Option<String>,
    /// The message's arguments, or the variable's value. It is none where the trace has [no room](crate::limits::TRACE_VALUE_BYTES) left.
    pub value: Option<Value<'static>>,
}

/// What a [`TraceLine`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TraceKind {
    /// A message that rules or mocks handled.
    Message,
    /// A message that an executor handled.
    Executed,
    /// A message that nothing in the specs handles.
    Output,
    /// A message whose rules all failed to match.
    Unmatched,
    /// A rule that fired.
    Rule,
    /// A mock that fired.
    Mock,
    /// A row of a table that a call chose.
    Row,
    /// A variable that was assigned.
    Assignment,
    /// A step that its guard skipped, or let through on a doubt.
    Guard,
    /// Branches that ran at once.
    Parallel,
    /// What `ctx.echo` or an executor said.
    Note,
    /// An error, where it was raised.
    Error,
    /// A `diesel.catch` that caught one.
    Catch,
    /// Stands for lines that are left out.
    Folded,
}

impl TraceKind {
    /// Whether the line is a message, whatever became of it.
    pub fn is_message(self) -> bool {
        matches!(
            self,
            TraceKind::Message | TraceKind::Executed | TraceKind::Output | TraceKind::Unmatched
        )
    }
}

impl Trace {
    /// The secrets that its own HTTP calls carried are masked.
    pub(crate) fn new<'a>(entries: &[Entry<'a>], mut replay: Replay<'a>, folds: bool) -> Self {
        let is_shown = if folds {
            unfolded(entries)
        } else {
            vec![true; entries.len()]
        };
        let mut lines = Vec::new();
        let mut room = TRACE_VALUE_BYTES;
        for (is_shown, run) in &entries
            .iter()
            .zip(is_shown)
            .chunk_by(|(_, is_shown)| *is_shown)
        {
            let mut depth = usize::MAX;
            let mut messages = 0;
            let mut all = 0;
            for (entry, _) in run {
                replay.advance(entry);
                if is_shown {
                    lines.extend(line(entry, &mut replay, &mut room));
                }
                depth = depth.min(entry.depth);
                messages += usize::from(matches!(entry.event, TraceEvent::Sent { .. }));
                all += 1;
            }
            if !is_shown {
                let depth = depth.min(lines.last().map_or(0, |above: &TraceLine| above.depth + 1));
                let (count, what) = if messages > 0 {
                    (messages, "message")
                } else {
                    (all, "line")
                };
                lines.push(TraceLine::new(
                    depth,
                    TraceKind::Folded,
                    format!("… {count} more {what}{}", if count == 1 { "" } else { "s" }),
                ));
            }
        }
        // A line whose parents are folded away moves up below the last one shown.
        for index in 1..lines.len() {
            lines[index].depth = lines[index].depth.min(lines[index - 1].depth + 1);
        }
        let mut trace = Trace { lines };
        trace.hide(&Secrets::among(entries));
        trace
    }

    pub(crate) fn hide(&mut self, secrets: &Secrets) {
        if secrets.is_empty() {
            return;
        }
        for line in &mut self.lines {
            secrets.hide(&mut line.text);
            if let Some(remark) = &mut line.remark {
                secrets.hide(remark);
            }
            line.value = line.value.as_ref().map(|value| secrets.hide_in(value));
        }
    }
}

/// Writes a span as its file and line.
fn serialize_place<S: serde::Serializer>(
    span: &Option<Span>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&span.as_ref().map(Span::to_string), serializer)
}

/// Keeps as many whole levels as fit, the two ends of what is still too wide, and the first errors.
fn unfolded(entries: &[Entry<'_>]) -> Vec<bool> {
    let within = |depth: usize| entries.iter().filter(|entry| entry.depth <= depth).count();
    let deepest = (4..=DEEPEST)
        .take_while(|&depth| within(depth) <= MOST_LINES)
        .last()
        .unwrap_or(3);
    let total = within(deepest);
    let mut seen = 0;
    let mut errors = 0;
    let is_shown = |entry: &Entry<'_>| {
        let is_error = matches!(entry.event, TraceEvent::Failed(_));
        seen += usize::from(entry.depth <= deepest);
        errors += usize::from(is_error);
        entry.depth <= deepest && (seen <= MOST_LINES * 3 / 4 || total - seen < MOST_LINES / 4)
            || is_error && errors <= 3
    };
    entries.iter().map(is_shown).collect()
}

impl TraceLine {
    pub(crate) fn new(depth: usize, kind: TraceKind, text: String) -> Self {
        TraceLine {
            depth,
            kind,
            text,
            remark: None,
            span: None,
            name: None,
            value: None,
        }
    }
}

/// A copy of the value, if it fits in the `room` that the trace has left. Lines may share what each would write in full.
fn carried(value: Value<'_>, room: &mut usize) -> Option<Value<'static>> {
    *room = room.checked_sub(value.footprint().bytes)?;
    Some(value.into_owned())
}

fn line<'a>(entry: &Entry<'a>, replay: &mut Replay<'a>, room: &mut usize) -> Option<TraceLine> {
    let plain = |kind, text: String| TraceLine {
        span: entry.span.cloned(),
        ..TraceLine::new(entry.depth, kind, text)
    };
    let doubted = |doubt: &Option<Gap<'_>>| doubt.map(|gap| format!("doubtful: {gap}"));
    Some(match &entry.event {
        TraceEvent::Sent {
            message,
            delivery,
            disposition,
            ..
        } => {
            let (kind, remark) = match disposition {
                Disposition::Handled => (TraceKind::Message, None),
                Disposition::Executed => (TraceKind::Executed, None),
                Disposition::Output => (
                    TraceKind::Output,
                    replay
                        .engine
                        .spec()
                        .near_handled(&message.name)
                        .map(Diagnostic::did_you_mean),
                ),
                Disposition::Unmatched => {
                    let nearest = replay.misses(message).into_iter().next();
                    (
                        TraceKind::Unmatched,
                        nearest.map(|miss| {
                            format!(
                                "at {}, {}",
                                miss.handler.rule.header,
                                replay.why_missed(&miss)
                            )
                        }),
                    )
                }
            };
            let arrow = match delivery {
                Delivery::SameFlow => "",
                Delivery::Detached => "==> ",
                Delivery::Awaited => "<=> ",
            };
            let value = carried(Value::Object(message.arguments.clone()), room);
            TraceLine {
                remark,
                name: Some(message.name.to_string()),
                value,
                ..plain(kind, format!("{arrow}{}", message.brief()))
            }
        }
        TraceEvent::Fired { handler, doubt } => {
            let kind = if handler.rule.is_mock {
                TraceKind::Mock
            } else {
                TraceKind::Rule
            };
            TraceLine {
                remark: doubted(doubt),
                ..plain(kind, handler.rule.header.brief())
            }
        }
        TraceEvent::Guarded {
            holds: true,
            doubt: None,
            ..
        } => return None,
        TraceEvent::Guarded {
            guard,
            holds: true,
            doubt,
            ..
        } => TraceLine {
            remark: doubted(doubt),
            ..plain(TraceKind::Guard, format!("$if ({})", guard.span.brief()))
        },
        TraceEvent::Guarded { program, guard, .. } => {
            let step = entry.span.map_or_else(String::new, Span::brief);
            TraceLine {
                remark: Some(format!("skipped: {}", replay.why(program, guard))),
                ..plain(TraceKind::Guard, step)
            }
        }
        TraceEvent::Assigned {
            name,
            value,
            is_to_story,
            doubt,
        } => {
            let text = format!(
                "{} = {}",
                spell_path(&[name]),
                value.as_ref().map_or("absent".into(), Value::brief)
            );
            let remark = if doubt.is_none() && *is_to_story {
                Some("in the story".into())
            } else {
                doubted(doubt)
            };
            let value = value.clone().and_then(|value| carried(value, room));
            TraceLine {
                remark,
                name: Some(name.to_string()),
                value,
                ..plain(TraceKind::Assignment, text)
            }
        }
        TraceEvent::ChoseRow { call } => {
            let row = entry.span.map_or_else(String::new, Span::brief);
            let cells = row.split(' ').filter(|word| !word.is_empty()).join(" ");
            plain(TraceKind::Row, format!("{}: {cells}", call.span.brief()))
        }
        TraceEvent::Branched => plain(TraceKind::Parallel, "at once".into()),
        TraceEvent::Noted(note) => plain(TraceKind::Note, printable(note).into()),
        TraceEvent::Failed(error) => TraceLine {
            span: error.diagnostic().span.clone(),
            value: Some(error.to_value()),
            ..plain(
                TraceKind::Error,
                format!(
                    "error {}: {}",
                    printable(&error.code().to_text()),
                    printable(error.message())
                ),
            )
        },
        TraceEvent::Caught => plain(TraceKind::Catch, "caught".into()),
    })
}

impl Message<'_> {
    /// `a.b (x = 1)`, short and safe to print.
    pub(crate) fn brief(&self) -> String {
        const MOST: usize = 12;
        let mut arguments = self
            .arguments
            .iter()
            .map(|(name, value)| format!("{} = {}", spell_path(&[name]), value.brief()));
        let shown = arguments.by_ref().take(MOST).join(", ");
        let more = if arguments.next().is_some() {
            ", …"
        } else {
            ""
        };
        let name = printable(&self.name);
        if shown.is_empty() {
            name.into()
        } else {
            format!("{name} ({shown}{more})")
        }
    }
}
