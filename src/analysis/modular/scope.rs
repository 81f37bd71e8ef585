//! The values of a unit's names: what the unit itself has bound, and else what its surroundings may hold.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::{Summary, Surroundings};
use crate::analysis::solver::{Condition, Solver, Symbolic, SymbolicEnv, Truth};
use crate::expr::{Code, Node, Slot, SlotKind};
use crate::spec::{PAYLOAD, Spec, SpecRule};
use crate::syntax::Span;
use crate::value::Value;

/// The executors that assign nothing in the frame of the rule that sends to them.
const FRAME_KEEPERS: [&str; 8] = [
    "diesel.throw",
    "diesel.assert",
    "diesel.try",
    "diesel.nop",
    "do.this",
    "ctx.echo",
    "ctx.log",
    "ctx.sleep",
];

/// It starts each key of the input that is no argument and no field.
const MARK: &str = "surroundings: ";

/// The key of the input that holds the `payload` with which a message is answered.
pub(crate) fn reply_key(message: &str) -> String {
    format!("{MARK}reply {message}")
}

/// The key of the input that overrides a `$val`.
pub(crate) fn val_key(name: &str) -> String {
    format!("{MARK}val {name}")
}

/// The key of the input that holds the variable of a policy's `each`, where the list is not followed.
pub(crate) fn element_key(level: usize) -> String {
    format!("{MARK}each {level}")
}

pub(crate) fn is_of_surroundings(key: &str) -> bool {
    key.starts_with(MARK)
}

/// Each name's value, after the condition under which it is bound.
pub(super) type Bindings = IndexMap<String, (Condition, Symbolic)>;

pub(super) struct Scope<'a> {
    spec: &'a Spec,
    pub surroundings: Surroundings,
    place: &'a Span,
    pub bindings: Bindings,
    /// The inputs of the message's `$msg`, as that has typed them and given them defaults.
    pub inputs: HashMap<String, Symbolic>,
    /// The variables of a policy's `each`, or the arguments of a function.
    pub supplied: Vec<Symbolic>,
    /// How often anything outside the frame may have changed.
    outside_changes: usize,
    is_frame_known: bool,
    /// The specs make values that no data holds, so a name may have one.
    has_own_orders: bool,
    /// What the evaluation that is under way has tested, and what it has sent or captured.
    answers: Vec<Condition>,
    effects: Vec<Symbolic>,
    /// The ways in which a table ends that evaluation.
    failures: Vec<Condition>,
    assigned: HashSet<String>,
    names_read: HashSet<String>,
    pub summary: Summary,
}

impl<'a> Scope<'a> {
    pub fn new(spec: &'a Spec, surroundings: Surroundings, place: &'a Span) -> Self {
        Scope {
            spec,
            surroundings,
            place,
            bindings: Bindings::new(),
            inputs: HashMap::default(),
            supplied: Vec::new(),
            outside_changes: 0,
            is_frame_known: true,
            has_own_orders: makes_own_orders(spec),
            answers: Vec::new(),
            effects: Vec::new(),
            failures: Vec::new(),
            names_read: HashSet::default(),
            assigned: HashSet::default(),
            summary: Summary::default(),
        }
    }

    pub fn into_summary(mut self, solver: &mut Solver) -> Summary {
        for name in self
            .bindings
            .keys()
            .filter(|name| self.assigned.contains(*name))
        {
            let value = self.read(solver, name);
            self.summary.variables.insert(name.clone(), value);
        }
        self.summary
    }

    /// Gives its answers, and its effects.
    pub fn end_evaluation(&mut self, solver: &mut Solver) -> (Vec<Condition>, Vec<Symbolic>) {
        let fails = solver.any(self.failures.drain(..));
        self.effects.push(solver.boolean(Truth::sure(fails)));
        (
            std::mem::take(&mut self.answers),
            std::mem::take(&mut self.effects),
        )
    }

    pub fn is_open(&self) -> bool {
        self.surroundings == Surroundings::Any
    }

    pub fn has_sent(&self) -> bool {
        self.outside_changes > 0
    }

    /// Any value or gap, which is the same for the same name.
    pub fn unknown(&self, solver: &mut Solver, name: &str, operands: &[Symbolic]) -> Symbolic {
        if !self.has_own_orders {
            return solver.unknown_data(name, operands, self.place);
        }
        let value = solver.unknown_function(name, operands, self.place);
        value.with_doubt(Condition::FALSE)
    }

    /// One of the message's arguments, or a field of the record. It is a gap where there is none.
    pub fn argument(&self, solver: &mut Solver, name: &str) -> Symbolic {
        match self.inputs.get(name) {
            Some(input) => input.clone(),
            None if self.is_open() => self.unknown(solver, &format!("argument {name}"), &[]),
            None => solver.field(&solver.input(), name),
        }
    }

    pub fn read(&self, solver: &mut Solver, name: &str) -> Symbolic {
        let Some((is_bound, value)) = self.bindings.get(name) else {
            return self.unbound(solver, name);
        };
        if *is_bound == Condition::TRUE {
            return value.clone();
        }
        let unbound = self.unbound(solver, name);
        solver.merge(*is_bound, value, &unbound)
    }

    fn unbound(&self, solver: &mut Solver, name: &str) -> Symbolic {
        let is_val = self.spec.definitions().constants.contains_key(name);
        if !self.is_frame_known || self.is_open() && name == PAYLOAD {
            return self.outside(solver, "variable", name);
        }
        if is_val && !self.inputs.contains_key(name) {
            return self.outermost(solver, name);
        }
        let argument = self.argument(solver, name);
        let otherwise = match (is_val, self.is_open()) {
            (true, _) => self.outermost(solver, name),
            (false, true) => self.outside(solver, "variable", name),
            (false, false) => return argument,
        };
        let is_lacking = solver.is_gap(&argument);
        solver.merge(is_lacking, &otherwise, &argument)
    }

    /// The story's value for a name, or else the specs'.
    fn outermost(&self, solver: &mut Solver, name: &str) -> Symbolic {
        if self.is_open() {
            return self.outside(solver, "story", name);
        }
        let Some(constant) = self.spec.definitions().constants.get(name) else {
            return Symbolic::absent();
        };
        let constant = solver.constant(constant);
        if self.surroundings == Surroundings::Fresh {
            return constant;
        }
        let own = solver.field(&solver.input(), &val_key(name));
        let is_kept = solver.is_gap(&own);
        solver.merge(is_kept, &constant, &own)
    }

    fn outside(&self, solver: &mut Solver, place: &str, name: &str) -> Symbolic {
        self.unknown(
            solver,
            &format!("{place} {} {name}", self.outside_changes),
            &[],
        )
    }

    pub fn bind(&mut self, solver: &mut Solver, name: &str, value: &Symbolic, when: Condition) {
        let binding = match self.bindings.get(name) {
            Some((was_bound, old)) => (solver.or(when, *was_bound), solver.merge(when, value, old)),
            None => (when, value.clone()),
        };
        self.bindings.insert(name.into(), binding);
    }

    pub fn assign(&mut self, solver: &mut Solver, name: &str, value: &Symbolic, when: Condition) {
        self.assigned.insert(name.into());
        self.assume_unsent(name, when);
        self.bind(solver, name, value, when);
    }

    /// An example is clearer without an argument for a name that the unit assigns before it reads it.
    fn assume_unsent(&mut self, name: &str, when: Condition) {
        let is_known = self.names_read.contains(name) || self.bindings.contains_key(name);
        let is_val = self.spec.definitions().constants.contains_key(name);
        if self.surroundings == Surroundings::Fresh
            && !is_known
            && !is_val
            && when != Condition::TRUE
        {
            self.bindings
                .insert(name.into(), (Condition::TRUE, Symbolic::absent()));
            self.summary.has_assumed = true;
        }
    }

    /// From here on, nothing is known of `payload`, the `$val`s and the variables of the story and the callers.
    pub fn forget_outside(&mut self) {
        if self.is_open() {
            self.outside_changes += 1;
            self.bindings.shift_remove(PAYLOAD);
        }
    }

    /// From here on, nothing is known of any name.
    pub fn forget_all(&mut self) {
        self.forget_outside();
        if self.is_open() {
            self.is_frame_known = false;
            self.bindings.clear();
        }
    }

    /// Takes in all that sending a message may change.
    pub fn allow_for_send(&mut self, solver: &mut Solver, name: &str, when: Condition) {
        let route = self.spec.route(name);
        let effects = route.and_then(|route| route.effects);
        if effects.is_some() && !FRAME_KEEPERS.contains(&name) {
            self.forget_all();
        }
        self.forget_outside();
        let has_rules = route.is_some_and(|route| !route.rules.is_empty());
        if !self.is_open() && (has_rules || effects.is_some_and(|effects| effects.sets_payload)) {
            self.summary.questions.insert(name.into());
            let reply = solver.field(&solver.input(), &reply_key(name));
            self.assume_unsent(PAYLOAD, when);
            self.bind(solver, PAYLOAD, &reply, when);
        }
    }

    pub fn reach(&mut self, span: &Span, answer: bool, when: Condition) {
        let ways = self.summary.outcomes.entry((span.clone(), answer));
        ways.or_default().push(when);
    }

    fn start_of<'s>(&self, solver: &mut Solver, slot: &'s Slot) -> (Symbolic, &'s [String]) {
        match (slot.kind(), slot.keys()) {
            (SlotKind::Supplied(position), keys) => (self.supplied[position].clone(), keys),
            (_, []) if self.is_open() => (self.unknown(solver, "this", &[]), &[]),
            (_, []) => (solver.input(), &[]),
            (SlotKind::This, [name, keys @ ..]) => (self.argument(solver, name), keys),
            (_, [scope, name, keys @ ..]) if scope == "dieselScope" => {
                (self.outermost(solver, name), keys)
            }
            (SlotKind::Val, [name, keys @ ..]) => (self.outermost(solver, name), keys),
            (_, [diesel, msg, keys @ ..]) if diesel == "diesel" && msg == "msg" => {
                (self.unknown(solver, "diesel.msg", &[]), keys)
            }
            (_, [name, keys @ ..]) => (self.read(solver, name), keys),
        }
    }
}

impl<'a> SymbolicEnv<'a> for Scope<'_> {
    fn load(&mut self, solver: &mut Solver, slot: &Slot, _position: usize) -> Symbolic {
        if let Some(name) = slot.keys().first() {
            self.summary.has_assumed |= self.spec.definitions().constants.contains_key(name);
            self.names_read.insert(name.clone());
        }
        let (start, keys) = self.start_of(solver, slot);
        let value = solver.path(&start, keys);
        if !self.is_open() {
            return value;
        }
        // A variable takes on the doubts of its callers and its guards, so any reading of it may be doubtful.
        let name = format!("doubt {} {slot:?}", self.summary.evaluations.len());
        value.with_doubt(solver.unknown_fact(&name, &[], self.place))
    }

    fn has_beside(&mut self, solver: &mut Solver, slot: &Slot, key: &str) -> Condition {
        let other = self.load(solver, &slot.beside(key), 0);
        !solver.is_gap(&other)
    }

    fn send(
        &mut self,
        solver: &mut Solver,
        _call: &'a Node,
        name: &'a str,
        arguments: Symbolic,
        when: Condition,
    ) -> Symbolic {
        self.effects
            .push(solver.merge(when, &arguments, &Symbolic::absent()));
        self.allow_for_send(solver, name, when);
        if self.is_open() {
            let name = format!("reply {}", self.outside_changes);
            let doubt = solver.unknown_fact(&name, &[], self.place);
            self.unknown(solver, &name, &[]).with_doubt(doubt)
        } else {
            self.read(solver, PAYLOAD)
        }
    }

    fn send_unfollowed(&mut self, _solver: &mut Solver, _call: &'a Node, _when: Condition) {
        self.summary.is_partial = true;
    }

    fn failed(&mut self, _solver: &mut Solver, _root: &'a Node, when: Condition) {
        self.failures.push(when);
        self.summary.troubles.push(when);
    }

    fn capture(&mut self, solver: &mut Solver, name: &str, value: Symbolic, when: Condition) {
        self.effects
            .push(solver.merge(when, &value, &Symbolic::absent()));
        self.bind(solver, name, &value, when);
    }

    fn answered(&mut self, solver: &mut Solver, node: &'a Node, when: Condition, holds: Condition) {
        self.tested(solver, node, when, Truth::sure(holds));
    }

    fn tested(&mut self, solver: &mut Solver, node: &'a Node, when: Condition, truth: Truth) {
        for answer in [true, false] {
            let is_given = solver.and(when, truth.holds.is(answer));
            self.answers.push(is_given);
            self.reach(&node.span, answer, solver.and(is_given, !truth.doubt));
        }
    }
}

/// Whether the specs make a range, or text with an order of its own. Little can be proved of a name that may be one.
fn makes_own_orders(spec: &Spec) -> bool {
    let is_call = |text: &str, function: &str| {
        let is_in_name = |own: char| own.is_alphanumeric() || own == '_';
        let mut places = text.match_indices(function);
        places.any(|(at, _)| {
            !text[..at].ends_with(is_in_name)
                && text[at + function.len()..].trim_start().starts_with('(')
        })
    };
    let mut texts = spec.documents().iter().map(|own| own.source.text());
    let is_range =
        |value: &Value<'_>| matches!(value, Value::List(list) if list.bounds().is_some());
    let roots = spec
        .rules()
        .iter()
        .flat_map(SpecRule::nodes)
        .chain(spec.program().bodies());
    let mut nodes = roots.flat_map(Node::descendants);
    texts.any(|text| {
        ["version", "ip", "codepoints"]
            .iter()
            .any(|own| is_call(text, own))
    }) || spec.definitions().constants.values().any(is_range)
        || nodes
            .any(|node| matches!(node.code, Code::Range) || node.constant().is_some_and(is_range))
}
