//! The kinds of node, each with its children. A `?` marks a child that may be missing, and a `*` any number.

use super::LiteralId;
use crate::syntax::{Arithmetic, Each, Ends, Test};

/// Spellings that mean the same, such as `and` and `&&`, share a kind and differ in their tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeKind {
    /// Directives, headings and errors. Prose has tokens, but no nodes.
    Document,
    /// Text with a mistake in it. Its children are what was read before the mistake.
    Error,

    // Leaves.
    /// A word, a name in backquotes or a `/regex/`.
    Name,
    /// `.name`
    Key,
    /// Text whose place matters to its parent: a sign, a keyword, a title or a statement.
    Text,
    Literal(LiteralId),
    /// A literal that counts or measures something, outside any expression.
    Amount(LiteralId),
    This,
    /// `$name`
    Argument,
    Arrow,

    // Expressions.
    /// `Name`
    Variable,
    /// `Name`
    Type,
    /// `base Key`
    Member,
    /// `base subscript`
    Index,
    /// `base first? Text last?`
    Slice,
    /// `callee Params`
    Call,
    /// `Params`
    Group,
    /// `item*`
    List,
    /// `low high`
    Range(Ends),
    /// `Field*`
    Object,
    /// `key value`, where the key is a `Name` or a literal; `Text key value`, where the text is the `[` of a calculated
    /// key; or a lone `Name`, which is both.
    Field,
    /// Double-quoted text: `part*`.
    Template,
    /// `condition then else`
    If,
    /// A whole run of `Or` and `Xor`, which is its only child.
    Disjunction,
    /// `left right`, like each kind from here to `Arithmetic`.
    Or,
    Xor,
    And,
    Test(Test),
    Is {
        negated: bool,
    },
    Default,
    Each(Each),
    Arithmetic(Arithmetic),
    /// `left Text right`
    MkString,
    /// `left Text right`
    Split,
    /// `left Text right`, where the text is a `=` that was meant as `==`.
    LoneEquals,
    /// `operand Type`
    Cast,
    /// `operand`
    Not,
    /// `operand`
    Negate,

    // Lists in parentheses.
    /// `(Param | Lambda)*`
    Params,
    /// `expression Type? suffix?`
    Param,
    /// `(Name | Params) body`
    Lambda,
    /// `?`
    OptionalSuffix,
    /// `?= value`
    DefaultSuffix,
    /// `= value`: `Text value`.
    ValueSuffix,

    // Directives.
    /// `Text Text?`: the title, and the line that underlines it.
    Heading,
    /// `Names? Matcher Guard? Block? Step*`
    Rule {
        is_mock: bool,
    },
    /// `MessageName Params? Outputs?`
    Contract,
    /// `target Type? value`
    Val,
    /// `target Type? value`, with `?=`.
    DefaultVal,
    /// `literal`
    Use,
    /// `Names? Name literal? Clause*`
    Policy,
    /// `Name Params? Clause*`
    Waiver,
    /// `Matcher`
    ForAll,
    /// `Name Params body`
    Def,
    /// `MessageName InTurn`
    Flow,
    /// `Message Outputs?`
    Send,
    /// `expression`, like each kind from here to `Feed`.
    Given,
    CasesFile,
    Clock,
    Wait,
    Feed,
    /// `modifier* (Conditions | Messages) Guard?`
    Expect,
    /// `(TableHeader | Error) Row*`
    DecisionTable,
    /// `Names? Name Params Outputs? (Literal | Template)?`
    TableHeader,
    /// `Text Row*`, where the text is the line of `$cases`.
    CasesTable,
    /// `MessageName Query`
    Pattern,
    /// `Text Text`: the message's name and the statement, which EPL's own parser reads.
    Epl,
    /// `Params`
    Events,

    // Parts of directives.
    /// `Name Key*`
    MessageName,
    /// `Name*`: a rule's tags, or a strategy's variables.
    Names,
    /// `(MessageName | Name) Params?`
    Matcher,
    /// `MessageName Params?`
    Message,
    /// `Params`
    Outputs,
    /// `Params`
    Guard,
    /// `Text Name? expression`, where the text is the keyword, and only `each` has a name.
    Clause,
    /// `Step*`
    Block,
    /// `Arrow? Text? Guard? (Message | Params)? Block?`, where the text is `else`.
    Step,
    /// `AtOnce*`
    InTurn,
    /// `(FlowMessage | FlowGroup)*`
    AtOnce,
    /// `MessageName`
    FlowMessage,
    /// `Text InTurn`, where the text is the opening parenthesis.
    FlowGroup,
    NotModifier,
    OverallModifier,
    /// `Amount`
    TimesModifier,
    /// `Params`
    Conditions,
    /// `Matcher*`
    Messages,
    /// `Cell*`
    Row,
    /// `(expression | Error)?`. Only a cell of `$cases` in quotes, brackets or braces has a child.
    Cell,

    // Sequence patterns.
    /// `(Component | Forbidden)* Selection? Within? (Suppress? Skip? | Skip Suppress) result?`
    Query,
    /// `MessageName quantity? Name Text?`, where the text is `[]`.
    Component,
    /// `Component`
    Forbidden,
    /// `+`
    OneOrMore,
    /// `*`
    ZeroOrMore,
    /// `Amount`
    Exactly,
    /// `Amount Amount?`
    Between,
    /// `Name? Names? condition?`
    Selection,
    /// `Amount Name?`
    Within,
    /// `Amount Name?`
    Suppress,
    /// `Name*`
    Skip,
}
