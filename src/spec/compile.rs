//! Takes each directive of the specs to its place in a [`Spec`].

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::overrides::misspelt_overrides;
use super::queries::Queries;
use super::{
    Executors, HOOKS, MessageName, Policies, Route, RuleCompiler, Spec, SpecRule, ValReading,
    WildcardFinder,
};
use crate::expr::{Definitions, Program};
use crate::record::scope::Scope;
use crate::syntax::{Diagnostic, Diagnostics, Directive, Document, Item, Word};

/// What the directives with steps and parameters compile to.
struct CompiledRules {
    rules: Vec<SpecRule>,
    routes: HashMap<String, Route>,
    program: Program,
    sent: Vec<Word>,
    sends_any_name: bool,
    detaches: bool,
}

impl Spec {
    /// Gives all that compiles, and the diagnostics of what does not. The specs add their definitions to `scope`.
    ///
    /// A spec that comes with diagnostics lacks some rules, so it is to be looked into and never run.
    pub(crate) fn compile(
        documents: Vec<Arc<Document>>,
        executors: Executors,
        scope: Scope,
    ) -> (Spec, Diagnostics) {
        let items = || documents.iter().flat_map(|document| &document.items);
        let mut diagnostics: Diagnostics = documents
            .iter()
            .flat_map(|document| document.mistakes.iter().cloned())
            .collect();
        let now = scope.now.unwrap_or_else(Timestamp::now);
        let mut definitions = scope.definitions;
        diagnostics.extend(definitions.import(items(), now).err().into_iter().flatten());
        if diagnostics.is_empty() {
            diagnostics = misspelt_overrides(items(), &definitions, now);
        }
        let (queries, of_queries) = Queries::compile(items(), &definitions);
        diagnostics.extend(of_queries);
        let policies = Policies::compile(items(), &definitions, now, ValReading::Variable)
            .map_err(|of_policies| diagnostics.extend(of_policies))
            .unwrap_or_default();

        let (mut compiled, of_rules) = compile_rules(items(), &definitions, &executors);
        let mut sent = std::mem::take(&mut compiled.sent);
        sent.extend(queries.sent().cloned());
        if !of_rules.is_empty() {
            let spans = of_rules.iter().filter_map(|mistake| mistake.span.as_ref());
            let starts: BTreeSet<_> = spans.map(|span| span.places().start).collect();
            let is_sound = |item: &Item| starts.range(item.span.places()).next().is_none();
            // The rules are still in the order of their items.
            let mut of_items = items().filter(|item| matches!(item.directive, Directive::Rule(_)));
            compiled
                .rules
                .retain(|_| of_items.next().is_some_and(is_sound));
            diagnostics.extend(of_rules);
        }
        let effects = || sent.iter().map(|name| executors.effects_of(&name.text));
        let may_wait = compiled.sends_any_name || effects().any(|effects| effects.waits);
        let mut spec = Spec {
            has_effects: may_wait || effects().any(|effects| effects.logs),
            may_wait,
            has_contracts: compiled
                .routes
                .values()
                .any(|route| route.contract.is_some()),
            observed: queries.observed().map(|name| name.text.clone()).collect(),
            program: compiled.program,
            rules: compiled.rules,
            routes: compiled.routes,
            sends_any_name: compiled.sends_any_name,
            detaches: compiled.detaches,
            sent,
            queries,
            policies,
            documents,
            definitions,
            executors,
            ..Spec::default()
        };
        spec.build_routes();
        spec.build_indexes();
        if diagnostics.is_empty() {
            diagnostics = spec.misspelt_arguments();
        }
        (spec, diagnostics)
    }

    fn build_routes(&mut self) {
        if !self.rules.is_sorted_by_key(|rule| rule.phase) {
            self.rules.sort_by_key(|rule| rule.phase);
        }
        for (position, (name, effects)) in self.executors.iter().enumerate() {
            let route = self.routes.entry(name.clone()).or_default();
            route.executor = Some(position);
            route.effects = Some(*effects);
            route.is_handled = true;
        }
        for (position, rule) in self.rules.iter().enumerate() {
            match &rule.name {
                MessageName::Exact(name) => {
                    let route = match self.routes.get_mut(name) {
                        Some(route) => route,
                        None => self.routes.entry(name.clone()).or_default(),
                    };
                    route.rules.push(position);
                    route.is_mocked |= rule.is_mock;
                    route.is_handled |= !rule.is_mock;
                }
                MessageName::Pattern(..) => self.wildcards.push(position),
            }
        }
        self.wildcard_finder = WildcardFinder::new(&self.rules);
        for (name, route) in &mut self.routes {
            let covering = self.wildcard_finder.covering(&self.rules, name);
            route.rules.extend(covering);
            route.rules.sort_unstable();
        }
        self.has_hooks = HOOKS.iter().any(|hook| self.routes.contains_key(*hook));
    }
}

/// It gives a rule for each one that is written, with a mistake or not.
fn compile_rules<'i>(
    items: impl Iterator<Item = &'i Item>,
    definitions: &Definitions,
    executors: &Executors,
) -> (CompiledRules, Diagnostics) {
    let mut compiler = RuleCompiler::new(definitions, executors);
    compiler.expressions.reach_all_functions();
    let mut rules = Vec::new();
    let mut routes = HashMap::<String, Route>::default();
    let repeated =
        |name: &Word| Diagnostic::new(&name.span, format!("`{}` has two of these", name.text));
    for Item { directive, span } in items {
        match directive {
            Directive::Rule(rule) => rules.push(compiler.rule(rule)),
            Directive::Contract(contract) => {
                let route = routes.entry(contract.name.text.clone()).or_default();
                if route
                    .contract
                    .replace(compiler.contract(contract))
                    .is_some()
                {
                    compiler.refuse(repeated(&contract.name));
                }
            }
            Directive::Flow { name, order } => {
                if routes
                    .entry(name.text.clone())
                    .or_default()
                    .order
                    .replace(order.clone())
                    .is_some()
                {
                    compiler.refuse(repeated(name));
                }
            }
            // These are compiled with the definitions, the queries and the policies.
            Directive::Val(_)
            | Directive::DefaultVal(_)
            | Directive::Def(_)
            | Directive::Table(_) => {}
            Directive::Pattern { .. } | Directive::Epl { .. } | Directive::Events(_) => {}
            Directive::Policy(_) | Directive::Waiver(_) => {}
            Directive::Heading(_) | Directive::Use(_) => {}
            _ => compiler.refuse(Diagnostic::new(
                span,
                "this belongs in a story, and the file is read as a spec",
            )),
        }
    }
    let exact = LazyCell::new(|| HashSet::from_iter(rules.iter().map(|rule| rule.name.written())));
    let wildcards = LazyCell::new(|| WildcardFinder::new(&rules));
    let is_handled = |name: &str| {
        exact.contains(name)
            || routes.contains_key(name)
            || executors.iter().any(|(own, _)| own == name)
            || !wildcards.covering(&rules, name).is_empty()
    };
    let sent = compiler.take_sent();
    let sends_any_name = compiler.sends_any_name;
    let detaches = compiler.detaches;
    let (program, diagnostics) = compiler.finish_partly(is_handled);
    let compiled = CompiledRules {
        rules,
        routes,
        program,
        sent,
        sends_any_name,
        detaches,
    };
    (compiled, diagnostics)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::{SymbolKind, Usage};
    use crate::syntax::{Role, Source};

    #[test]
    fn a_broken_spec_keeps_its_sound_rules_and_all_of_its_symbols() {
        let text = "$val top = 5\n$def big(n) = n > top\n$when a (lenn(x) > 1) => b\n$when b (big(n)) => c";
        let document = Arc::new(Document::parse(
            &Source::new("a.spec", text),
            Some(Role::Spec),
        ));
        let (spec, diagnostics) =
            Spec::compile(vec![document], Executors::default(), Scope::default());
        assert_eq!(diagnostics.len(), 1);
        assert_eq!(
            spec.rules()
                .iter()
                .map(|rule| rule.name.written())
                .collect::<Vec<_>>(),
            ["b"]
        );
        let lines = |kind, usage, name: &str| {
            spec.symbols()
                .all(kind, usage)
                .filter(|own| own.text == name)
                .map(|own| own.span.line())
                .collect::<Vec<_>>()
        };
        assert_eq!(lines(SymbolKind::Message, Usage::Definition, "a"), [3]);
        assert_eq!(lines(SymbolKind::Message, Usage::Send, "b"), [3]);
        assert_eq!(lines(SymbolKind::Function, Usage::Reference, "big"), [4]);
        assert_eq!(lines(SymbolKind::Val, Usage::Definition, "top"), [1]);
        assert_eq!(lines(SymbolKind::Val, Usage::Reference, "top"), [2]);
    }
}
