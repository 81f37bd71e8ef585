//! Rules, steps and contracts in compiled form.

use std::sync::OnceLock;

use regex::Regex;

use crate::expr::{Code, Compiler, Definitions, GapKind, Node, Program, method_advice, whole_regex};
use crate::syntax::{self, Delivery, Diagnostic, Diagnostics, Expr, Form, Op, Span, Type, Word, nearest, preorder};

pub(crate) struct Rule {
    pub name: Name,
    pub is_mock: bool,
    pub is_exclusive: bool,
    pub phase: Phase,
    /// The patterns, then the guard.
    pub patterns: Vec<Pattern>,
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
pub(crate) enum Name {
    Exact(String),
    /// As it is written, and what it covers.
    Pattern(String, Regex),
}

pub(crate) enum Pattern {
    Carries(Parameter),
    Condition(Node),
}

pub(crate) struct Parameter {
    pub name: String,
    pub of_type: Option<Type>,
    pub is_optional: bool,
    /// A `$val` has its name, which an argument replaces only where a parameter asks for it.
    pub hides_val: bool,
    pub default: Option<Node>,
    /// Its name as a path, for a gap to blame. It is never evaluated.
    pub path: Node,
    /// The gap for a value of another type.
    pub wrong_type: Option<GapKind>,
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
    /// With no list, the step forwards. An argument with no name is spread.
    pub arguments: Option<Vec<(Option<String>, Node)>>,
    pub span: Span,
}

/// The path under which rules set the status and headers of an HTTP reply.
pub(crate) const RESPONSE: [&str; 3] = ["diesel", "http", "response"];

pub(crate) struct Assignment {
    pub name: String,
    pub keys: Vec<Node>,
    pub value: Node,
    /// Written `dieselScope.name`, or a setting of the reply, which any rule of a flow may make.
    pub is_to_story: bool,
    pub target: Span,
}

impl Rule {
    /// The expressions of its patterns and steps.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let of_steps = Step::all(&self.steps).flat_map(|step| step.guard.iter().chain(step.values()));
        self.patterns.iter().filter_map(Pattern::condition).chain(of_steps)
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.patterns.iter().filter_map(|pattern| if let Pattern::Carries(own) = pattern { Some(own) } else { None })
    }
}

impl Name {
    pub fn written(&self) -> &str {
        let (Name::Exact(written) | Name::Pattern(written, _)) = self;
        written
    }

    pub fn covers(&self, message: &str) -> bool {
        match self {
            Name::Exact(name) => name == message,
            Name::Pattern(_, regex) => regex.is_match(message),
        }
    }
}

impl Pattern {
    fn may_bind(&self) -> bool {
        match self {
            Pattern::Carries(own) => own.default.is_some() || own.of_type.is_some() || own.hides_val,
            Pattern::Condition(node) => {
                node.descendants().any(|node| matches!(&node.code, Code::Test(check) if check.captures))
            }
        }
    }

    #[inline]
    pub fn condition(&self) -> Option<&Node> {
        if let Pattern::Condition(node) = self { Some(node) } else { None }
    }

    pub fn span(&self) -> &Span {
        match self {
            Pattern::Carries(parameter) => &parameter.span,
            Pattern::Condition(node) => &node.span,
        }
    }
}

impl Step {
    /// These steps and all below them, parents first.
    pub fn all(steps: &[Step]) -> impl Iterator<Item = &Step> {
        preorder(steps, |step| &step.nested)
    }

    pub fn sending(&self) -> Option<&Sending> {
        if let Some(Action::Send(sending, _)) = &self.action { Some(sending) } else { None }
    }

    /// Whether it leaves its rule.
    pub fn returns(&self) -> bool {
        self.sending().is_some_and(|sending| sending.form == Form::Return)
    }

    /// The messages that it sends, as a step or within its expressions.
    pub fn names_sent(&self) -> impl Iterator<Item = &str> {
        let nodes = self.values().into_iter().flat_map(Node::descendants);
        let called =
            nodes.filter_map(|node| if let Code::Send(name, _) = &node.code { Some(name.as_str()) } else { None });
        called.chain(self.sending().map(|sending| sending.name.as_str()))
    }

    /// The variables that it writes to the story.
    pub fn names_set_in_story(&self) -> Vec<&str> {
        match &self.action {
            Some(Action::Assign(all)) => {
                all.iter().filter(|one| one.is_to_story).map(|one| one.name.as_str()).collect()
            }
            Some(Action::Send(sending, _)) if sending.name.starts_with("ctx.set") => sending.assigned_names().collect(),
            _ => Vec::new(),
        }
    }

    /// The expressions of its action.
    pub fn values(&self) -> Vec<&Node> {
        match &self.action {
            Some(Action::Send(sending, _)) => sending.arguments.iter().flatten().map(|(_, value)| value).collect(),
            Some(Action::Assign(all)) => all.iter().flat_map(|one| one.keys.iter().chain([&one.value])).collect(),
            Some(Action::Catch) | None => Vec::new(),
        }
    }
}

impl Sending {
    /// The text of an argument that is spelt out.
    pub fn text_of(&self, name: &str) -> Option<&str> {
        let (_, value) = self.arguments.iter().flatten().find(|(given, _)| given.as_deref() == Some(name))?;
        value.constant()?.as_str()
    }

    /// The variables that a built-in executor assigns, as far as the step spells them out.
    pub fn assigned_names(&self) -> impl Iterator<Item = &str> {
        let paths: Vec<&str> = match self.name.as_str() {
            "ctx.set" | "diesel.rule.return" | "diesel.flow.return" => {
                self.arguments.iter().flatten().filter_map(|(name, _)| name.as_deref()).collect()
            }
            "ctx.setVal" => self.text_of("name").into_iter().collect(),
            "snakk.json" | "snakk.text" => self.text_of("result").into_iter().collect(),
            _ => Vec::new(),
        };
        paths.into_iter().filter_map(|path| path.split('.').next())
    }
}

/// The tags that order rules, then those of Diesel's that change nothing here.
const TAGS: [&str; 8] = ["before", "exclusive", "after", "fallback", "trace", "debug", "public", "protected"];

/// The executors that send a message named by their `msg` argument.
const DISPATCHERS: [&str; 3] = ["diesel.msg", "ctx.foreach", "ctx.map"];

/// Compiles directives into one program.
pub(crate) struct Lowering<'d> {
    pub compiler: Compiler<'d>,
    definitions: &'d Definitions,
    mistakes: Diagnostics,
    sent: Vec<Word>,
    pub sends_any_name: bool,
    pub detaches: bool,
}

impl<'d> Lowering<'d> {
    pub fn new(definitions: &'d Definitions) -> Self {
        let mut compiler = Compiler::new(definitions);
        compiler.vals_are_variables = true;
        Lowering {
            compiler,
            definitions,
            mistakes: Diagnostics::default(),
            sent: Vec::new(),
            sends_any_name: false,
            detaches: false,
        }
    }

    pub fn refuse(&mut self, mistake: Diagnostic) {
        self.mistakes.push(mistake);
    }

    /// Every message that the steps so far name.
    pub fn sent(&self) -> Vec<Word> {
        self.sent.iter().chain(&self.compiler.sends).cloned().collect()
    }

    /// A call in an expression must be of a message that `is_handled`.
    pub fn finish(mut self, is_handled: impl Fn(&str) -> bool) -> Result<Program, Diagnostics> {
        for name in self.compiler.sends.iter().filter(|name| !is_handled(&name.text)) {
            let unknown =
                || Diagnostic::new(&name.span, format!("`{}` is no function, and no spec handles it", name.text));
            self.mistakes.push(method_advice(name).unwrap_or_else(unknown));
        }
        let program = self.compiler.finish().map_err(|more| self.mistakes.extend(more));
        self.mistakes.into_result().map(|()| program.unwrap_or_default())
    }

    pub fn rule(&mut self, rule: &syntax::Rule) -> Rule {
        for tag in rule.tags.iter().filter(|tag| !TAGS.contains(&tag.text.as_str())) {
            let unknown = Diagnostic::new(&tag.span, format!("there is no tag `{}`", tag.text));
            self.refuse(
                unknown.help(format!("the tags are {}", TAGS[..4].join(", "))).suggest(nearest(&tag.text, TAGS)),
            );
        }
        let has = |tag: &str| rule.tags.iter().any(|own| own.text == tag);
        let phases = [
            ("fallback", Phase::Fallback),
            ("before", Phase::Before),
            ("after", Phase::After),
            ("exclusive", Phase::Exclusive),
        ];
        let name = self.name(&rule.matcher.name);
        self.compiler.keeps_captures = true;
        let mut patterns = self.patterns(&rule.matcher.patterns);
        patterns.extend(rule.guard.iter().map(|guard| Pattern::Condition(self.compiler.condition(guard))));
        self.compiler.keeps_captures = false;
        let conditions = patterns.iter().filter_map(Pattern::condition);
        let is_indirect = |node: &Node| match node.code {
            Code::Slot(_) => self.definitions.constants.contains_key(super::root_name(node)),
            Code::Key(_) | Code::Index | Code::Defined(_) => true,
            _ => false,
        };
        let has_indirect_paths = conditions.flat_map(Node::descendants).any(is_indirect);
        Rule {
            name,
            is_mock: rule.is_mock,
            is_exclusive: has("exclusive"),
            phase: phases.into_iter().find(|(tag, _)| has(tag)).map_or(Phase::Plain, |(_, phase)| phase),
            binds: patterns.iter().any(Pattern::may_bind),
            has_indirect_paths,
            may_withhold_answer: OnceLock::new(),
            patterns,
            steps: self.steps(&rule.steps),
            header: rule.header.clone(),
        }
    }

    pub fn name(&mut self, name: &Word) -> Name {
        let pattern = match name.span.text().strip_prefix('/') {
            Some(regex) => regex[..regex.len() - 1].to_owned(),
            None if name.text.contains('*') => name.text.split('*').map(regex::escape).collect::<Vec<_>>().join(".+"),
            None => return Name::Exact(name.text.clone()),
        };
        whole_regex(&pattern).map(|regex| Name::Pattern(name.text.clone(), regex)).unwrap_or_else(|reason| {
            self.refuse(Diagnostic::new(&name.span, "this is not a valid pattern").help(reason));
            Name::Exact(name.text.clone())
        })
    }

    pub fn patterns(&mut self, patterns: &[syntax::Pattern]) -> Vec<Pattern> {
        let pattern = |pattern: &syntax::Pattern| match pattern {
            syntax::Pattern::Carries(parameter) => Pattern::Carries(self.parameter(parameter)),
            syntax::Pattern::Condition(condition) => Pattern::Condition(self.compiler.condition(condition)),
        };
        patterns.iter().map(pattern).collect()
    }

    fn parameter(&mut self, parameter: &syntax::Parameter) -> Parameter {
        Parameter {
            name: parameter.name.text.clone(),
            of_type: parameter.of_type,
            is_optional: parameter.is_optional,
            hides_val: self.definitions.constants.contains_key(&parameter.name.text),
            default: parameter.default.as_ref().map(|default| self.compiler.value(default)),
            path: Node { code: Code::Local(0), operands: Vec::new(), span: parameter.name.span.clone() },
            wrong_type: parameter.of_type.and_then(super::type_gaps::wrong_type),
            span: parameter.span.clone(),
        }
    }

    pub fn contract(&mut self, contract: &syntax::Contract) -> Contract {
        let mut all = |parameters: &Vec<_>| parameters.iter().map(|parameter| self.parameter(parameter)).collect();
        Contract { inputs: contract.inputs.as_ref().map(&mut all), outputs: all(&contract.outputs) }
    }

    fn steps(&mut self, steps: &[syntax::Step]) -> Vec<Step> {
        steps.iter().map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &syntax::Step) -> Step {
        self.compiler.keeps_captures = true;
        let guard = step.guard.as_ref().map(|guard| self.compiler.condition(guard));
        (self.compiler.keeps_captures, self.compiler.allows_sends) = (false, true);
        let action = step.action.as_ref().map(|action| match action {
            syntax::Action::Send(call, _) if Form::of(&call.name) == Form::Catch => Action::Catch,
            syntax::Action::Send(call, delivery) => {
                self.detaches |= *delivery == Delivery::Detached;
                self.sent.push(call.name.clone());
                Action::Send(self.sending(call), *delivery)
            }
            syntax::Action::Assign(assignments, _) => {
                Action::Assign(assignments.iter().map(|one| self.assignment(one)).collect())
            }
        });
        self.compiler.allows_sends = false;
        Step { is_else: step.is_else, guard, action, nested: self.steps(&step.nested), span: step.span.clone() }
    }

    pub fn sending(&mut self, call: &syntax::Call) -> Sending {
        if DISPATCHERS.contains(&call.name.text.as_str()) {
            match call.arguments.iter().flatten().find(|argument| argument.name.as_deref() == Some("msg")) {
                Some(syntax::Argument { value: Expr { op: Op::Literal(name), span, .. }, .. }) => {
                    self.sent.push(Word { text: name.to_text().into(), span: span.clone() });
                }
                _ => self.sends_any_name = true,
            }
        }
        let argument = |argument: &syntax::Argument| (argument.name.clone(), self.compiler.value(&argument.value));
        let arguments = call.arguments.as_ref().map(|arguments| arguments.iter().map(argument).collect());
        Sending { name: call.name.text.clone(), form: Form::of(&call.name), arguments, span: call.span.clone() }
    }

    pub fn assignment(&mut self, assignment: &syntax::Assignment) -> Assignment {
        let (name, keys, is_to_story) = match &assignment.keys[..] {
            [Expr { op: Op::Literal(name), .. }, keys @ ..] if assignment.name.text == "dieselScope" => {
                (name.to_text().into(), keys, true)
            }
            keys => (assignment.name.text.clone(), keys, assignment.name.text == RESPONSE[0]),
        };
        let keys = keys.iter().map(|key| self.compiler.value(key)).collect();
        Assignment {
            name,
            keys,
            value: self.compiler.value(&assignment.value),
            is_to_story,
            target: assignment.target.clone(),
        }
    }
}
