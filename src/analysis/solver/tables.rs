//! Calls of decision tables, step by step as `expr::table` makes them.

use foldhash::HashMap;
use itertools::Itertools;

use super::operation::GapClass;
use super::shape::Shapes;
use super::symbolic::Term;
use super::translate::{Reach, Translator};
use super::{Condition, Solver, Symbolic, SymbolicEnv, Truth};
use crate::expr::{Node, Program, Table, TableParameter, TableRow};
use crate::syntax::HitPolicy;

/// One call of a table, with all of its parts.
pub(crate) struct TableCall {
    /// The arguments meet their parameters: the types, and surely the conditions. The rest has a meaning only then.
    pub is_bound: Condition,
    /// What the cells see: the arguments as their parameters take them, and then the computed headings.
    pub locals: Vec<Symbolic>,
    pub rows: Vec<SymbolicRow>,
    /// It is a gap that `??` covers where no row holds, and a doubtful error where the call fails.
    pub result: Symbolic,
    /// An argument is not bound, a row is doubtful, rows clash, or an output has no value.
    pub fails: Condition,
}

pub(crate) struct SymbolicRow {
    /// Its own answer, whatever the other rows say.
    pub truth: Truth,
    /// The call takes its output.
    pub is_chosen: Condition,
    pub output: Symbolic,
}

impl Solver {
    /// Calls the table that is the body of a function, with one argument for each parameter.
    pub fn call_table<'a>(
        &mut self,
        program: &'a Program,
        table: Table<'a>,
        arguments: &[Symbolic],
        env: &mut dyn SymbolicEnv<'a>,
    ) -> TableCall {
        let is_own = |body: &&Node| {
            body.table()
                .is_some_and(|own| std::ptr::eq(own.name(), table.name()))
        };
        let body = program
            .bodies()
            .find(is_own)
            .expect("the table is the program's");
        let mut translator = Translator::new(self, program, body, Condition::TRUE, env);
        translator.locals = arguments.iter().map(Symbolic::sure).collect();
        let mut call = translator.call_table(table, Reach::START);
        call.fails = translator.finish();
        call
    }
}

/// The ways in which a call ends early, in the order in which the evaluator meets them.
struct Endings {
    reach: Reach,
    /// None of them has been met so far.
    goes_on: Condition,
    failures: Vec<Condition>,
    /// Another table's lack of a row, which passes on.
    misses: Vec<(Condition, Symbolic)>,
}

impl Endings {
    fn reach(&self, translator: &mut Translator<'_, '_>) -> Reach {
        translator.only_if(self.reach, self.goes_on)
    }

    fn fail(&mut self, solver: &mut Solver, fails: Condition) {
        self.failures.push(solver.and(self.goes_on, fails));
        self.goes_on = solver.and(self.goes_on, !fails);
    }

    fn pass_miss(&mut self, solver: &mut Solver, applies: Condition, value: &Symbolic) {
        for &(guard, term) in value.cases.iter().filter(|(_, term)| is_miss(*term)) {
            let passes = solver.and(applies, guard);
            self.misses
                .push((solver.and(self.goes_on, passes), term.into()));
            self.goes_on = solver.and(self.goes_on, !passes);
        }
    }
}

fn is_miss(term: Term) -> bool {
    matches!(term, Term::Gap(gap) if GapClass::OF_TABLE.contains(&gap))
}

impl<'a> Translator<'_, 'a> {
    /// Ends the evaluation where the value is a table's lack of a row.
    pub fn refuse_miss(&mut self, value: &Symbolic, reach: Reach) {
        for &(guard, _) in value.cases.iter().filter(|(_, term)| is_miss(*term)) {
            self.failures
                .push(self.solver.all([reach.when, !reach.is_confirming, guard]));
        }
    }

    /// The arguments are the locals.
    pub fn call_table(&mut self, table: Table<'a>, reach: Reach) -> TableCall {
        let mut endings = Endings {
            reach,
            goes_on: Condition::TRUE,
            failures: Vec::new(),
            misses: Vec::new(),
        };
        let doubt = self.bind(table, &mut endings);
        let is_bound = endings.goes_on;
        let bound = endings.reach(self);
        let earlier_failures = self.failures.len();
        let truths = table.rows().map(|row| self.row(row, bound)).collect_vec();
        // The index decides which cells are tested at all, and so whether a table that one of them calls can fail.
        for position in earlier_failures..self.failures.len() {
            let is_tested = self.solver.unknown_condition(&table.name().span);
            self.failures[position] = self.solver.and(self.failures[position], is_tested);
        }
        let taken = self.take_rows(table.policy(), &truths, &mut endings);
        let mut rows = Vec::new();
        let scanned = endings.reach(self);
        for ((row, truth), is_taken) in table.rows().zip(truths).zip(taken) {
            let reach = self.only_if(scanned, is_taken);
            self.answered(row.condition, reach.when, Condition::TRUE);
            rows.push(SymbolicRow {
                truth,
                is_chosen: self.solver.and(endings.goes_on, is_taken),
                output: self.value(row.output, reach),
            });
        }
        let result = self.result(table.policy(), &rows, &mut endings);
        let fails = self.solver.any(endings.failures);
        self.failures
            .push(self.solver.all([reach.when, !reach.is_confirming, fails]));
        let failure = Symbolic::from(Term::Gap(GapClass::NoResult)).with_doubt(Condition::TRUE);
        endings
            .misses
            .extend([(fails, failure), (endings.goes_on, result)]);
        let result = self.solver.select(endings.misses);
        TableCall {
            is_bound,
            locals: self.locals.clone(),
            rows,
            result: self.solver.doubted(result, doubt),
            fails,
        }
    }

    /// Holds the arguments to their parameters, and adds the computed headings. It gives the doubt of the defaults.
    fn bind(&mut self, table: Table<'a>, endings: &mut Endings) -> Condition {
        let parameters = table.parameters().enumerate();
        let doubts = parameters.map(|(position, own)| self.admit(position, own, endings));
        let doubts = doubts.collect_vec();
        for (position, parameter) in table.parameters().enumerate() {
            let is_missing = self.is_missing(position);
            let applies = !self.solver.and(parameter.is_optional.into(), is_missing);
            for condition in parameter.conditions {
                let reach = endings.reach(self);
                let reach = self.only_if(reach, applies);
                let truth = self.test(condition, reach);
                let is_unmet = self.solver.or(!truth.holds, truth.doubt);
                let fails = self.solver.and(applies, is_unmet);
                endings.fail(self.solver, fails);
            }
        }
        for heading in table.computed() {
            let reach = endings.reach(self);
            let value = self.value(heading, reach);
            let mut local = value.sure();
            if value.doubt != Condition::FALSE {
                self.blame(heading);
                let name = format!("doubt of {}", heading.span.text());
                let gap =
                    self.solver
                        .undecided_result(&name, &self.locals, Shapes::NONE, &GapClass::ALL);
                local = self.solver.merge(value.doubt, &gap, &local);
            }
            self.locals.push(local);
        }
        self.solver.any(doubts)
    }

    fn admit(
        &mut self,
        position: usize,
        parameter: TableParameter<'a>,
        endings: &mut Endings,
    ) -> Condition {
        let argument = self.locals[position].clone();
        endings.pass_miss(self.solver, Condition::TRUE, &argument);
        let is_broken = self.solver.in_cases(&argument, |_, term| {
            matches!(
                term,
                Term::Gap(GapClass::NoResult | GapClass::Wrong | GapClass::InElement)
            )
            .into()
        });
        endings.fail(self.solver, is_broken);
        let mut doubt = Condition::FALSE;
        if let Some(default) = parameter.default {
            let is_missing = self.is_missing(position);
            let reach = endings.reach(self);
            let reach = self.only_if(reach, is_missing);
            let default = self.value(default, reach);
            doubt = self
                .solver
                .all([endings.goes_on, is_missing, default.doubt]);
            self.locals[position] = self.solver.merge(is_missing, &default.sure(), &argument);
        }
        if let Some(of_type) = parameter.of_type {
            let given = self.locals[position].clone();
            let is_missing = self.is_missing(position);
            let (is_admitted, admitted) = self.solver.admit(of_type, &given);
            let is_taken =
                self.solver
                    .choose(is_missing, parameter.is_optional.into(), is_admitted);
            endings.fail(self.solver, !is_taken);
            let admitted = self.without_gaps(&admitted);
            self.locals[position] = match parameter.is_optional {
                true => self.solver.merge(is_missing, &given, &admitted),
                false => admitted,
            };
        }
        doubt
    }

    fn is_missing(&mut self, position: usize) -> Condition {
        let argument = &self.locals[position];
        let ways = [self.solver.is_gap(argument), self.solver.is_null(argument)];
        self.solver.any(ways)
    }

    /// The answer of a row. The `env` hears of every cell, wherever that is sure.
    fn row(&mut self, row: TableRow<'a>, mut reach: Reach) -> Truth {
        let mut parts: [Vec<Condition>; 3] = Default::default();
        for cell in row.cells() {
            let truth = self.test_quietly(cell, reach);
            let when = self.solver.and(reach.when, !truth.doubt);
            self.answered(cell, when, truth.holds);
            parts[0].push(!truth.holds);
            parts[1].push(self.solver.and(!truth.holds, !truth.doubt));
            parts[2].push(truth.doubt);
            let fails_in_doubt = self.solver.and(!truth.holds, truth.doubt);
            reach.is_confirming = self.solver.or(reach.is_confirming, fails_in_doubt);
        }
        let parts = parts.map(|part| self.solver.any(part));
        self.settled(false, parts)
    }

    /// For each row, whether the hit policy takes it, where the scan of the rows does not fail.
    fn take_rows(
        &mut self,
        policy: HitPolicy,
        rows: &[Truth],
        endings: &mut Endings,
    ) -> Vec<Condition> {
        let mut taken = Vec::new();
        let mut failures = Vec::new();
        let mut is_reached = Condition::TRUE;
        for row in rows {
            failures.push(self.solver.and(is_reached, row.doubt));
            taken.push(self.solver.and(is_reached, row.holds));
            if policy == HitPolicy::First {
                is_reached = self.solver.and(is_reached, !row.holds);
            }
        }
        if policy == HitPolicy::Unique {
            failures.push(self.solver.at_least_two(&taken));
        }
        let fails = self.solver.any(failures);
        endings.fail(self.solver, fails);
        taken
    }

    fn result(
        &mut self,
        policy: HitPolicy,
        rows: &[SymbolicRow],
        endings: &mut Endings,
    ) -> Symbolic {
        let outputs = rows
            .iter()
            .map(|row| self.without_gaps(&row.output))
            .collect_vec();
        let solver = &mut *self.solver;
        let mut firsts = Vec::new();
        let mut has_earlier = Condition::FALSE;
        for row in rows {
            firsts.push(solver.and(row.is_chosen, !has_earlier));
            if policy == HitPolicy::Any {
                has_earlier = solver.or(has_earlier, row.is_chosen);
            }
        }
        let result = if policy == HitPolicy::Collect {
            let members = rows.iter().zip(&outputs);
            let members = members
                .map(|(row, output)| solver.merge(row.is_chosen, output, &Symbolic::absent()));
            let members = members.collect_vec();
            solver.list(members)
        } else {
            let has_none = !solver.any(rows.iter().map(|row| row.is_chosen));
            let choices = firsts.iter().copied().zip(outputs.iter().cloned());
            solver.select(choices.chain([(has_none, Term::Gap(GapClass::NoRow).into())]))
        };
        let mut agreements: HashMap<&Symbolic, Condition> = HashMap::default();
        for ((row, output), is_first) in rows.iter().zip(&outputs).zip(firsts) {
            let is_sure = solver.and(row.is_chosen, !row.output.doubt);
            endings.pass_miss(solver, is_sure, &row.output);
            let mut failures = vec![row.output.doubt, solver.is_gap(&row.output)];
            if policy == HitPolicy::Any {
                let agrees = agreements
                    .entry(output)
                    .or_insert_with(|| solver.equals(output, &result).holds);
                failures.push(solver.and(!is_first, !*agrees));
            }
            let fails = solver.any(failures);
            let fails = solver.and(row.is_chosen, fails);
            endings.fail(solver, fails);
        }
        result
    }
}

/// All that a table does with its nodes.
pub(super) fn name_of_table(table: Table<'_>) -> String {
    let parameters = table.parameters();
    let parameters = parameters.map(|own| {
        (
            own.of_type,
            own.is_optional,
            own.default.is_some(),
            own.conditions.len(),
        )
    });
    format!(
        "{:?} {:?} {}",
        table.policy(),
        parameters.collect_vec(),
        table.computed().len()
    )
}
