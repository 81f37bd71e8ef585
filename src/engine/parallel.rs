//! Separate flows, and the branches of a `$flow`.
//!
//! Each runs on a copy of the variables, and its writes are taken in when it is joined, in the order
//! in which the flows were written. So the result does not depend on timing, and a flow needs a
//! thread only where it can really wait: on the virtual clock it runs in place with a clock of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use super::flow::{Held, Running};
use super::limits::CHAIN;
use super::{Clock, Flow, Journal, Message, RuleError, RuleErrorKind, TraceEvent, Variables};
use crate::budget;
use crate::expr::STACK_MARGIN;
use crate::limits::FLOW_THREADS;
use crate::spec::PAYLOAD;
use crate::syntax::{Delivery, FlowOrder};

/// What a separate flow leaves behind until it is joined, with the channel that carries it.
const DETACHED_BYTES: usize = size_of::<(Variables, Journal)>() + 1024;

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Starts threads that may outlive the step, though not the send.
pub(super) type Launcher<'a> = mpsc::Sender<Task<'a>>;

/// A separate flow, and where its trace and outputs belong among this flow's.
pub(super) struct Detached<'a> {
    entry: usize,
    output: usize,
    finished: mpsc::Receiver<(Variables<'a>, Journal<'a>)>,
}

/// One of the engine's limited threads.
struct Permit<'a>(&'a AtomicUsize);

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl<'a> Flow<'a> {
    fn can_overlap(&self) -> bool {
        self.engine.spec().may_wait() && !matches!(self.scope.clock, Clock::Virtual { .. })
    }

    fn permit(&self) -> Option<Permit<'a>> {
        if !self.can_overlap() {
            return None;
        }
        let threads = &self.engine.threads;
        let taken = threads.fetch_add(1, Ordering::Relaxed);
        let permit = Permit(threads);
        if taken < FLOW_THREADS {
            Some(permit)
        } else {
            None
        }
    }

    /// Runs a send within which separate flows can have threads.
    pub(super) fn with_threads<T>(&mut self, send: impl FnOnce(&mut Self) -> T) -> T {
        if !(self.engine.spec().detaches() && self.can_overlap()) {
            return send(self);
        }
        let (launcher, jobs) = mpsc::channel::<Task<'a>>();
        thread::scope(|threads| {
            threads.spawn(move || {
                for job in jobs {
                    spawn(threads, job);
                }
            });
            // The launcher is dropped with the inner flow even in a panic, which ends the loop above.
            let mut inner = Flow {
                launcher: Some(launcher),
                ..std::mem::replace(self, Flow::new(self.engine, Clock::Real))
            };
            let result = send(&mut inner);
            *self = Flow {
                launcher: None,
                ..inner
            };
            result
        })
    }

    fn fork(&self, scope: Variables<'a>) -> Flow<'a> {
        let callers = self.running[self.running.len().saturating_sub(CHAIN)..].iter();
        Flow {
            engine: self.engine,
            scope,
            journal: self.journal.like(),
            overrides: self.overrides.clone(),
            running: callers
                .map(|caller| Running::new(caller.message.clone()))
                .collect(),
            depth: self.depth,
            indent: self.indent,
            messages_sent: 0,
            launcher: self.launcher.clone(),
            detached: Vec::new(),
            result_doubt: None,
            last_absent: None,
        }
    }

    /// `==>`
    #[inline(never)]
    pub(super) fn detach(&mut self, message: Message<'a>) {
        let scope = self.scope.separate();
        let mut flow = self.fork(scope);
        let (finish, finished) = mpsc::sync_channel(1);
        budget::hold(DETACHED_BYTES);
        self.detached.push(Detached {
            entry: self.journal.entries.len(),
            output: self.journal.outputs.len(),
            finished,
        });
        let permit = self.permit();
        let launcher = if permit.is_some() {
            self.launcher.as_ref()
        } else {
            None
        };
        let job = move || {
            flow.run_to_end(message, Delivery::Detached);
            flow.report_to_budget();
            drop((permit, finish.send((flow.scope, flow.journal))));
        };
        match launcher {
            Some(launcher) => launcher
                .send(Box::new(job))
                .unwrap_or_else(|unsent| unsent.0()),
            None => job(),
        }
    }

    /// Waits for the separate flows, and puts each one's trace and outputs where it was started.
    pub(super) fn join_detached(&mut self) {
        if self.detached.is_empty() {
            return;
        }
        let mut entries = std::mem::take(&mut self.journal.entries).into_iter();
        let mut outputs = std::mem::take(&mut self.journal.outputs).into_iter();
        let mut entries_taken = 0;
        let mut outputs_taken = 0;
        for Detached {
            entry,
            output,
            finished,
        } in std::mem::take(&mut self.detached)
        {
            self.journal.entries.extend(
                entries
                    .by_ref()
                    .take(entry - std::mem::replace(&mut entries_taken, entry)),
            );
            self.journal.outputs.extend(
                outputs
                    .by_ref()
                    .take(output - std::mem::replace(&mut outputs_taken, output)),
            );
            if let Ok((scope, journal)) = finished.recv() {
                self.scope.join(scope);
                self.journal.append(journal);
            }
        }
        self.journal.entries.extend(entries);
        self.journal.outputs.extend(outputs);
    }

    /// Takes in a flow that this one waited for. The flows that it started go on.
    fn join(&mut self, other: Flow<'a>) {
        let entries = self.journal.entries.len();
        let outputs = self.journal.outputs.len();
        let moved = |flow: Detached<'a>| Detached {
            entry: flow.entry + entries,
            output: flow.output + outputs,
            ..flow
        };
        self.detached.extend(other.detached.into_iter().map(moved));
        self.scope.doubt_of_flow = self.scope.doubt_of_flow.or(other.scope.doubt_of_flow);
        self.scope.join(other.scope);
        self.journal.append(other.journal);
    }

    /// `<=>`
    #[inline(never)]
    pub(super) fn await_flow(&mut self, message: Message<'a>) -> Result<(), RuleError> {
        let scope = self.scope.separate();
        let span = message.span;
        let mut flow = self.fork(scope);
        let outcome = flow.deliver(message, Delivery::Awaited);
        let payload = flow.scope.payload.take();
        let doubt = flow.scope.payload_doubt;
        let unanswered = if payload.is_none() {
            flow.scope.unanswered.take()
        } else {
            None
        };
        self.scope.payload_absence = flow.scope.payload_absence;
        self.join(flow);
        match outcome {
            Err(error) if !error.is_return() => return Err(error),
            _ => self.under(doubt, |flow| flow.assign(PAYLOAD.into(), payload, span)),
        }
        self.scope.unanswered = unanswered;
        Ok(())
    }

    /// Sends the messages that the current message's `$flow` held back.
    #[inline(never)]
    pub(super) fn run_ordered(&mut self) -> Result<(), RuleError> {
        let ordered = self
            .running
            .last_mut()
            .and_then(|running| running.ordered.take());
        ordered.map_or(Ok(()), |(order, held)| self.run_in_order(order, &held))
    }

    fn run_in_order(&mut self, order: &'a FlowOrder, held: &[Held<'a>]) -> Result<(), RuleError> {
        match order {
            FlowOrder::Message(name) => {
                let mut named = held
                    .iter()
                    .filter(|(message, _)| *message.name == *name.text);
                named.try_for_each(|(message, doubt)| {
                    self.under(*doubt, |flow| {
                        flow.deliver(message.clone(), Delivery::SameFlow)
                    })
                    .map(drop)
                })
            }
            FlowOrder::AtOnce(branches) if branches.len() > 1 => self.run_at_once(branches, held),
            FlowOrder::InTurn(parts) | FlowOrder::AtOnce(parts) => parts
                .iter()
                .try_for_each(|part| self.run_in_order(part, held)),
        }
    }

    /// Every branch runs to its end. The first error and the last payload, as they are written, stand.
    fn run_at_once(
        &mut self,
        branches: &'a [FlowOrder],
        held: &[Held<'a>],
    ) -> Result<(), RuleError> {
        self.note(None, || TraceEvent::Branched);
        let mut runs = Vec::new();
        for branch in branches {
            let scope = self.scope.branch();
            runs.push((
                branch,
                Flow {
                    indent: self.indent + 1,
                    ..self.fork(scope)
                },
                Ok(()),
            ));
        }
        thread::scope(|threads| {
            for (branch, flow, outcome) in &mut runs {
                match self.permit() {
                    Some(permit) => spawn(threads, move || {
                        *outcome = flow.run_in_order(branch, held);
                        flow.report_to_budget();
                        drop(permit);
                    }),
                    None => *outcome = flow.run_in_order(branch, held),
                }
            }
        });
        let writes = self.scope.payload_writes;
        let mut first_error = Ok(());
        for (_, mut flow, outcome) in runs {
            if flow.scope.payload_writes > writes {
                self.scope.take_payload(&mut flow.scope);
            } else if let Some(gap) = flow.scope.payload_doubt {
                self.scope.cast_doubt(PAYLOAD, false, gap);
            }
            self.join(flow);
            // A limit is never caught, so it goes before an error that might be.
            let is_limit = outcome
                .as_ref()
                .is_err_and(|error| error.cause() == RuleErrorKind::Limit);
            first_error = if is_limit {
                outcome
            } else {
                first_error.and(outcome)
            };
        }
        first_error
    }
}

/// Starts a thread whose stack need not grow for its first few messages.
fn spawn<'s>(threads: &'s thread::Scope<'s, '_>, job: impl FnOnce() + Send + 's) {
    thread::Builder::new()
        .stack_size(STACK_MARGIN + (1 << 20))
        .spawn_scoped(threads, job)
        .expect("the system has a thread to give");
}
