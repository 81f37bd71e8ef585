//! The names that mean something to the language itself.

use crate::expr::Node;

/// The variable that holds a message's answer.
pub(crate) const PAYLOAD: &str = "payload";

/// The path under which rules set the status and headers of an HTTP reply.
pub(crate) const RESPONSE: [&str; 3] = ["diesel", "http", "response"];

/// The messages that are sent around each send from outside.
pub(crate) const BEFORE: &str = "diesel.before";
pub(crate) const AFTER: &str = "diesel.after";
pub(crate) const HOOKS: [&str; 2] = [BEFORE, AFTER];

/// The name that a path starts with, after any `this`.
pub(crate) fn root_name(path: &Node) -> &str {
    let text = path.span.text();
    let text = text.strip_prefix("this.").unwrap_or(text);
    match text.strip_prefix('`') {
        Some(quoted) => quoted.split('`').next().unwrap_or(quoted),
        None => text.split(['.', '[']).next().unwrap_or(text),
    }
}
