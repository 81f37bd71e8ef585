//! Plays the lines below a `$cases` once for each row, from the same starting state.

use super::Player;
use crate::engine::{Handler, RuleError};
use crate::expr::Node;
use crate::story::script::{Act, Line, Row};
use crate::syntax::Span;
use crate::value::{Value, printable};

impl<'a> Player<'a> {
    pub(super) fn cases(&mut self, rows: &'a [Row], lines: &'a [Line], span: &'a Span) {
        let scope = self.flow.variables().clone();
        let overrides = self.flow.own_rules_mut().clone();
        let first = lines
            .iter()
            .find(|line| !matches!(line.act, Act::Val(_) | Act::Mock(_)));
        if first.is_some_and(Line::opens_scene) && !self.script.has_overall {
            self.close(0..self.scenes.len());
        }
        self.first_of_row = self.scenes.len();
        let bookmark = self.events.bookmark();
        for (number, row) in (1..).zip(rows) {
            self.flow.own_rules_mut().clone_from(&overrides);
            self.row_number = number;
            match self.row_value(row) {
                Ok(value) => {
                    self.row = Some(describe_row(number, &value));
                    self.flow.variables_mut().set_in_story(
                        "row".into(),
                        Some(value),
                        Some(span),
                        true,
                    );
                    self.lines(lines);
                }
                Err(error) => self.fail(&error, span, false),
            }
            self.close(self.first_of_row..self.scenes.len());
            self.flow.variables_mut().clone_from(&scope);
            self.events.go_back(&bookmark);
        }
        // A mock that reads the row means nothing once the rows are over.
        let own_rules = self.flow.own_rules_mut();
        for (position, before) in overrides.all().iter().enumerate() {
            let active = own_rules.all()[position];
            if !std::ptr::eq(active.rule, before.rule) && reads_row(&active) {
                own_rules.replace(position, before.rule);
            }
        }
        self.row = None;
        self.first_of_row = 0;
    }

    fn row_value(&mut self, row: &'a Row) -> Result<Value<'a>, RuleError> {
        let mut value = row.value.borrowed();
        for (column, cell) in &row.calculated {
            if let (Value::Object(cells), (Some(calculated), _)) =
                (&mut value, self.flow.calculate(&self.script.program, cell)?)
            {
                cells.extend([(column.as_str(), calculated)]);
            }
        }
        Ok(value)
    }
}

fn reads_row(mock: &Handler<'_>) -> bool {
    (mock.rule.nodes().flat_map(Node::descendants))
        .filter_map(Node::slot)
        .any(|slot| {
            mock.program.slots[slot]
                .keys()
                .first()
                .is_some_and(|name| name == "row")
        })
}

fn describe_row(number: usize, row: &Value<'_>) -> String {
    const MOST_CELLS: usize = 12;
    let mut text = String::with_capacity(100);
    text.extend(["row ", itoa::Buffer::new().format(number), ": "]);
    let Value::Object(cells) = row else {
        return text + &row.brief();
    };
    for (position, (column, cell)) in cells.iter().take(MOST_CELLS).enumerate() {
        let comma = if position == 0 { "" } else { ", " };
        text.extend([comma, &printable(&column), " = ", &cell.brief()]);
    }
    text
}
