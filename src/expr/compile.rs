//! From syntax trees to nodes: names become slots, and work on constants is done once.

use std::cell::OnceCell;

use foldhash::HashMap;
use indexmap::IndexSet;
use jiff::Timestamp;

use super::evaluate::{STACK_GROWTH, STACK_MARGIN};
use super::host::NoData;
use super::node::Defined;
use super::reuse::Planner;
use super::verbs::CompiledTest;
use super::{Code, Definitions, Node, Program, Slot, SlotKind, cast, dashes};
use crate::syntax::{
    Comparison, Diagnostic, Diagnostics, Dictionary, Each, Ends, Expr, Op, Span, Test, Verb,
    nearest,
};
use crate::value::{Kind, Value};

/// An expression that nests no deeper fits on any stack.
const SMALL_DEPTH: usize = 8;

/// Once folding has made this much, a large constant is left to be built at each evaluation, within its budget.
const FOLDED_BYTES: usize = 64 << 20;
const SMALL_CONSTANT_BYTES: usize = 4096;

/// Compiles any number of expressions into one program. Mistakes are gathered until `finish`, and
/// no node may be evaluated unless that succeeds.
pub(crate) struct Compiler<'d> {
    pub(super) definitions: &'d Definitions,
    /// `$val`s are read through slots, so that a story or a rule can override them.
    pub vals_are_variables: bool,
    /// A dotted call sends a message. Its name and place are noted in `sends`.
    pub allows_sends: bool,
    pub sends: Vec<crate::syntax::Word>,
    /// Named groups and path captures are handed to the `Env`.
    pub keeps_captures: bool,
    /// The functions of a language that is lowered onto this one, which checks their calls itself.
    pub lowered_functions: &'static [super::Function],
    pub(super) slots: IndexSet<Slot, foldhash::fast::RandomState>,
    pub(super) locals: Vec<String>,
    pub(super) planner: Planner,
    compiled: Vec<Defined>,
    positions: HashMap<String, usize>,
    /// The functions whose bodies are being compiled, outermost first.
    compiling: Vec<usize>,
    /// The size of the constants that folding has made.
    folded_bytes: usize,
    /// The names of all functions, gathered for the first call of an unknown one.
    pub(super) function_names: OnceCell<Dictionary>,
    mistakes: Diagnostics,
}

impl<'d> Compiler<'d> {
    pub fn new(definitions: &'d Definitions) -> Self {
        Compiler {
            definitions,
            vals_are_variables: false,
            allows_sends: false,
            sends: Vec::new(),
            keeps_captures: false,
            lowered_functions: &[],
            slots: IndexSet::default(),
            locals: Vec::new(),
            planner: Planner::default(),
            compiled: Vec::new(),
            positions: HashMap::default(),
            compiling: Vec::new(),
            folded_bytes: 0,
            function_names: OnceCell::new(),
            mistakes: Diagnostics::default(),
        }
    }

    pub fn finish(self) -> Result<Program, Diagnostics> {
        let (program, mistakes) = self.finish_partly();
        mistakes.into_result().map(|()| program)
    }

    /// A program that comes with mistakes is to be looked into and never run.
    pub fn finish_partly(self) -> (Program, Diagnostics) {
        let program = Program {
            slots: self.slots.into_iter().collect(),
            definitions: self.compiled,
        };
        (program, self.mistakes)
    }

    /// Compiles every `$def`, and not only those that an expression calls.
    pub fn reach_all_functions(&mut self) {
        self.reach_functions_after(0);
    }

    /// The same, but for so many that were defined first.
    pub fn reach_functions_after(&mut self, count: usize) {
        for name in self.definitions.functions.keys().skip(count) {
            self.function(name);
        }
    }

    /// The position of a slot, which is added if it is new.
    pub fn slot(&mut self, slot: Slot) -> usize {
        self.slots.insert_full(slot).0
    }

    pub fn refuse(&mut self, mistake: Diagnostic, span: &Span) -> Node {
        self.mistakes.push(mistake.or_code("invalid-expression"));
        // Not a constant, so that nothing is worked out from it and reported again.
        Node::new(Code::Invalid, Vec::new(), span.clone())
    }

    /// Compiles something that will be tested.
    pub fn condition(&mut self, expr: &Expr) -> Node {
        self.refuse_literals(expr);
        self.value(expr)
    }

    fn refuse_literals(&mut self, expr: &Expr) {
        match &expr.op {
            Op::Literal(value) if value.as_str().is_none() && cast::truth(value).is_some() => {}
            Op::Default
                if let Some(last) = expr.operands.last().filter(|last| {
                    last.is_literal()
                        && !matches!(&last.op, Op::Literal(value) if cast::truth(value).is_some())
                }) =>
            {
                let mistake = Diagnostic::new(
                    &last.span,
                    format!("`{}` is not a condition", last.span.brief()),
                )
                .with_code("not-a-condition");
                self.mistakes.push(mistake.help(format!(
                    "it is the default of a value, which needs a test: `({}) == …`",
                    expr.span.brief()
                )));
            }
            Op::If | Op::Default => {
                for choice in &expr.operands[1..] {
                    self.refuse_literals(choice);
                }
            }
            op if expr.is_literal() || matches!(op, Op::List | Op::Object | Op::Template) => {
                let text = expr.span.brief();
                let help =
                    format!("compare something with it, as in `x == {text}` or `x in [{text}, …]`");
                self.mistakes.push(
                    Diagnostic::new(&expr.span, format!("`{text}` is not a condition"))
                        .with_code("not-a-condition")
                        .help(help),
                );
            }
            _ => {}
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Node {
        // The first look at the main thread's stack takes as long as a small rule's whole run.
        let is_small = expr.depth <= SMALL_DEPTH && self.compiling.is_empty();
        let mut compile = || {
            let node = self.unfolded(expr);
            let mut node = self.fold(node);
            self.plan_reuse(&mut node, !self.compiling.is_empty());
            dashes::guarded(node, expr)
        };
        if is_small {
            compile()
        } else {
            crate::stack::maybe_grow(STACK_MARGIN / 4, STACK_GROWTH, compile)
        }
    }

    fn unfolded(&mut self, expr: &Expr) -> Node {
        let span = &expr.span;
        let operands = &expr.operands[..];
        let node = |code, operands| Node::new(code, operands, span.clone());
        if let Some(slot) = self.slot_of(expr) {
            return node(Code::Slot(self.slot(slot)), Vec::new());
        }
        let code = match &expr.op {
            Op::Literal(value) => Code::Const(value.clone()),
            Op::Name(name) | Op::Argument(name) => return self.name(name, span),
            Op::Local(position) => Code::Local(*position),
            Op::Table(table) => return self.table(table, span),
            Op::Key(key) => Code::Key(key.clone()),
            Op::Index => Code::Index,
            Op::Slice => Code::Slice,
            Op::Template => Code::Template,
            Op::List => Code::List,
            Op::Range(Ends {
                has_low: true,
                has_high: true,
            }) => Code::Range,
            Op::Range(_) => {
                let mistake = Diagnostic::new(
                    span,
                    "an interval that leaves an end out stands only after `in`",
                );
                return self.refuse(
                    mistake.help("to give it a name, write `$def band(x) = x in [1..5)`"),
                    span,
                );
            }
            Op::Object => Code::Object,
            Op::Default => Code::Default,
            Op::Negate => Code::Negate,
            Op::Sure => Code::Sure,
            Op::Cast(to) => Code::Cast(*to),
            Op::Arithmetic(signs) => Code::Arithmetic(signs.clone()),
            Op::Is { question, negated } => Code::Is {
                question: *question,
                negated: *negated,
            },
            Op::Or => return node(Code::Or, self.conditions(operands)),
            Op::Xor => return node(Code::Xor, self.conditions(operands)),
            Op::And => return node(Code::And, self.conditions(operands)),
            Op::Not => return node(Code::Not, self.conditions(operands)),
            Op::If => return self.choice(operands, span),
            Op::Test(test) => return self.test(*test, operands, span),
            Op::Each(each) => return self.each(*each, operands, span),
            Op::Call { name, labels } => return self.call(name, labels, operands, span),
            Op::Lambda(_) => {
                let help = "a lambda follows `map`, `filter`, `exists` and their like; to compare, write `>=`";
                return self.refuse(
                    Diagnostic::new(span, "a lambda cannot stand here").help(help),
                    span,
                );
            }
            // The first two are always slots, and the parser has reported what is invalid.
            Op::This | Op::Supplied(_) | Op::Invalid => Code::Invalid,
        };
        node(code, self.values(operands))
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Vec<Node> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn conditions(&mut self, exprs: &[Expr]) -> Vec<Node> {
        exprs.iter().map(|expr| self.condition(expr)).collect()
    }

    /// Replaces a calculation on constants with its result.
    pub(super) fn fold(&mut self, node: Node) -> Node {
        let can_vary = node.is_logical()
            || matches!(
                node.code,
                Code::If | Code::Each(_) | Code::Defined(_) | Code::Table(_) | Code::Send(..)
            );
        let is_leaf = node.operands.is_empty() && !matches!(node.code, Code::List | Code::Object);
        if can_vary
            || is_leaf
            || node
                .operands
                .iter()
                .any(|operand| operand.constant().is_none())
        {
            return node;
        }
        let replaced: usize = node
            .operands
            .iter()
            .filter_map(Node::constant)
            .map(|constant| constant.footprint().bytes)
            .sum();
        let others = self.folded_bytes.saturating_sub(replaced);
        let is_full = others > FOLDED_BYTES;
        if is_full && matches!(node.code, Code::Range) {
            return node;
        }
        let program = Program::default();
        match program
            .evaluate(&node, &mut NoData(Timestamp::UNIX_EPOCH), &mut ())
            .map(|evaluated| evaluated.outcome)
        {
            Ok(Ok(value))
                if is_full && value.footprint().bytes > replaced + SMALL_CONSTANT_BYTES =>
            {
                node
            }
            Ok(Ok(value)) => {
                self.folded_bytes = others + value.footprint().bytes;
                Node::new(
                    Code::Const(value.into_owned()),
                    Vec::new(),
                    node.span.clone(),
                )
            }
            Ok(Err(_)) => node,
            Err(fatal_gap) => self.refuse(fatal_gap.diagnostic(None), &node.span),
        }
    }

    /// The slot that a path of constant keys names, unless it starts at a parameter or a constant.
    fn slot_of(&self, expr: &Expr) -> Option<Slot> {
        let key = match (&expr.op, &expr.operands[..]) {
            (Op::This, _) => return Some(Slot::new(SlotKind::This, Vec::new())),
            (Op::Supplied(number), _) => {
                return Some(Slot::new(SlotKind::Supplied(*number), Vec::new()));
            }
            (Op::Name(name), _) => {
                let is_constant =
                    !self.vals_are_variables && self.definitions.constants.contains_key(name);
                let is_bound = self.locals.contains(name) || is_constant && !name.starts_with('$');
                let is_val =
                    !self.compiling.is_empty() && self.definitions.constants.contains_key(name);
                let kind = if is_val {
                    SlotKind::Val
                } else {
                    SlotKind::Name
                };
                return if is_bound {
                    None
                } else {
                    Some(Slot::new(kind, vec![name.clone()]))
                };
            }
            (Op::Key(key), _) => key,
            (
                Op::Index,
                [
                    _,
                    Expr {
                        op: Op::Literal(Value::Text(key)),
                        ..
                    },
                ],
            ) => &**key,
            _ => return None,
        };
        Some(self.slot_of(&expr.operands[0])?.child(key))
    }

    fn name(&mut self, name: &str, span: &Span) -> Node {
        let local = self
            .locals
            .iter()
            .rposition(|local| local == name)
            .map(Code::Local);
        match local.or_else(|| {
            self.definitions
                .constants
                .get(name)
                .cloned()
                .map(Code::Const)
        }) {
            Some(code) => Node::new(code, Vec::new(), span.clone()),
            None => {
                let mut help = String::from("a field of this name goes in backquotes");
                if self.vals_are_variables {
                    help += "; a `$val` is read without its `$`";
                }
                if let Some(setting) = crate::settings::spelling("arg") {
                    help = match setting.as_str() {
                        // No program has spelt the setting, so the reader calls the library.
                        "arg" => format!(
                            "give it one with `Scope::bind` or `EngineBuilder::bind`; {help}"
                        ),
                        flag => format!("pass `{flag} {}=VALUE`; {help}", &name[1..]),
                    };
                }
                let given = self
                    .definitions
                    .constants
                    .keys()
                    .filter(|known| known.starts_with('$'));
                let mistake = Diagnostic::new(span, format!("`{name}` has no value"))
                    .with_code("unknown-argument")
                    .help(help);
                self.refuse(mistake.suggest(nearest(name, given)), span)
            }
        }
    }

    pub(super) fn choice(&mut self, operands: &[Expr], span: &Span) -> Node {
        let operands = vec![
            self.condition(&operands[0]),
            self.value(&operands[1]),
            self.value(&operands[2]),
        ];
        Node::new(Code::If, operands, span.clone())
    }

    fn test(&mut self, test: Test, sides: &[Expr], span: &Span) -> Node {
        if let (Verb::In, Op::Range(ends)) = (test.verb, &sides[1].op) {
            return self.interval(test, &sides[0], &sides[1], *ends, span);
        }
        if let Some(mistake) =
            misnamed_type(test, sides).or_else(|| self.quoted_argument(&sides[1]))
        {
            return self.refuse(mistake, span);
        }
        let operands = self.values(sides);
        let right = &operands[1];
        if test.verb == Verb::In && sides[1].is_literal() && !matches!(sides[1].op, Op::List) {
            let mistake = Diagnostic::new(&right.span, "the right side of `in` must be a list");
            return self.refuse(
                mistake.help(
                    "write `[a, b]`; for part of a text or a key of an object, use `contains`",
                ),
                span,
            );
        }
        let captures =
            self.keeps_captures && !test.negated && matches!(test.verb, Verb::Matches | Verb::Path);
        match CompiledTest::new(test, right.constant(), captures) {
            Ok(check) => Node::new(Code::Test(Box::new(check)), operands, span.clone()),
            Err(reason) => self.refuse(
                Diagnostic::new(&right.span, "this is not a valid pattern")
                    .with_code("invalid-pattern")
                    .help(reason),
                span,
            ),
        }
    }

    /// The mistake in `env != "$env"`, where an argument has that name.
    fn quoted_argument(&self, side: &Expr) -> Option<Diagnostic> {
        let name = side.span.text().strip_prefix('"')?.strip_suffix('"')?;
        if !name.starts_with('$') || !self.definitions.constants.contains_key(name) {
            return None;
        }
        let mistake = Diagnostic::new(&side.span, "this is text, and not the argument's value");
        Some(mistake.help(format!(
            "write {name} with no quotes, or '{name}' for the text"
        )))
    }

    fn each(&mut self, each: Each, operands: &[Expr], span: &Span) -> Node {
        let list = &operands[0];
        let lambda = &operands[1];
        if each == Each::Fold {
            let payload = Expr::new(
                Op::Name("payload".into()),
                Vec::new(),
                list.span.until(&lambda.span),
            );
            return self.reduce(list, &payload, lambda, &["payload"], span);
        }
        let is_test = matches!(each, Each::Filter | Each::Exists | Each::All);
        let operands = vec![self.value(list), self.body(lambda, &[], 1, is_test)];
        Node::new(Code::Each(each), operands, span.clone())
    }

    pub(super) fn reduce(
        &mut self,
        list: &Expr,
        start: &Expr,
        lambda: &Expr,
        implied: &[&str],
        span: &Span,
    ) -> Node {
        let mut body = self.body(lambda, implied, 2 - implied.len(), false);
        take_last_use(&mut body, self.locals.len());
        Node::new(
            Code::Each(Each::Fold),
            vec![self.value(list), self.value(start), body],
            span.clone(),
        )
    }

    /// The body of a lambda that must have `count` parameters, after the implied ones.
    fn body(&mut self, lambda: &Expr, implied: &[&str], count: usize, is_test: bool) -> Node {
        let names = match &lambda.op {
            Op::Lambda(names) if names.len() == count => names,
            Op::Invalid => return self.value(lambda),
            _ => {
                let form = if count == 1 {
                    "x => …"
                } else {
                    "(so_far, x) => …"
                };
                return self.refuse(
                    Diagnostic::new(&lambda.span, format!("expected a lambda: `{form}`")),
                    &lambda.span,
                );
            }
        };
        let outer = self.locals.len();
        let outer_element = self.planner.element.replace(outer);
        self.locals.extend(
            implied
                .iter()
                .map(|name| name.to_string())
                .chain(names.iter().cloned()),
        );
        let body = if is_test {
            self.condition(&lambda.operands[0])
        } else {
            self.value(&lambda.operands[0])
        };
        self.locals.truncate(outer);
        self.planner.element = outer_element;
        body
    }

    /// The position of a `$def`, whose body is compiled at its first use.
    pub(super) fn function(&mut self, name: &str) -> usize {
        if let Some(&position) = self.positions.get(name) {
            let cycle = self.compiling.iter().skip_while(|&&open| open != position);
            for &open in cycle {
                self.compiled[open].is_recursive = true;
            }
            return position;
        }
        let definition = &self.definitions.functions[name];
        let position = self.compiled.len();
        self.positions.insert(name.to_owned(), position);
        self.compiled.push(Defined::default());
        self.compiling.push(position);
        let parameters = definition
            .parameters
            .iter()
            .map(|parameter| parameter.text.clone())
            .collect();
        let outer_locals = std::mem::replace(&mut self.locals, parameters);
        let outer_flags = (
            std::mem::take(&mut self.allows_sends),
            std::mem::take(&mut self.keeps_captures),
        );
        let outer_element = self.planner.element.take();
        let body = self.value(&definition.body);
        self.plan_function(position, &body);
        self.compiled[position].body = Some(body);
        self.planner.element = outer_element;
        self.locals = outer_locals;
        (self.allows_sends, self.keeps_captures) = outer_flags;
        self.compiling.pop();
        position
    }
}

/// The mistake in `typeOf(x) != 'list'`, which would be true of everything.
fn misnamed_type(test: Test, sides: &[Expr]) -> Option<Diagnostic> {
    let is_type = matches!(&sides[0].op, Op::Call { name, .. } if name.text == "typeOf");
    if !is_type
        || !sides[1].is_literal()
        || test.folds_case
        || !matches!(test.verb, Verb::Compare(Comparison::Equal) | Verb::In)
    {
        return None;
    }
    let names = Kind::ALL.map(Kind::name);
    let is_unknown = |part: &&Expr| matches!(&part.op, Op::Literal(Value::Text(name)) if !names.contains(&&**name));
    let unknown = std::iter::once(&sides[1])
        .chain(&sides[1].operands)
        .find(is_unknown)?;
    let mistake = Diagnostic::new(
        &unknown.span,
        format!("`typeOf` never gives {}", unknown.span.brief()),
    );
    Some(mistake.help(format!("it gives {}", names.join(", "))))
}

/// Lets `so_far + […]` append in place, which keeps a fold that builds a list linear.
fn take_last_use(body: &mut Node, local: usize) {
    let is_local = |node: &Node| matches!(node.code, Code::Local(index) if index == local);
    match (&body.code, &mut body.operands[..]) {
        (Code::If, [_, branches @ ..]) => {
            for branch in branches {
                take_last_use(branch, local);
            }
        }
        (Code::Arithmetic(_), [first, rest @ ..])
            if is_local(first) && !rest.iter().flat_map(Node::descendants).any(is_local) =>
        {
            first.code = Code::TakeLocal(local);
        }
        _ => {}
    }
}
