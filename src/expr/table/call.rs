//! Answers a call of a table, whose arguments are the running function's locals.

use super::failure::Failure;
use super::index::{Places, Rows};
use super::{Table, TableParameter, TableRow};
use crate::expr::evaluate::Evaluator;
use crate::expr::gap::within_limits;
use crate::expr::{Gap, GapKind, Node, Outcome, TestResult};
use crate::syntax::HitPolicy;
use crate::value::Value;

impl<'a> Evaluator<'a, '_> {
    #[inline(never)]
    pub fn call_table(&mut self, call: &'a Node, table: Table<'a>) -> Outcome<'a> {
        self.decide_by(call, table)
            .map_err(|failure| match failure {
                Failure::Passed(gap) => gap,
                Failure::NoRow => self.note_miss(call, table),
                failure => self.unobserved(|quiet| quiet.fail(call, table, failure)),
            })
    }

    fn decide_by(&mut self, call: &'a Node, table: Table<'a>) -> Result<Value<'a>, Failure<'a>> {
        self.bind(table)?;
        if self.observer.counts_answers() {
            self.test_every_cell(table);
        }
        let rows = self.unobserved(|quiet| quiet.holding_rows(table))?;
        let row_at = |position: &u32| table.row(*position as usize);
        match (table.policy(), &rows[..]) {
            (HitPolicy::Collect, _) => {
                let outputs = rows.iter().map(|row| self.output_of(call, row_at(row)));
                let list = Value::List(outputs.collect::<Result<_, _>>()?);
                within_limits(list, call).map_err(Failure::Passed)
            }
            (_, []) => Err(Failure::NoRow),
            (HitPolicy::Unique, [first, second, ..]) => {
                Err(Failure::Overlap([first, second].map(row_at)))
            }
            (_, [first, others @ ..]) => {
                let output = self.output_of(call, row_at(first))?;
                for row in others {
                    let other = self.output_of(call, row_at(row))?;
                    if other.equals(&output) != Some(true) {
                        let outputs = [(row_at(first), output), (row_at(row), other)];
                        return Err(Failure::Disagreement(Box::new(outputs)));
                    }
                }
                Ok(output)
            }
        }
    }

    /// Holds the arguments to their parameters, and adds the computed headings to them.
    pub(super) fn bind(&mut self, table: Table<'a>) -> Result<(), Failure<'a>> {
        self.fatal_gap
            .map_or(Ok(()), |gap| Err(Failure::Passed(gap)))?;
        for (position, parameter) in table.parameters().enumerate() {
            self.admit(position, parameter)?;
        }
        for (position, parameter) in table.parameters().enumerate() {
            if parameter.is_optional && self.is_missing(position) {
                continue;
            }
            for condition in parameter.conditions {
                let answer = self.apart(|this| this.test(condition));
                if !matches!(answer, (true, None)) {
                    return Err(Failure::Condition(condition, answer.1));
                }
            }
        }
        for heading in table.computed() {
            let (outcome, doubt) = self.apart(|this| this.value(heading));
            self.locals.push(doubt.map_or(outcome, Err));
        }
        Ok(())
    }

    pub(super) fn admit(
        &mut self,
        position: usize,
        parameter: TableParameter<'a>,
    ) -> Result<(), Failure<'a>> {
        let local = self.base + position;
        match self.locals[local] {
            Err(gap) if gap.kind == GapKind::NoRow => return Err(Failure::Passed(gap)),
            Err(gap) if !gap.is_missing() => return Err(Failure::Argument(position)),
            _ => {}
        }
        if let Some(default) = parameter.default
            && self.is_missing(position)
        {
            self.locals[local] = self.value(default);
        }
        let Some(of_type) = parameter.of_type else {
            return Ok(());
        };
        let typed = match &self.locals[local] {
            Ok(value) if !value.is_null() => of_type.admit(value),
            _ if parameter.is_optional => return Ok(()),
            _ => None,
        };
        self.locals[local] = Ok(typed.ok_or(Failure::Argument(position))?);
        Ok(())
    }

    fn is_missing(&self, position: usize) -> bool {
        let argument = &self.locals[self.base + position];
        argument.as_ref().map_or(true, Value::is_null)
    }

    /// Gives the doubt of a part with its result, and keeps it from the whole answer.
    #[inline]
    pub(super) fn apart<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (T, Option<Gap<'a>>) {
        let outer = self.doubt.take();
        let result = run(self);
        (result, std::mem::replace(&mut self.doubt, outer))
    }

    /// The rows that hold, as far as the hit policy needs them.
    fn holding_rows(&mut self, table: Table<'a>) -> Result<Rows, Failure<'a>> {
        let index = table.index();
        let places = index.places(&self.locals[self.base..]);
        let mut holding = Rows::new();
        // Where each row has only an upper bound, half of them may be offered, and the first is enough.
        if table.policy() == HitPolicy::First
            && let Some(first) = index.first(&places)
            && self.row_holds(table, first, &places)?
        {
            holding.push(first);
            return Ok(holding);
        }
        let enough = match table.policy() {
            HitPolicy::First => 1,
            HitPolicy::Unique => 2,
            HitPolicy::Any | HitPolicy::Collect => usize::MAX,
        };
        for position in index.offer(&places) {
            if self.row_holds(table, position, &places)? {
                holding.push(position);
            }
            if holding.len() == enough {
                break;
            }
        }
        Ok(holding)
    }

    /// Tests a row that the index has offered.
    #[inline]
    fn row_holds(
        &mut self,
        table: Table<'a>,
        position: u32,
        places: &Places,
    ) -> Result<bool, Failure<'a>> {
        let row = table.row(position as usize);
        let settled = table
            .index()
            .settled_cells(position, &self.locals[self.base..], places);
        let mut cells = row.cells().iter().zip(0..);
        let (mut holds, mut doubt) = self.apart(|this| {
            cells.all(|(cell, place)| settled.unbounded_shr(place) & 1 == 1 || this.test(cell))
        });
        // A later cell that is surely false may yet settle the row.
        if doubt.is_some() {
            (holds, doubt) = self.apart(|this| this.test(row.condition));
        }
        self.step(row.condition).map_err(Failure::Passed)?;
        match doubt {
            None => Ok(holds),
            Some(_) => Err(Failure::Doubt(row)),
        }
    }

    /// The answer of a cell on its own, which can end no evaluation.
    pub(super) fn try_cell(&mut self, cell: &'a Node) -> TestResult<'a> {
        let was_confirming = std::mem::replace(&mut self.is_confirming, true);
        let (holds, doubt) = self.apart(|this| this.test(cell));
        self.is_confirming = was_confirming;
        TestResult { holds, doubt }
    }

    /// Shows the observer every sure answer, so that coverage depends neither on the index nor on the order of cells.
    #[cold]
    fn test_every_cell(&mut self, table: Table<'a>) {
        let cells = table.rows().flat_map(TableRow::cells);
        let sure: Vec<_> = self.unobserved(|quiet| {
            cells
                .filter(|cell| quiet.try_cell(cell).doubt.is_none())
                .collect()
        });
        for cell in sure {
            self.try_cell(cell);
        }
    }

    fn output_of(&mut self, call: &'a Node, row: TableRow<'a>) -> Result<Value<'a>, Failure<'a>> {
        if self.records {
            self.test(row.condition);
        } else {
            self.observer.answered(row.condition, true);
        }
        self.observer.chose(call, row.condition);
        let (outcome, doubt) = self.apart(|this| this.value(row.output));
        match doubt.map_or(outcome, Err) {
            Ok(output) => Ok(output),
            Err(gap) if gap.kind == GapKind::NoRow => Err(Failure::Passed(gap)),
            Err(gap) => Err(Failure::Output(row, gap)),
        }
    }
}
