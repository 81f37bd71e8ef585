//! What each name in a spec or story stands for.
//!
//! The compiler's table of symbols takes every variable for a `$val`. An editor must know better, so `directives` and
//! `expressions` walk a document with the parameters that are in scope.

mod directives;
mod expressions;

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use crate::expr::Definitions;
use crate::spec::{Effects, MessageName, RuleCompiler, Spec};
use crate::syntax::{Directive, Document, ParsedParameter, Role, Span, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Message,
    /// `a.*` or `/regex/`.
    Wildcard,
    /// A `$def`, a table or a built-in function.
    Function,
    /// A name that no parameter in scope has. It is a `$val` if there is one.
    Variable,
    Policy,
    /// A parameter of a rule, a function, a table or a lambda, or the variable of a loop or a pattern's step.
    Parameter,
    /// The name that a step assigns in its own frame.
    Assigned,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub kind: Kind,
    pub name: String,
}

/// One place where a name stands.
#[derive(Clone, Debug)]
pub struct Occurrence {
    pub symbol: Symbol,
    pub span: Span,
    pub usage: Usage,
    /// The position of its directive among the document's items.
    pub item: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Definition,
    Reference,
    /// The `x` of `a.b (x)`, which names the argument too.
    ShorthandArgument,
    /// The `x` of `{x}`, which is the key too.
    ShorthandField,
}

/// An argument that a message is declared with, tested for or sent with.
#[derive(Clone, Debug)]
pub struct MessageArgument {
    pub message: String,
    pub name: String,
    pub span: Span,
}

/// A message that is sent to an executor.
pub struct ExecutorCall {
    pub name: Word,
    pub effects: Effects,
    /// Each one's name, and its value if that is written out. None where some are spread or forwarded.
    pub arguments: Option<Vec<(String, Option<String>)>>,
}

/// The names of one document, and of the files of its tables.
pub struct Names {
    pub document: Arc<Document>,
    pub occurrences: Vec<Occurrence>,
    pub arguments: Vec<MessageArgument>,
    /// The keys of objects that are written out.
    pub keys: Vec<String>,
    pub executor_calls: Vec<ExecutorCall>,
    /// The literals and cells that are text, and that are no key of an object.
    pub texts: Vec<Word>,
}

/// What one directive of the specs puts in scope for others.
#[derive(Default)]
pub struct Declarations {
    /// For each message, the inputs of its `$msg`.
    inputs: HashMap<String, Vec<ParsedParameter>>,
    /// For each policy, the variables of its loops.
    policies: HashMap<String, Vec<String>>,
}

/// The name that is recorded where a rule reads the name of its message.
pub const OWN_MESSAGE: &str = "diesel.msg";

/// The name that is recorded where the story's variables are read or written by a calculated name.
pub const STORY_SCOPE: &str = "dieselScope";

struct Walk<'w> {
    spec: &'w Spec,
    definitions: &'w Definitions,
    declarations: &'w Declarations,
    names: Names,
    item: usize,
    /// The parameters that are in scope.
    parameters: Vec<String>,
    is_below_given: bool,
}

impl Declarations {
    pub fn of(spec: &Spec) -> Self {
        let mut declarations = Declarations::default();
        for item in spec.documents().iter().flat_map(|own| &own.items) {
            match &item.directive {
                Directive::Contract(contract) => {
                    let inputs = contract.inputs.clone().unwrap_or_default();
                    declarations
                        .inputs
                        .insert(contract.name.text.clone(), inputs);
                }
                Directive::Policy(policy) => {
                    let variables = policy.each.iter().map(|each| each.name.text.clone());
                    declarations
                        .policies
                        .insert(policy.name.text.clone(), variables.collect());
                }
                _ => {}
            }
        }
        declarations
    }
}

impl Names {
    pub fn of(document: &Arc<Document>, spec: &Spec, declarations: &Declarations) -> Self {
        let mut definitions = Cow::Borrowed(spec.definitions());
        for item in &document.items {
            if let Directive::Table(table) = &item.directive
                && document.role == Role::Story
            {
                definitions.to_mut().define_table(table);
            }
        }
        let mut walk = Walk {
            spec,
            definitions: &definitions,
            declarations,
            names: Names {
                document: document.clone(),
                occurrences: Vec::new(),
                arguments: Vec::new(),
                keys: Vec::new(),
                executor_calls: Vec::new(),
                texts: Vec::new(),
            },
            item: 0,
            parameters: Vec::new(),
            is_below_given: false,
        };
        for (position, item) in document.items.iter().enumerate() {
            walk.item = position;
            walk.parameters.clear();
            walk.directive(&item.directive);
        }
        walk.names
    }

    pub fn of_symbol(&self, symbol: &Symbol) -> impl Iterator<Item = &Occurrence> {
        self.occurrences
            .iter()
            .filter(move |own| own.symbol == *symbol)
    }

    /// The directive that one of its occurrences stands in.
    pub fn directive(&self, occurrence: &Occurrence) -> &Directive {
        &self.document.items[occurrence.item].directive
    }
}

impl ExecutorCall {
    /// Whether an argument may have a value that is not written out.
    pub fn calculates(&self, name: &str) -> bool {
        let is_calculated =
            |(own, value): &(String, Option<String>)| own == name && value.is_none();
        self.arguments
            .as_ref()
            .is_none_or(|all| all.iter().any(is_calculated))
    }
}

impl Symbol {
    pub fn new(kind: Kind, name: &str) -> Self {
        Symbol {
            kind,
            name: name.into(),
        }
    }
}

impl Occurrence {
    pub fn is_definition(&self) -> bool {
        self.usage == Usage::Definition
    }

    /// The messages that a message's name or a wildcard covers.
    pub fn message_name(&self, spec: &Spec) -> MessageName {
        let word = Word {
            text: self.symbol.name.clone(),
            span: self.span.clone(),
        };
        RuleCompiler::new(spec.definitions(), spec.executors()).name(&word)
    }

    /// Whether it defines the symbol, as a wildcard rule does for each message that it covers.
    pub fn defines(&self, symbol: &Symbol, spec: &Spec) -> bool {
        let covers = || {
            (self.symbol.kind, symbol.kind) == (Kind::Wildcard, Kind::Message)
                && self.message_name(spec).covers(&symbol.name)
        };
        self.is_definition() && (self.symbol == *symbol || covers())
    }
}

impl Walk<'_> {
    fn add(&mut self, kind: Kind, usage: Usage, name: &str, span: &Span) {
        self.names.occurrences.push(Occurrence {
            symbol: Symbol::new(kind, name),
            span: span.clone(),
            usage,
            item: self.item,
        });
    }

    fn define(&mut self, kind: Kind, name: &Word) {
        self.add(kind, Usage::Definition, &name.text, &name.span);
    }

    fn refer(&mut self, kind: Kind, name: &Word) {
        self.add(kind, Usage::Reference, &name.text, &name.span);
    }

    /// Puts a parameter in scope for the rest of the directive.
    fn bind(&mut self, name: &Word) {
        self.define(Kind::Parameter, name);
        self.parameters.push(name.text.clone());
    }

    fn add_argument(&mut self, message: &str, name: &str, span: &Span) {
        self.names.arguments.push(MessageArgument {
            message: message.into(),
            name: name.into(),
            span: span.clone(),
        });
    }
}
