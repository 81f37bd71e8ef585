//! Compiles `$policy` and `$waive`, which `audit` then holds records against.

use std::cell::LazyCell;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::expr::{Compiler, Definitions, Node, Program};
use crate::syntax::{
    Diagnostic, Diagnostics, Dictionary, Directive, EachClause, Expr, Item, Op, PolicyDirective,
    Severity, Span, WaiverDirective,
};
use crate::value::{Time, Value};

/// The policies of a set of specs, in their order.
#[derive(Debug, Default)]
pub(crate) struct Policies {
    pub program: Program,
    pub all: Vec<Policy>,
    /// The names of the `$val`s, which hide a record's fields of the same name.
    pub vals: Vec<String>,
    positions: foldhash::HashMap<Arc<str>, usize>,
}

/// In its nodes, `SlotKind::Supplied(n)` is the variable of `each[n]`.
#[derive(Debug)]
pub(crate) struct Policy {
    pub name: Arc<str>,
    pub title: Option<Arc<str>>,
    pub level: Severity,
    pub header: Span,
    /// The terms that `&&` joins in `when`.
    pub when: Vec<Node>,
    pub each: Vec<PolicyLoop>,
    pub require: Node,
    pub message: Option<Node>,
    pub waivers: Vec<Waiver>,
}

/// `each variable in over`
#[derive(Debug)]
pub(crate) struct PolicyLoop {
    pub variable: String,
    pub over: Node,
}

#[derive(Debug)]
pub(crate) struct Waiver {
    pub condition: Option<Node>,
    pub until: Option<Time>,
    pub span: Span,
}

/// How the policies read a `$val`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValReading {
    Constant,
    /// It is loaded at each use, so that a story can override it.
    Variable,
}

impl Policies {
    /// `now` is what `now()` is in a waiver's date.
    pub fn compile<'i>(
        items: impl Iterator<Item = &'i Item>,
        definitions: &Definitions,
        now: Timestamp,
        reading: ValReading,
    ) -> Result<Policies, Diagnostics> {
        let mut written = Vec::new();
        let mut waivers = Vec::new();
        for item in items {
            match &item.directive {
                Directive::Policy(policy) => written.push(&**policy),
                Directive::Waiver(waiver) => waivers.push(&**waiver),
                _ => {}
            }
        }
        let mut compiler = PolicyCompiler {
            compiler: Compiler::new(definitions),
            definitions,
            now,
            mistakes: Diagnostics::default(),
        };
        compiler.compiler.vals_are_variables = reading == ValReading::Variable;
        let mut all: Vec<_> = written
            .iter()
            .map(|policy| compiler.policy(policy))
            .collect();
        let positions = compiler.positions_by_name(&written);
        let names: LazyCell<Dictionary, _> = LazyCell::new(|| positions.keys().collect());
        for waiver in waivers {
            let name = &waiver.policy;
            let Some(&position) = positions.get(name.text.as_str()) else {
                let mistake =
                    Diagnostic::new(&name.span, format!("there is no policy `{}`", name.text))
                        .with_code("unknown-policy");
                let near = names.nearest(&name.text);
                compiler.mistakes.push(mistake.suggest(near));
                continue;
            };
            let waiver = compiler.waiver(waiver, &written[position].each);
            all[position].waivers.push(waiver);
        }
        let mut mistakes = compiler.mistakes;
        let program = compiler.compiler.finish();
        let program = program.map_err(|more| mistakes.extend(more));
        mistakes.into_result()?;
        let names = definitions.constants.keys();
        Ok(Policies {
            program: program.unwrap_or_default(),
            positions: all
                .iter()
                .map(|policy| policy.name.clone())
                .zip(0..)
                .collect(),
            all,
            vals: names
                .filter(|name| !name.starts_with('$'))
                .cloned()
                .collect(),
        })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }
}

impl Policy {
    /// The level of its findings, as reports spell it.
    pub fn level_name(&self) -> &'static str {
        match self.level {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }

    /// The nodes of its clauses in the order in which they are evaluated, and then those of its waivers.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let waivers = self.waivers.iter();
        self.when
            .iter()
            .chain(self.each.iter().map(|each| &each.over))
            .chain([&self.require])
            .chain(&self.message)
            .chain(waivers.filter_map(|waiver| waiver.condition.as_ref()))
    }
}

impl Waiver {
    /// A date with no time of day lasts to its end, in UTC.
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| {
            let hours = if until.date().is_some() { 24 } else { 0 };
            now.as_duration() >= until.since_epoch() + SignedDuration::from_hours(hours)
        })
    }
}

struct PolicyCompiler<'d> {
    compiler: Compiler<'d>,
    definitions: &'d Definitions,
    now: Timestamp,
    mistakes: Diagnostics,
}

impl PolicyCompiler<'_> {
    fn policy(&mut self, policy: &PolicyDirective) -> Policy {
        let terms = policy.when.iter().flat_map(|when| match when.op {
            Op::And => &when.operands[..],
            _ => std::slice::from_ref(when),
        });
        let when = terms.map(|term| self.compiler.condition(term)).collect();
        let mut each = Vec::new();
        for (position, clause) in policy.each.iter().enumerate() {
            let over = bind(&clause.over, &policy.each[..position]);
            each.push(PolicyLoop {
                variable: clause.name.text.clone(),
                over: self.compiler.value(&over),
            });
        }
        let message = policy.message.as_ref();
        Policy {
            name: policy.name.text.as_str().into(),
            title: policy.title.as_deref().map(Arc::from),
            level: self.level(policy),
            header: policy.header.clone(),
            when,
            each,
            require: self
                .compiler
                .condition(&bind(&policy.require, &policy.each)),
            message: message.map(|message| self.compiler.value(&bind(message, &policy.each))),
            waivers: Vec::new(),
        }
    }

    fn level(&mut self, policy: &PolicyDirective) -> Severity {
        for tag in policy.tags.iter().filter(|tag| tag.text != "warn") {
            let mistake = Diagnostic::new(&tag.span, format!("a policy has no tag `{}`", tag.text))
                .with_code("unknown-tag")
                .help("`<warn>` makes its findings warnings; with no tag they are errors");
            self.mistakes.push(mistake);
        }
        if policy.tags.is_empty() {
            Severity::Error
        } else {
            Severity::Warning
        }
    }

    fn positions_by_name<'p>(
        &mut self,
        policies: &[&'p PolicyDirective],
    ) -> foldhash::HashMap<&'p str, usize> {
        let mut positions = foldhash::HashMap::default();
        for (position, policy) in policies.iter().enumerate() {
            let name = &policy.name;
            let first = *positions.entry(name.text.as_str()).or_insert(position);
            if first != position {
                let mistake =
                    Diagnostic::new(&name.span, format!("`{}` is defined twice", name.text))
                        .with_code("duplicate-definition")
                        .help(format!("the first is at {}", policies[first].name.span));
                self.mistakes.push(mistake);
            }
        }
        positions
    }

    fn waiver(&mut self, waiver: &WaiverDirective, each: &[EachClause]) -> Waiver {
        let is_text = |reason: &Value| reason.as_str().is_some_and(|text| !text.trim().is_empty());
        if self
            .constant(&waiver.reason)
            .is_some_and(|reason| !is_text(&reason))
        {
            let mistake = Diagnostic::new(&waiver.reason.span, "this is no reason");
            self.mistakes
                .push(mistake.help("say in quotes why the policy need not hold here"));
        }
        let condition = waiver.condition.as_ref();
        Waiver {
            condition: condition.map(|condition| self.compiler.condition(&bind(condition, each))),
            until: waiver.until.as_ref().and_then(|until| self.date(until)),
            span: waiver.span.clone(),
        }
    }

    fn date(&mut self, until: &Expr) -> Option<Time> {
        let value = self.constant(until)?;
        let time = value.as_time().filter(|_| value.as_number().is_none());
        if time.is_none() {
            let mistake = Diagnostic::new(&until.span, "this is not a date");
            self.mistakes
                .push(mistake.help("write it in quotes, as in '2027-06-01'"));
        }
        time
    }

    fn constant(&mut self, expr: &Expr) -> Option<Value<'static>> {
        let known = self.definitions.constants.keys();
        self.definitions
            .evaluate(expr, self.now, known)
            .map_err(|mistakes| self.mistakes.extend(mistakes))
            .ok()
    }
}

/// The expression with the variables of `each` as supplied values. So a `$def` cannot see them, and still reads
/// the record's field of the same name.
fn bind(expr: &Expr, each: &[EachClause]) -> Expr {
    let mut bound = expr.clone();
    for (position, clause) in each.iter().enumerate() {
        supply(&mut bound, &clause.name.text, position);
    }
    bound
}

fn supply(expr: &mut Expr, variable: &str, position: usize) {
    match &expr.op {
        Op::Name(name) if name == variable => expr.op = Op::Supplied(position),
        Op::Lambda(parameters) if parameters.iter().any(|name| name == variable) => {}
        _ => {
            for operand in &mut expr.operands {
                supply(operand, variable, position);
            }
        }
    }
}
