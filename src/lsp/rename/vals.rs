//! The places where only running the rules would tell whether a name is the `$val`.
//!
//! A rule's own assignment or capture replaces a `$val` from then on, an argument hides it in an expectation, and
//! executors write variables by name. A story's own `$val` is weaker still: any argument of its name hides it.

use std::rc::Rc;

use foldhash::HashSet;

use super::{at, is_defined};
use crate::lsp::names::{ExecutorCall, Kind, Names, Occurrence, STORY_SCOPE, Symbol};
use crate::lsp::snapshot::Unit;
use crate::lsp::workspace::names_of;
use crate::spec::queries::EVENT;
use crate::spec::{Assigns, PAYLOAD};
use crate::syntax::{ArgumentPattern, Directive, ParsedParameter, ParsedSubject, Span};

/// The variables that the language itself gives a value.
const BUILT_IN: [&str; 7] = [
    PAYLOAD,
    STORY_SCOPE,
    "diesel",
    "dieselQuery",
    "exception",
    "row",
    "snakk",
];

/// What an expectation can read of an error or a finding.
const FIELDS: [&str; 4] = ["message", "code", "path", "level"];

pub fn refuse_hidden_uses(units: &[Rc<Unit>], val: &Symbol) -> Result<(), String> {
    let name = &*val.name;
    if BUILT_IN.contains(&name) {
        return Err(format!("`{name}` is built in"));
    }
    for names in names_of(units) {
        refuse_writes(names, name)?;
        refuse_replacements(names, val)?;
    }
    for unit in units {
        let specs = unit.project.names();
        let is_of_specs = is_defined(specs, val);
        if !is_of_specs && let Some(read) = specs.iter().find_map(|own| own.of_symbol(val).next()) {
            return Err(at(
                &read.span,
                &format!("specs that have no `$val {name}` read that name"),
            ));
        }
        refuse_declared_inputs(unit, val)?;
        let Some(story) = unit.story_names() else {
            continue;
        };
        if !is_of_specs
            && !is_defined([story], val)
            && let Some(read) = story.of_symbol(val).next()
        {
            return Err(at(
                &read.span,
                &format!("a story that has no `$val {name}` reads that name"),
            ));
        }
        refuse_arguments(unit, story, val, is_of_specs)?;
    }
    Ok(())
}

/// What may write a variable of this name without spelling it as one.
fn refuse_writes(names: &Names, name: &str) -> Result<(), String> {
    if let Some(call) = names
        .executor_calls
        .iter()
        .find(|call| may_assign(call, name))
    {
        return Err(at(
            &call.name.span,
            &format!("`{}` may set `{name}`", call.name.text),
        ));
    }
    if let Some(scope) = names
        .of_symbol(&Symbol::new(Kind::Variable, STORY_SCOPE))
        .next()
    {
        return Err(at(&scope.span, "a variable's name is calculated"));
    }
    let is_capture = |text: &str| {
        let mut segments = text.split('/').skip(1);
        text.contains(&format!("?<{name}>"))
            || text.contains(&format!("?P<{name}>"))
            || segments.any(|own| own.strip_prefix([':', '*']) == Some(name))
    };
    match names.texts.iter().find(|own| is_capture(&own.text)) {
        Some(pattern) => Err(at(&pattern.span, &format!("a pattern captures `{name}`"))),
        None => Ok(()),
    }
}

fn may_assign(call: &ExecutorCall, name: &str) -> bool {
    let starts_path = |path: &str| path.split('.').next() == Some(name);
    let mut arguments = call.arguments.iter().flatten();
    match call.effects.assigns {
        Assigns::Nothing => call.name.text == "ctx.setAll",
        Assigns::Arguments if !call.effects.assigns_in_story => call.arguments.is_none(),
        Assigns::Arguments => {
            call.arguments.is_none() || arguments.any(|(path, _)| starts_path(path))
        }
        Assigns::NamedBy(naming) => {
            call.calculates(naming)
                || arguments
                    .any(|(own, path)| own == naming && path.as_deref().is_some_and(starts_path))
        }
    }
}

/// The directives in which the name is sometimes the `$val` and sometimes not.
fn refuse_replacements(names: &Names, val: &Symbol) -> Result<(), String> {
    let name = &*val.name;
    let reading: HashSet<_> = names.of_symbol(val).map(|own| own.item).collect();
    for own in names
        .occurrences
        .iter()
        .filter(|own| own.symbol.name == name && own.is_definition())
    {
        let is_unsure = match (own.symbol.kind, names.directive(own)) {
            (Kind::Parameter, Directive::ForAll(_)) => true,
            (Kind::Parameter, Directive::Policy(_)) => false,
            (Kind::Parameter | Kind::Assigned, _) => reading.contains(&own.item),
            _ => false,
        };
        if is_unsure {
            return Err(at(&own.span, &format!("`{name}` is given another value")));
        }
    }
    // What such a parameter reads in its absence depends on whether a `$val` has its name.
    let may_be_absent = |own: &&ParsedParameter| own.is_optional && own.default.is_none();
    for item in &names.document.items {
        let unsure: Vec<_> = match &item.directive {
            Directive::Rule(rule) => rule
                .matcher
                .patterns
                .iter()
                .filter_map(carried)
                .filter(may_be_absent)
                .collect(),
            Directive::Contract(contract) => {
                let inputs = contract.inputs.iter().flatten();
                inputs
                    .filter(may_be_absent)
                    .chain(&contract.outputs)
                    .collect()
            }
            _ => continue,
        };
        if let Some(own) = unsure.iter().find(|own| own.name.text == name) {
            return Err(at(
                &own.span,
                &format!("`{name}` may be given another value"),
            ));
        }
    }
    Ok(())
}

fn carried(pattern: &ArgumentPattern) -> Option<&ParsedParameter> {
    match pattern {
        ArgumentPattern::Carries(parameter) => Some(parameter),
        ArgumentPattern::Condition(_) => None,
    }
}

/// The input of a `$msg` replaces a `$val` in all the rules that fire for the message, which may have other names.
fn refuse_declared_inputs(unit: &Unit, val: &Symbol) -> Result<(), String> {
    let spec = unit.project.engine.spec();
    let declares =
        |inputs: &[crate::spec::Parameter]| inputs.iter().any(|own| own.name == val.name);
    let routes = spec
        .routes()
        .iter()
        .filter(|(_, route)| route.inputs().is_some_and(declares));
    for (message, _) in routes {
        for names in unit.names() {
            let may_fire = |read: &&Occurrence| match names.directive(read) {
                Directive::Rule(rule) => {
                    let written = &rule.matcher.name;
                    message == EVENT
                        || written.text == EVENT
                        || written.span.text().contains(['*', '/'])
                }
                _ => false,
            };
            if let Some(read) = names.of_symbol(val).find(may_fire) {
                return Err(at(
                    &read.span,
                    &format!("`{}` may be the input of `{message}`", val.name),
                ));
            }
        }
    }
    Ok(())
}

/// The reads in a story that an argument or an assignment of the same name may hide.
fn refuse_arguments(
    unit: &Unit,
    story: &Names,
    val: &Symbol,
    is_of_specs: bool,
) -> Result<(), String> {
    let name = &*val.name;
    let can_be_hidden = |read: &&Occurrence| match story.directive(read) {
        Directive::Expect(expected) => {
            !is_of_specs || !matches!(expected.subject, ParsedSubject::Values(_))
        }
        Directive::Rule(_) | Directive::Def(_) | Directive::Table(_) | Directive::ForAll(_) => {
            !is_of_specs
        }
        _ => false,
    };
    let Some(read) = story.of_symbol(val).find(can_be_hidden) else {
        return Ok(());
    };
    let assigned = Symbol::new(Kind::Assigned, name);
    let hiding = |names: &'_ Names| -> Option<Span> {
        let argument = names.arguments.iter().find(|own| own.name == name);
        let assignment = if is_of_specs {
            None
        } else {
            names.of_symbol(&assigned).next()
        };
        argument
            .map(|own| &own.span)
            .or(assignment.map(|own| &own.span))
            .cloned()
    };
    match unit.names().find_map(hiding) {
        Some(other) => Err(at(
            &read.span,
            &format!("`{name}` may be the one that is given at {other}"),
        )),
        None if FIELDS.contains(&name) => Err(at(
            &read.span,
            &format!("`{name}` may be that of an error or finding"),
        )),
        None => Ok(()),
    }
}
