//! What `output first` remembers: the groups that have had their row, and when each may have another.

use foldhash::HashMap;

use super::batches::next_boundary;
use super::evaluator::StatementEvaluator;
use crate::events::pattern::Watcher;
use crate::limits::EPL_HELD;
use crate::spec::queries::epl::Pause;
use crate::syntax::Diagnostic;
use crate::value::Key;

#[derive(Clone, Debug, Default)]
pub(super) struct Pauses {
    /// By partition and group: the time in nanoseconds at which a pause ends, or the events that are left of it.
    pub ends: HashMap<(Key<'static>, Key<'static>), i128>,
    /// When the pauses that have ended are next dropped.
    next_sweep: Option<i128>,
}

impl Pauses {
    /// Takes what a change to a group has selected, and gives it back unless the group is paused.
    pub fn admit(
        &mut self,
        evaluator: &mut StatementEvaluator<'_, impl Watcher>,
        pause: Pause,
        key: (Key<'static>, Key<'static>),
        row: Option<Key<'static>>,
    ) -> Option<Key<'static>> {
        let now = evaluator.now.as_nanosecond();
        let is_grouped = !evaluator.select.groups.is_empty();
        // Esper counts a group's rows, but all the events of a statement that has no groups.
        if row.is_none() && is_grouped {
            return None;
        }
        let end = match (pause, self.ends.get(&key).copied()) {
            (Pause::Events(_), Some(1)) => {
                self.ends.remove(&key);
                return None;
            }
            (Pause::Events(_), Some(left)) => {
                self.ends.insert(key, left - 1);
                return None;
            }
            // A story may set the clock back to before the pause.
            (Pause::Time(period), Some(end)) if (end - period.as_nanos()..end).contains(&now) => {
                return None;
            }
            _ if row.is_none() => return None,
            (Pause::Events(1), None) => return row,
            (Pause::Events(count), None) => count as i128 - 1,
            (Pause::Time(period), _) if is_grouped => {
                self.sweep(now, period.as_nanos());
                now + period.as_nanos()
            }
            // With no groups, the periods follow one another from the first row.
            (Pause::Time(period), last) => next_boundary(last.unwrap_or(now), period, now),
        };
        if self.ends.len() < EPL_HELD || self.ends.contains_key(&key) {
            self.ends.insert(key, end);
        } else {
            let message = format!(
                "`output first` holds the limit of {EPL_HELD} groups, so it cannot pause another"
            );
            evaluator
                .errors
                .push(Diagnostic::new(&evaluator.select.span, message));
        }
        row
    }

    /// It is done at most once a period, so that it meets each pause at most twice.
    fn sweep(&mut self, now: i128, period: i128) {
        if self.next_sweep.is_none_or(|next| next <= now) {
            self.ends.retain(|_, end| *end > now);
            self.ends.shrink_to(2 * self.ends.len());
            self.next_sweep = Some(now + period);
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::events::epl::Runtime;
    use crate::value::Value;

    #[test]
    fn a_group_past_the_limit_loses_no_row_and_is_reported() {
        let mut runtime = Runtime::default();
        let now = Timestamp::UNIX_EPOCH;
        let text = "select id from iotEvent group by id output first every 2 events";
        runtime.apply(runtime.prepare([("rule", text)]).unwrap(), now);
        for rule in runtime.processor.statements.rules.values_mut() {
            let pause = |id: usize| ((Key::default(), Key::owned(id.into())), 1);
            rule.state.pauses.ends = (0..EPL_HELD).map(pause).collect();
        }
        let output = runtime.push(&Value::from_json(r#"{"id":"new"}"#), now);
        assert_eq!((output.rows.len(), output.errors.len()), (1, 1));
        assert_eq!(runtime.held(), EPL_HELD);
    }
}
