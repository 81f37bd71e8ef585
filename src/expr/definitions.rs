//! The `$def` and `$table` functions and `$val` constants that specs give to expressions.

use std::fmt::Display;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::evaluate::{STACK_GROWTH, STACK_MARGIN};
use super::host::NoData;
use super::{Compiler, Loader, Node, functions, store};
use crate::limits::BUILT_BYTES;
use crate::syntax::{
    DecisionTable, Definition, Diagnostic, Diagnostics, Directive, Expr, Item, Op,
    ParsedAssignment, TableDirective, TableRows, nearest,
};
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub(crate) struct Definitions {
    /// They are shared, since each story that defines a function has a copy of the map.
    pub functions: IndexMap<String, Arc<Definition>>,
    /// The `$val`s by name, and the arguments by their name with its `$`.
    pub constants: HashMap<String, Value<'static>>,
    /// With none, `load()` is refused.
    pub loader: Option<Loader>,
}

impl Definitions {
    /// Adds the `$def`s and `$val`s among `items`, which may use each other in any order. Each is
    /// checked, whether or not anything uses it.
    pub fn import<'i>(
        &mut self,
        items: impl IntoIterator<Item = &'i Item>,
        now: Timestamp,
    ) -> Result<(), Diagnostics> {
        let mut mistakes = Diagnostics::default();
        let mut vals = Vals::new();
        let mut defaults = Vals::new();
        for item in items {
            match &item.directive {
                Directive::Def(definition) => mistakes.extend(self.define(definition).err()),
                Directive::Table(table) => mistakes.extend(self.define_table(table)),
                Directive::Val(val) => mistakes.extend(add_val(&mut vals, val).err()),
                Directive::DefaultVal(val) => mistakes.extend(add_val(&mut defaults, val).err()),
                Directive::Heading(_)
                | Directive::Rule(_)
                | Directive::Contract(_)
                | Directive::Flow { .. }
                | Directive::Use(_)
                | Directive::Policy(_)
                | Directive::Waiver(_)
                | Directive::ForAll(_)
                | Directive::Send(_)
                | Directive::Given(_)
                | Directive::Expect(_)
                | Directive::Cases(_)
                | Directive::Pattern { .. }
                | Directive::Epl { .. }
                | Directive::Events(_)
                | Directive::Clock(_)
                | Directive::Wait(_)
                | Directive::Feed(_) => {}
            }
        }
        add_defaults(&mut vals, defaults);
        let mut resolver = Resolver {
            definitions: self,
            vals: &vals,
            started: HashSet::default(),
            now,
            built_bytes: 0,
            mistakes,
        };
        for name in vals.keys() {
            resolver.resolve(name);
        }
        let mut mistakes = resolver.mistakes;
        let mut compiler = Compiler::new(self);
        compiler.reach_all_functions();
        mistakes.extend(compiler.finish().err().into_iter().flatten());
        mistakes.into_result()
    }

    pub fn define(&mut self, definition: &Definition) -> Result<(), Diagnostic> {
        let name = &definition.name;
        if let Some(earlier) = self.functions.get(&name.text) {
            return Err(repeated(&name.span, &earlier.name.span));
        }
        if functions::is_reserved(&name.text) {
            return Err(Diagnostic::new(
                &name.span,
                format!("`{}` is a built-in function", name.text),
            )
            .with_code("duplicate-definition")
            .help("choose another name"));
        }
        self.functions
            .insert(name.text.clone(), Arc::new(definition.clone()));
        Ok(())
    }

    /// Adds a table as a function, with those of its rows that can be read, and gives the mistakes.
    pub fn define_table(&mut self, directive: &Arc<TableDirective>) -> Diagnostics {
        let grid = match (&directive.rows, &self.loader) {
            (TableRows::Given(grid), _) => Ok(grid.clone()),
            (TableRows::File(file), Some(loader)) => {
                loader.load_grid(&file.text, &file.span).map(Arc::new)
            }
            (TableRows::File(file), None) => {
                Err(Diagnostic::new(&file.span, "no file can be read here"))
            }
        };
        let (table, mut mistakes) = match grid {
            Ok(grid) => DecisionTable::read(directive.clone(), grid),
            Err(mistake) => (DecisionTable::empty(directive.clone()), mistake.into()),
        };
        let definition = Definition {
            name: directive.name.clone(),
            parameters: directive
                .parameters
                .iter()
                .map(|own| own.name.clone())
                .collect(),
            body: Expr::new(
                Op::Table(Arc::new(table)),
                Vec::new(),
                directive.header.clone(),
            ),
        };
        mistakes.extend(self.define(&definition).err());
        mistakes
    }

    /// The table that a directive has defined.
    pub fn table(&self, directive: &TableDirective) -> Option<&DecisionTable> {
        match &self.functions.get(&directive.name.text)?.body.op {
            Op::Table(table) if table.directive.header == directive.header => Some(table),
            _ => None,
        }
    }

    /// The value of an expression that reads only constants. A name that is none is compared with `known`.
    pub fn evaluate(
        &self,
        expr: &Expr,
        now: Timestamp,
        known: impl IntoIterator<Item = impl AsRef<str> + Display>,
    ) -> Result<Value<'static>, Diagnostics> {
        let mut compiler = Compiler::new(self);
        let node = compiler.value(expr);
        let program = compiler.finish()?;
        if let Some(value) = Node::constant(&node) {
            return Ok(value.clone());
        }
        let evaluated = program.evaluate(&node, &mut NoData(now), &mut ());
        let value = evaluated.and_then(|evaluated| evaluated.doubt.map_or(evaluated.outcome, Err));
        value.map(Value::into_owned).map_err(|gap| {
            let mistake = Diagnostic::new(&gap.node.span, gap.to_string()).with_code(gap.kind.code());
            let help = "a `$val` reads only other `$val`s, and not in a circle; to read the record, write a `$def`";
            let mistake = if matches!(gap.node.code, super::Code::Slot(_)) { mistake.help(help) } else { mistake };
            mistake.suggest(nearest(gap.node.span.text(), known)).into()
        })
    }

    /// The names that `expr` reads, itself or through the functions that it calls.
    pub fn names_read<'e>(&'e self, expr: &'e Expr) -> Vec<&'e str> {
        let mut names = Vec::new();
        let mut called = HashSet::default();
        let mut waiting = vec![expr];
        while let Some(expr) = waiting.pop() {
            for part in expr.descendants() {
                match &part.op {
                    Op::Name(name) => names.push(name.as_str()),
                    Op::Table(table) => waiting.extend(table.expressions()),
                    Op::Call { name, .. } if called.insert(&name.text) => {
                        waiting.extend(
                            self.functions
                                .get(&name.text)
                                .map(|definition| &definition.body),
                        );
                    }
                    _ => {}
                }
            }
        }
        names
    }
}

/// For each name, the `$val`s that give it or a path in it, in the order in which they are stored.
type Vals<'i> = IndexMap<&'i str, Vec<&'i ParsedAssignment>>;

fn add_val<'i>(vals: &mut Vals<'i>, val: &'i ParsedAssignment) -> Result<(), Diagnostic> {
    let parts = vals.entry(&val.name.text).or_default();
    if let Some(earlier) = parts.iter().find(|earlier| val.covers(earlier)) {
        return Err(repeated(&val.target, &earlier.target));
    }
    parts.push(val);
    Ok(())
}

/// Adds the defaults that no plain `$val` replaces. They go first, so that a plain one may set a key in them.
fn add_defaults<'i>(vals: &mut Vals<'i>, defaults: Vals<'i>) {
    for (name, mut defaults) in defaults {
        let parts = vals.entry(name).or_default();
        defaults.retain(|default| !parts.iter().any(|plain| plain.covers(default)));
        parts.splice(..0, defaults);
    }
}

fn repeated(again: &crate::syntax::Span, first: &crate::syntax::Span) -> Diagnostic {
    Diagnostic::new(again, format!("`{}` is defined twice", again.brief()))
        .with_code("duplicate-definition")
        .help(format!("the first is at {first}"))
}

/// Works out each `$val` after those that it reads.
struct Resolver<'r> {
    definitions: &'r mut Definitions,
    vals: &'r Vals<'r>,
    started: HashSet<&'r str>,
    now: Timestamp,
    /// The size of the `$val`s so far, but for those that only load a file.
    built_bytes: usize,
    mistakes: Diagnostics,
}

impl Resolver<'_> {
    /// The `$val`s last as long as the specs, so together they may be as large as one value.
    fn count(
        &mut self,
        val: &ParsedAssignment,
        value: Option<&Value<'_>>,
    ) -> Result<(), Diagnostic> {
        if !matches!(&val.value.op, Op::Call { name, .. } if name.text == "load") {
            self.built_bytes += value.map_or(0, |value| value.footprint().bytes);
        }
        if self.built_bytes <= BUILT_BYTES {
            return Ok(());
        }
        let message = format!(
            "the `$val`s together are over the limit of {} MiB",
            BUILT_BYTES >> 20
        );
        Err(Diagnostic::new(&val.target, message).with_code("evaluation-stopped"))
    }

    fn resolve(&mut self, name: &str) {
        let Some((&name, parts)) = self
            .vals
            .get_key_value(name)
            .filter(|(name, _)| self.started.insert(**name))
        else {
            return;
        };
        for val in parts {
            let exprs = || val.keys.iter().chain([&val.value]);
            let needed: Vec<String> = exprs()
                .flat_map(|expr| self.definitions.names_read(expr))
                .map(String::from)
                .collect();
            crate::stack::maybe_grow(STACK_MARGIN, STACK_GROWTH, || {
                for name in &needed {
                    self.resolve(name);
                }
            });
            if self.built_bytes > BUILT_BYTES {
                return;
            }
            let stored = exprs()
                .map(|expr| self.definitions.evaluate(expr, self.now, self.vals.keys()))
                .collect::<Result<Vec<_>, _>>()
                .and_then(|mut keys| {
                    let new = keys.pop();
                    self.count(val, new.as_ref())?;
                    let whole = self.definitions.constants.remove(name).unwrap_or_default();
                    store(whole, &keys, new).ok_or_else(|| {
                        Diagnostic::new(&val.target, "this path leads through no object").into()
                    })
                });
            match stored {
                Ok(value) => drop(self.definitions.constants.insert(name.into(), value)),
                Err(mistakes) => self.mistakes.extend(mistakes),
            }
        }
    }
}
