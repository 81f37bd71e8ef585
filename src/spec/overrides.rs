//! Finds the plain `$val`s that were meant to replace a default, and miss it by their spelling.

use std::cell::LazyCell;

use foldhash::HashSet;
use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;

use super::symbols::{SymbolKind, Symbols, Usage};
use crate::expr::{Definitions, store};
use crate::syntax::{
    Diagnostic, Diagnostics, Dictionary, Directive, Document, Expr, Item, ParsedAssignment, nearest,
};
use crate::value::Value;

/// The `$val`s of one name.
#[derive(Default)]
struct Named<'i> {
    plain: Vec<&'i ParsedAssignment>,
    /// The defaults that no plain one replaces as a whole.
    defaults: Vec<&'i ParsedAssignment>,
    has_any_default: bool,
}

/// The `$val`s of a spec or story, with or without `?=`.
pub(crate) fn vals_of(document: &Document) -> impl Iterator<Item = &ParsedAssignment> {
    let items = document.items.iter();
    items.filter_map(|item| match &item.directive {
        Directive::Val(val) | Directive::DefaultVal(val) => Some(val),
        _ => None,
    })
}

/// The `definitions` have imported the `items`.
pub(super) fn misspelt_overrides<'i>(
    items: impl Iterator<Item = &'i Item> + Clone,
    definitions: &Definitions,
    now: Timestamp,
) -> Diagnostics {
    let vals = by_name(items.clone());
    let with_defaults = vals.iter().filter(|(_, own)| !own.defaults.is_empty());
    let default_names: Dictionary = with_defaults.map(|(name, _)| name).collect();
    let read_names = LazyCell::new(|| {
        let symbols = Symbols::of(items.clone(), &[], definitions);
        let read = symbols.all(SymbolKind::Val, Usage::Reference);
        let in_statements = items.clone().flat_map(words_of_statement);
        let mut names: HashSet<_> = read.map(|name| name.text.clone()).collect();
        names.extend(in_statements.map(String::from));
        names
    });
    let evaluate = |expr: &Expr| definitions.evaluate(expr, now, None::<&str>).ok();
    let mut mistakes = Diagnostics::default();
    for (name, own) in vals.iter().filter(|(_, own)| !own.plain.is_empty()) {
        if !own.defaults.is_empty() {
            mistakes.extend(own.misspelt_keys(evaluate).into_iter().flatten());
        } else if !own.has_any_default
            && let Some(near) = default_names.nearest(name)
            && !read_names.contains(*name)
        {
            let message = format!("nothing reads `{name}`, and it replaces no default");
            let mistake = Diagnostic::new(&own.plain[0].name.span, message);
            mistakes.push(advised(
                mistake,
                near,
                "write `?=` for a constant of its own",
            ));
        }
    }
    mistakes
}

fn by_name<'i>(items: impl Iterator<Item = &'i Item>) -> IndexMap<&'i str, Named<'i>> {
    let mut vals = IndexMap::<&str, Named<'_>>::new();
    for item in items {
        match &item.directive {
            Directive::Val(val) => vals.entry(&val.name.text).or_default().plain.push(val),
            Directive::DefaultVal(val) => {
                vals.entry(&val.name.text).or_default().defaults.push(val);
            }
            _ => {}
        }
    }
    for named in vals.values_mut() {
        named.has_any_default = !named.defaults.is_empty();
        let is_replaced =
            |default: &ParsedAssignment| named.plain.iter().any(|own| own.covers(default));
        named.defaults.retain(|default| !is_replaced(default));
    }
    vals
}

/// An `$epl` is still text, so any word of it may read a `$val`.
fn words_of_statement(item: &Item) -> impl Iterator<Item = &str> {
    let text = match &item.directive {
        Directive::Epl { text, .. } => text.text(),
        _ => "",
    };
    text.split_terminator(|c: char| !c.is_alphanumeric() && c != '_')
}

impl Named<'_> {
    /// Gives none where a default or a key has no value, which importing has reported.
    fn misspelt_keys(
        &self,
        evaluate: impl Fn(&Expr) -> Option<Value<'static>>,
    ) -> Option<Vec<Diagnostic>> {
        let path_of =
            |val: &ParsedAssignment| -> Option<Vec<_>> { val.keys.iter().map(&evaluate).collect() };
        let mut whole = Value::Null;
        for default in &self.defaults {
            whole = store(whole, &path_of(default)?, Some(evaluate(&default.value)?))?;
        }
        let mut paths = Vec::new();
        for val in &self.plain {
            let keys = path_of(val)?.into_iter();
            paths.push(keys.map(|key| key.to_text().to_string()).collect_vec());
        }
        let misspelt = |(val, path): (&&ParsedAssignment, &Vec<String>)| {
            let (depth, near) = near_key(&whole, path)?;
            let meant = [&path[..depth], std::slice::from_ref(&near)].concat();
            if paths.contains(&meant) {
                return None;
            }
            let key = Diagnostic::quoted(&path[depth]);
            let message = format!("the default of `{}` has no key {key}", val.name.text);
            let mistake = Diagnostic::new(&val.target, message);
            Some(advised(mistake, &near, "add the key to the default"))
        };
        Some(self.plain.iter().zip(&paths).filter_map(misspelt).collect())
    }
}

/// The position of the first key of a path that a value lacks, and the key there that is spelt nearly as it is.
fn near_key(whole: &Value<'_>, path: &[String]) -> Option<(usize, String)> {
    let mut container = whole.clone();
    for (depth, key) in path.iter().enumerate() {
        let Value::Object(object) = container else {
            return None;
        };
        let Some(inner) = object.get(key) else {
            let near = nearest(key, object.iter().map(|(own, _)| own))?;
            return Some((depth, near.into()));
        };
        container = inner;
    }
    None
}

fn advised(mistake: Diagnostic, near: &str, otherwise: &str) -> Diagnostic {
    let question = Diagnostic::did_you_mean(near);
    mistake
        .with_code("misspelt-override")
        .help(format!("{question} If not, {otherwise}"))
}
