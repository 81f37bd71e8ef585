//! Asks the real evaluator what one operation gives on known values.

use jiff::Timestamp;

use super::symbolic::Term;
use super::{Solver, Symbolic, Truth};
use crate::expr::{Code, CompiledTest, Env, Evaluated, Gap, GapKind, InLoop, Node, Program};
use crate::syntax::Arithmetic;
use crate::value::Value;

/// The gaps that the language can tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum GapClass {
    /// An absent path, and nothing more.
    Absent,
    /// Any other that `??` covers.
    Missing,
    /// A list operator had no list.
    MissingList,
    /// A calculation has no result, as with a division by zero.
    NoResult,
    /// A wrong type, or another failure that has been passed on.
    Wrong,
    /// One that neither `??` nor `is` covers.
    InElement,
    /// A table has no row. It ends the evaluation, unless `??` or `is` covers it.
    NoRow,
    NoRowForList,
    NoRowInElement,
}

impl GapClass {
    /// All but those of tables.
    pub const ALL: [GapClass; 6] = [
        GapClass::Absent,
        GapClass::Missing,
        GapClass::MissingList,
        GapClass::NoResult,
        GapClass::Wrong,
        GapClass::InElement,
    ];
    /// Those that an operation on values can give.
    pub const OF_CALCULATION: [GapClass; 3] =
        [GapClass::Missing, GapClass::NoResult, GapClass::Wrong];

    pub const OF_TABLE: [GapClass; 3] = [
        GapClass::NoRow,
        GapClass::NoRowForList,
        GapClass::NoRowInElement,
    ];

    pub fn of(gap: Gap<'_>) -> Self {
        match gap.in_loop {
            InLoop::No if gap.kind == GapKind::NoRow => GapClass::NoRow,
            InLoop::List if gap.kind == GapKind::NoRow => GapClass::NoRowForList,
            InLoop::Element if gap.kind == GapKind::NoRow => GapClass::NoRowInElement,
            _ if gap.kind == GapKind::DashedKey => GapClass::InElement,
            InLoop::Element => GapClass::InElement,
            InLoop::List if gap.is_missing() => GapClass::MissingList,
            InLoop::List => GapClass::Wrong,
            InLoop::No if gap.is_merely_absent() => GapClass::Absent,
            InLoop::No if gap.is_missing() => GapClass::Missing,
            InLoop::No if gap.is_calculated => GapClass::Wrong,
            InLoop::No => GapClass::NoResult,
        }
    }

    /// The class that is like it in all but ending the evaluation.
    fn harmless(self) -> Self {
        match self {
            GapClass::NoRow => GapClass::Missing,
            GapClass::NoRowForList => GapClass::MissingList,
            GapClass::NoRowInElement => GapClass::InElement,
            other => other,
        }
    }

    /// A gap of this class.
    pub fn at(self, node: &Node) -> Gap<'_> {
        let absent = Gap::new(GapKind::Absent, node);
        let no_row = Gap::new(GapKind::NoRow, node);
        let no_result = Gap::new(GapKind::OutOfRange, node);
        match self {
            GapClass::Absent => absent,
            GapClass::Missing => absent.calculated(),
            GapClass::MissingList => absent.calculated().of_list(),
            GapClass::NoResult => no_result,
            GapClass::Wrong => no_result.calculated(),
            GapClass::InElement => no_result.of_element(),
            GapClass::NoRow => no_row,
            GapClass::NoRowForList => no_row.of_list(),
            GapClass::NoRowInElement => no_row.of_element(),
        }
    }
}

pub(super) type Known = Result<Value<'static>, GapClass>;

/// A node that only works on the values of its operands, or one sign of a calculation.
pub(super) struct Operation<'n> {
    pub node: &'n Node,
    pub operands: Vec<&'n Node>,
    pub sign: Option<Arithmetic>,
}

impl<'n> Operation<'n> {
    pub fn of(node: &'n Node) -> Self {
        Operation {
            node,
            operands: node.operands.iter().collect(),
            sign: None,
        }
    }

    /// Operations with one name give the same on the same values.
    pub fn name(&self) -> String {
        match self.sign {
            Some(Arithmetic::Add) => {
                let are_paths = self.operands.iter().map(|operand| operand.is_path());
                format!("Add {:?}", are_paths.collect::<Vec<_>>())
            }
            Some(sign) => format!("{sign:?}"),
            None => name_of(&self.node.code),
        }
    }

    fn code(&self) -> Option<Code> {
        Some(match &self.node.code {
            _ if let Some(sign) = self.sign => Code::Arithmetic(vec![sign]),
            Code::Test(check) => {
                Code::Test(Box::new(CompiledTest::new(check.test, None, false).ok()?))
            }
            &Code::Is { question, negated } => Code::Is { question, negated },
            Code::Builtin(function, _) => Code::Builtin(function, None),
            Code::Cast(to) => Code::Cast(*to),
            Code::Negate => Code::Negate,
            Code::Index => Code::Index,
            Code::Slice => Code::Slice,
            Code::Template => Code::Template,
            Code::Range => Code::Range,
            Code::Object => Code::Object,
            _ => return None,
        })
    }

    /// The result, and whether it is doubtful.
    pub fn ask(&self, values: &[Known]) -> (Known, bool) {
        let node = |code, operands| Node::new(code, operands, self.node.span.clone());
        // The evaluator tells a constant and a path from other operands, so each keeps its sort.
        let operand = |(slot, (operand, value)): (usize, (&&Node, &Known))| match value {
            Ok(value) if operand.constant().is_some() => {
                node(Code::Const(value.clone()), Vec::new())
            }
            _ if operand.is_path() => node(Code::Slot(slot), Vec::new()),
            _ => node(Code::Default, vec![node(Code::Slot(slot), Vec::new())]),
        };
        let operands = self.operands.iter().zip(values).enumerate().map(operand);
        let code = self.code().expect("the node is an operation");
        let copy = node(code, operands.collect());
        let program = Program::default();
        match program.evaluate(&copy, &mut Operands(values), &mut ()) {
            Ok(Evaluated { outcome, doubt }) => (
                outcome.map(Value::into_owned).map_err(GapClass::of),
                doubt.is_some(),
            ),
            Err(_) => (Err(GapClass::Wrong), false),
        }
    }
}

/// Nodes with one name do the same with their operands, but for those that read or call something.
pub(super) fn name_of(code: &Code) -> String {
    match code {
        Code::Test(check) => format!("{:?}", check.test),
        Code::Builtin(function, _) => function.names[0].into(),
        Code::Table(_) => "table".into(),
        other => format!("{other:?}"),
    }
}

struct Operands<'v>(&'v [Known]);

impl<'a> Env<'a> for Operands<'_> {
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        self.0[slot].clone().ok()
    }

    fn load_unsure(&mut self, node: &'a Node, slot: usize) -> Option<Evaluated<'a>> {
        Some(Evaluated {
            outcome: Err(self.0[slot].as_ref().err()?.harmless().at(node)),
            doubt: None,
        })
    }

    fn now(&mut self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }
}

impl Solver {
    pub(super) fn known_term(&mut self, known: &Known) -> Term {
        match known {
            Ok(value) => self.constant_term(value),
            Err(class) => Term::Gap(*class),
        }
    }

    /// The evaluator's result, if each term is a constant or a gap.
    pub(super) fn ask(&mut self, operation: &Operation<'_>, terms: &[Term]) -> Option<Symbolic> {
        let (result, is_doubtful) = operation.ask(&self.all_known(terms)?);
        Some(Symbolic::from(self.known_term(&result)).with_doubt(is_doubtful.into()))
    }

    pub(super) fn ask_truth(&self, operation: &Operation<'_>, terms: &[Term]) -> Option<Truth> {
        Some(truth_of(operation.ask(&self.all_known(terms)?)))
    }

    fn all_known(&self, terms: &[Term]) -> Option<Vec<Known>> {
        let known = |term: &Term| match *term {
            Term::Gap(class) => Some(Err(class)),
            other => Some(Ok(self.constant_of(other)?.clone())),
        };
        terms.iter().map(known).collect()
    }
}

pub(super) fn truth_of((result, is_doubtful): (Known, bool)) -> Truth {
    Truth {
        holds: (result == Ok(true.into())).into(),
        doubt: is_doubtful.into(),
    }
}
