//! Rules, steps and contracts in compiled form.

use std::sync::OnceLock;

use regex::Regex;

use super::{Assigns, Effects};
use crate::expr::{Code, Node};
use crate::syntax::{Delivery, FlowOrder, Form, Span, Type, preorder};

pub(crate) struct SpecRule {
    pub name: MessageName,
    pub is_mock: bool,
    pub is_exclusive: bool,
    pub phase: Phase,
    /// The patterns, then the guard.
    pub patterns: Vec<RulePattern>,
    /// Its patterns may give it variables of its own: defaults, typed cells or captures.
    pub binds: bool,
    /// A pattern reads a path that a message's own keys do not decide: within a `$val`, an element or a function.
    pub has_indirect_paths: bool,
    /// Whether a guard may keep it from answering, worked out at the first need.
    pub may_withhold_answer: OnceLock<bool>,
    pub steps: Vec<Step>,
    pub header: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Before,
    Exclusive,
    Plain,
    After,
    Fallback,
}

#[derive(Clone)]
pub(crate) enum MessageName {
    Exact(String),
    /// As it is written, and what it covers.
    Pattern(String, Regex),
}

pub(crate) enum RulePattern {
    Carries(Box<Parameter>),
    Condition(Node),
}

pub(crate) struct Parameter {
    pub name: String,
    pub of_type: Option<Type>,
    pub is_optional: bool,
    /// A `$val` has its name, which an argument replaces only where a parameter asks for it.
    pub hides_val: bool,
    pub default: Option<Node>,
    /// What a `$msg` asks of it, unless it is optional and absent.
    pub conditions: Vec<Node>,
    /// Its name as a path, for a gap to blame. It is never evaluated.
    pub path: Node,

    pub span: Span,
}

pub(crate) struct Contract {
    pub inputs: Option<Vec<Parameter>>,
    pub outputs: Vec<Parameter>,
}

pub(crate) struct Step {
    pub is_else: bool,
    pub guard: Option<Node>,
    pub action: Option<Action>,
    pub nested: Vec<Step>,
    pub span: Span,
}

pub(crate) enum Action {
    Send(Sending, Delivery),
    Assign(Vec<Assignment>),
    Catch,
}

pub(crate) struct Sending {
    pub name: String,
    pub form: Form,
    /// What the executor of this name may do, if there is one.
    pub effects: Effects,
    /// With no list, the step forwards. An argument with no name is spread.
    pub arguments: Option<Vec<(Option<String>, Node)>>,
    pub span: Span,
}

pub(crate) struct Assignment {
    pub name: String,
    pub keys: Vec<Node>,
    pub value: Node,
    /// Written `dieselScope.name`, or a setting of the reply, which any rule of a flow may make.
    pub is_to_story: bool,
    pub target: Span,
}

impl SpecRule {
    /// The expressions of its patterns and steps.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let of_steps =
            Step::all(&self.steps).flat_map(|step| step.guard.iter().chain(step.values()));
        self.patterns
            .iter()
            .filter_map(RulePattern::condition)
            .chain(of_steps)
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.patterns.iter().filter_map(|pattern| {
            if let RulePattern::Carries(own) = pattern {
                Some(&**own)
            } else {
                None
            }
        })
    }
}

impl MessageName {
    pub fn written(&self) -> &str {
        let (MessageName::Exact(written) | MessageName::Pattern(written, _)) = self;
        written
    }

    pub fn covers(&self, message: &str) -> bool {
        match self {
            MessageName::Exact(name) => name == message,
            MessageName::Pattern(_, regex) => regex.is_match(message),
        }
    }
}

impl RulePattern {
    #[inline]
    pub fn condition(&self) -> Option<&Node> {
        if let RulePattern::Condition(node) = self {
            Some(node)
        } else {
            None
        }
    }

    pub fn span(&self) -> &Span {
        match self {
            RulePattern::Carries(parameter) => &parameter.span,
            RulePattern::Condition(node) => &node.span,
        }
    }
}

impl Step {
    /// These steps and all below them, parents first.
    pub fn all(steps: &[Step]) -> impl Iterator<Item = &Step> {
        preorder(steps, |step| &step.nested)
    }

    pub fn sending(&self) -> Option<&Sending> {
        if let Some(Action::Send(sending, _)) = &self.action {
            Some(sending)
        } else {
            None
        }
    }

    pub fn is_catch(&self) -> bool {
        matches!(self.action, Some(Action::Catch))
    }

    /// Whether it leaves its rule.
    pub fn returns(&self) -> bool {
        self.sending()
            .is_some_and(|sending| sending.form == Form::Return)
    }

    /// The messages that it sends, as a step or within its expressions.
    pub fn names_sent(&self) -> impl Iterator<Item = &str> {
        let nodes = self.values().into_iter().flat_map(Node::descendants);
        let called = nodes.filter_map(|node| {
            if let Code::Send(name, _) = &node.code {
                Some(name.as_str())
            } else {
                None
            }
        });
        called.chain(self.sending().map(|sending| sending.name.as_str()))
    }

    /// The variables that it writes to the story.
    pub fn names_set_in_story(&self) -> Vec<&str> {
        match &self.action {
            Some(Action::Assign(all)) => all
                .iter()
                .filter(|one| one.is_to_story)
                .map(|one| one.name.as_str())
                .collect(),
            Some(Action::Send(sending, _)) if sending.effects.assigns_in_story => {
                sending.assigned_names().collect()
            }
            _ => Vec::new(),
        }
    }

    /// The expressions of its action.
    pub fn values(&self) -> Vec<&Node> {
        match &self.action {
            Some(Action::Send(sending, _)) => sending
                .arguments
                .iter()
                .flatten()
                .map(|(_, value)| value)
                .collect(),
            Some(Action::Assign(all)) => all
                .iter()
                .flat_map(|one| one.keys.iter().chain([&one.value]))
                .collect(),
            Some(Action::Catch) | None => Vec::new(),
        }
    }
}

impl Sending {
    /// The text of an argument that is spelt out.
    pub fn text_of(&self, name: &str) -> Option<&str> {
        let (_, value) = self
            .arguments
            .iter()
            .flatten()
            .find(|(given, _)| given.as_deref() == Some(name))?;
        value.constant()?.as_str()
    }

    /// The variables that a built-in executor assigns, as far as the step spells them out.
    pub fn assigned_names(&self) -> impl Iterator<Item = &str> {
        let paths: Vec<&str> = match self.effects.assigns {
            Assigns::Arguments => self
                .arguments
                .iter()
                .flatten()
                .filter_map(|(name, _)| name.as_deref())
                .collect(),
            Assigns::NamedBy(argument) => self.text_of(argument).into_iter().collect(),
            Assigns::Nothing => Vec::new(),
        };
        paths.into_iter().filter_map(|path| path.split('.').next())
    }
}

impl FlowOrder {
    pub(crate) fn words(&self) -> Vec<&crate::syntax::Word> {
        match self {
            FlowOrder::Message(name) => vec![name],
            FlowOrder::InTurn(parts) | FlowOrder::AtOnce(parts) => {
                parts.iter().flat_map(FlowOrder::words).collect()
            }
        }
    }

    pub(crate) fn names(&self, message: &str) -> bool {
        self.words().iter().any(|name| name.text == message)
    }
}
