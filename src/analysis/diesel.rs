//! Finds what means something to Diesel, loads here, and does nothing.

use crate::expr::{Node, Slot, SlotKind};
use crate::spec::{Action, HOOKS, MessageName, Spec, SpecRule, Step};
use crate::syntax::{Diagnostic, Directive};

const IDLE_TAGS: [&str; 4] = ["trace", "debug", "public", "protected"];
const HTTP_ARGUMENTS: [&str; 6] = ["url", "verb", "body", "headers", "timeout", "result"];
const MESSAGE_FIELDS: [&str; 4] = ["ea", "entity", "action", "attrs"];

/// Variables that Diesel's server provides, besides those below `diesel`.
const VARIABLES: [&str; 10] = [
    "dieselRoot",
    "dieselRealm",
    "dieselHeaders",
    "dieselBody",
    "dieselEnv",
    "dieselHost",
    "dieselFlowId",
    "dieselUserId",
    "dieselNodeId",
    "dieselConfigTag",
];

pub(super) fn findings(spec: &Spec) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for item in spec.documents().iter().flat_map(|document| &document.items) {
        let Directive::Rule(rule) = &item.directive else {
            continue;
        };
        for tag in rule
            .tags
            .iter()
            .filter(|tag| IDLE_TAGS.contains(&tag.text.as_str()))
        {
            let finding = Diagnostic::new(
                &tag.span,
                format!("Diesel's tag `{}` does nothing here", tag.text),
            );
            found.push(finding.help(
                "remove it; off loopback, a request reaches only the messages that have a `$msg`",
            ));
        }
    }
    found.extend(
        spec.rules()
            .iter()
            .filter_map(|rule| never_sent(spec, rule)),
    );
    found.extend(
        spec.rules()
            .iter()
            .flat_map(|rule| Step::all(&rule.steps))
            .flat_map(in_step),
    );
    let expressions = spec
        .rules()
        .iter()
        .flat_map(SpecRule::nodes)
        .chain(spec.program().bodies());
    for node in expressions.flat_map(Node::descendants) {
        if node
            .slot()
            .is_some_and(|slot| is_never_set(spec, &spec.program().slots[slot]))
        {
            let finding = Diagnostic::new(
                &node.span,
                format!("Diesel's `{}` has no value here", node.span.brief()),
            );
            found.push(finding.help("pass it as an argument, or make it a `$val`"));
        }
    }
    found
}

/// A rule for one of the messages that Diesel's server sends by itself.
fn never_sent(spec: &Spec, rule: &SpecRule) -> Option<Diagnostic> {
    let MessageName::Exact(name) = &rule.name else {
        return None;
    };
    if !name.starts_with("diesel.") {
        return None;
    }
    let is_sent =
        HOOKS.contains(&name.as_str()) || name == "diesel.rest" || spec.sent_names().contains(name);
    let is_executor = spec
        .route(name)
        .is_some_and(|route| route.executor.is_some());
    if is_sent || is_executor {
        return None;
    }
    let finding = Diagnostic::new(
        &rule.header,
        format!("nothing sends Diesel's `{name}` here, so this never fires"),
    );
    Some(finding.help("for settings, write `$val`s or a rule for `diesel.before`"))
}

fn in_step(step: &Step) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    match &step.action {
        Some(Action::Send(sending, _)) if sending.effects.calls_http => {
            for (name, value) in sending.arguments.iter().flatten() {
                let Some(name) = name
                    .as_deref()
                    .filter(|name| !HTTP_ARGUMENTS.contains(name))
                else {
                    continue;
                };
                let finding = Diagnostic::new(
                    &value.span,
                    format!("{} does nothing with `{name}`", sending.name),
                );
                found.push(finding.help(format!("it takes {}", HTTP_ARGUMENTS.join(", "))));
            }
        }
        Some(Action::Assign(assignments)) => {
            for assignment in assignments {
                let target = assignment.target.text();
                let is_setting =
                    target.starts_with("diesel.") && !target.starts_with("diesel.http.response");
                if is_setting || VARIABLES.contains(&assignment.name.as_str()) {
                    let message = format!(
                        "Diesel's `{}` is an ordinary variable here",
                        assignment.target.brief()
                    );
                    let help = "to keep a value for the rest of the send, write `dieselScope.name`";
                    found.push(Diagnostic::new(&assignment.target, message).help(help));
                }
            }
        }
        _ => {}
    }
    found
}

fn is_never_set(spec: &Spec, slot: &Slot) -> bool {
    match slot.keys() {
        [name, ..]
            if slot.kind() == SlotKind::This || spec.definitions().constants.contains_key(name) =>
        {
            false
        }
        [diesel, msg, field, ..] if diesel == "diesel" && msg == "msg" => {
            !MESSAGE_FIELDS.contains(&field.as_str())
        }
        [diesel, http, response, ..] if diesel == "diesel" && http == "http" => {
            response != "response"
        }
        [diesel, key, ..] if diesel == "diesel" => key != "msg" && key != "http",
        [name, ..] => VARIABLES.contains(&name.as_str()),
        [] => false,
    }
}
