//! What a built-in function takes and gives, as data. Arity checks, labels and the manual come from it.

use std::fmt;

use itertools::Itertools;

use super::Function;

/// One parameter of a built-in function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionParameter {
    /// The name, which is also the label of its argument.
    pub name: &'static str,
    /// The type that it is read as. Text that spells a number, a time or a duration serves as one.
    pub of_type: SignatureType,
    /// How many arguments it takes.
    pub arity: Arity,
}

/// How many arguments a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Just one.
    Required,
    /// One or none.
    Optional,
    /// One or more.
    Repeated,
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SignatureType {
    /// Any value.
    Any,
    /// `true` or `false`.
    Boolean,
    /// A number.
    Number,
    /// A number with no fraction.
    WholeNumber,
    /// Text.
    Text,
    /// A list.
    List,
    /// An object.
    Object,
    /// An instant.
    Time,
    /// A length of time.
    Duration,
    /// A path, which need not be present.
    Path,
    /// A lambda.
    Lambda,
    /// Any of these.
    OneOf(&'static [SignatureType]),
}

pub(super) const fn required(name: &'static str, of_type: SignatureType) -> FunctionParameter {
    FunctionParameter {
        name,
        of_type,
        arity: Arity::Required,
    }
}

pub(super) const fn optional(name: &'static str, of_type: SignatureType) -> FunctionParameter {
    FunctionParameter {
        name,
        of_type,
        arity: Arity::Optional,
    }
}

pub(super) const fn repeated(name: &'static str, of_type: SignatureType) -> FunctionParameter {
    FunctionParameter {
        name,
        of_type,
        arity: Arity::Repeated,
    }
}

/// The name, with `?` after it if it is optional and `…` if it may be repeated.
impl fmt::Display for FunctionParameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = match self.arity {
            Arity::Required => "",
            Arity::Optional => "?",
            Arity::Repeated => "…",
        };
        write!(f, "{}{mark}", self.name)
    }
}

impl Function {
    /// The name and the parameters, as the manual writes them.
    pub fn signature(&self) -> String {
        format!("{}({})", self.names[0], self.parameters.iter().join(", "))
    }

    /// Whether a call may have so many arguments.
    pub(super) fn takes(&self, count: usize) -> bool {
        let least = self
            .parameters
            .iter()
            .filter(|parameter| parameter.arity != Arity::Optional)
            .count();
        let is_unbounded = self
            .parameters
            .iter()
            .any(|parameter| parameter.arity == Arity::Repeated);
        count >= least && (count <= self.parameters.len() || is_unbounded)
    }
}
