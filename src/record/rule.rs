//! A rule that is compiled once, and evaluated many times from any thread.

use std::fmt;

use jiff::Timestamp;
use regex_automata::util::pool::Pool;

use super::scope::Scope;
use crate::expr::{
    self, Compiler, Definitions, Env, Explanation, Gap, Node, Program, Recorder, Slot,
    near_spelling,
};
use crate::input::{Record, SingleJson, error_in};
use crate::syntax::{Diagnostic, Diagnostics, Expr, Source, Span};
use crate::value::Value;

/// A compiled rule. [`Scope`] compiles one that uses functions, constants or arguments.
///
/// ```
/// use verdict::Rule;
///
/// let rule = Rule::compile("total > 100 && items exists (i => i.qty > 2)")?;
/// assert!(rule.test_json(br#"{"total": 129.5, "items": [{"qty": 3}]}"#)?.holds());
///
/// let order = serde_json::json!({"totl": 129.5, "items": [{"qty": 3}]});
/// let doubt = rule.test(&order)?.sure().unwrap_err();
/// assert_eq!(doubt.message, "`total` is absent");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Rule {
    pub(crate) program: Program,
    pub(crate) node: Node,
    pub(crate) now: Option<Timestamp>,
    /// Each thread keeps what it has learnt of the records' layout.
    readers: Pool<Option<Box<SingleJson>>>,
}

/// Whether a rule holds, and whether that is sure.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'a>(expr::TestResult<'a>);

impl Answer<'_> {
    /// The answer as `filter` takes it, where a test of something absent or of the wrong type is false.
    #[inline]
    pub fn holds(self) -> bool {
        self.0.holds
    }

    /// The answer as `eval` takes it: an error, where it rests on such a test.
    pub fn sure(self) -> Result<bool, Diagnostic> {
        self.0
            .doubt
            .map_or(Ok(self.0.holds), |gap| Err(gap.diagnostic(None)))
    }
}

/// An answer with its reasons.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    /// Whether the rule holds.
    pub holds: bool,
    /// Why that is doubtful, with a near spelling of an absent path.
    pub doubt: Option<Diagnostic>,
    /// The rule as a tree with each part's value, if that was asked for.
    pub explanation: Option<Explanation>,
}

impl Rule {
    /// Compiles a condition.
    pub fn compile(text: &str) -> Result<Self, Diagnostics> {
        Scope::default().rule(&Source::new("rule", text))
    }

    /// Compiles an expression of any type, for [`evaluate`](Self::evaluate).
    pub fn expression(text: &str) -> Result<Self, Diagnostics> {
        Scope::default().expression(&Source::new("expression", text))
    }

    pub(crate) fn of_value(
        expr: &Expr,
        definitions: &Definitions,
        now: Option<Timestamp>,
    ) -> Result<Self, Diagnostics> {
        let mut compiler = Compiler::new(definitions);
        let node = compiler.value(expr);
        Ok(Rule::new(compiler.finish()?, node, now))
    }

    pub(super) fn new(program: Program, node: Node, now: Option<Timestamp>) -> Self {
        Rule {
            program,
            node,
            now,
            readers: Pool::new(|| None),
        }
    }

    /// Tests the text of one JSON value, of which only the rule's paths are extracted.
    /// It fails on JSON that is not valid, or where the rule passes a limit.
    pub fn test_json<'a>(&'a self, json: &'a [u8]) -> Result<Answer<'a>, Diagnostic> {
        let mut reader = self.readers.get();
        self.answer(self.json_env(&mut reader, json)?)
    }

    /// Tests a value of serde_json. It fails only where the rule passes a limit.
    pub fn test<'a>(&'a self, record: &'a serde_json::Value) -> Result<Answer<'a>, Diagnostic> {
        self.answer(self.serde_env(record))
    }

    /// The value of the expression on the text of one JSON value. A gap or a doubt is an error, as it is to `get`.
    ///
    /// ```
    /// let total = verdict::Rule::expression("price * qty")?;
    /// assert_eq!(total.evaluate_json(br#"{"price": 4.1, "qty": 3}"#)?.to_string(), "12.3");
    /// assert_eq!(total.evaluate_json(br#"{"price": 4.1}"#).unwrap_err().message, "`qty` is absent");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn evaluate_json<'a>(&'a self, json: &'a [u8]) -> Result<Value<'a>, Diagnostic> {
        let mut reader = self.readers.get();
        self.sure_value(self.json_env(&mut reader, json)?)
    }

    /// The value of the expression on a value of serde_json. A gap or a doubt is an error.
    ///
    /// ```
    /// let skus = verdict::Rule::expression("items map (i => i.sku)")?;
    /// let order = serde_json::json!({"items": [{"sku": "mug"}, {"sku": "tea"}]});
    /// assert_eq!(skus.evaluate(&order)?.to_string(), r#"["mug","tea"]"#);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn evaluate<'a>(&'a self, record: &'a serde_json::Value) -> Result<Value<'a>, Diagnostic> {
        self.sure_value(self.serde_env(record))
    }

    /// The value of the expression on a [`Value`], such as a record that was read. A gap or a doubt is an error.
    ///
    /// ```
    /// let rows = verdict::record::Reader::default().open_bytes("cart.csv", "sku,qty\ntea,5\n")?.values()?;
    /// assert_eq!(verdict::Rule::expression("qty * 2")?.evaluate_value(&rows[0])?, 10.into());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn evaluate_value<'a>(&'a self, record: &Value<'a>) -> Result<Value<'a>, Diagnostic> {
        self.sure_value(self.value_env(record))
    }

    /// Tests a record, and says why the answer is what it is.
    ///
    /// ```
    /// let rule = verdict::Rule::compile("vip || total > 100")?;
    /// let judgement = rule.explain(&serde_json::json!({"vip": false, "total": 120}).into())?;
    /// let tree = judgement.explanation.unwrap();
    /// let deciding = tree.descendants().find(|part| part.is_test && part.decided).unwrap();
    /// assert_eq!(deciding.span.text(), "total > 100");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(&self, record: &Value<'_>) -> Result<Judgement, Diagnostic> {
        self.judge(self.value_env(record))
            .map_err(|limit| limit.diagnostic(None))
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &[String]> {
        self.program.slots.iter().map(|slot| slot.keys())
    }

    /// Each place where the rule, or a function that it calls, reads a slot.
    pub(super) fn slots_read(&self) -> impl Iterator<Item = (usize, &Span)> {
        let nodes = std::iter::once(&self.node)
            .chain(self.program.bodies())
            .flat_map(Node::descendants);
        nodes.filter_map(|node| Some((node.slot()?, &node.span)))
    }

    #[inline(always)]
    fn json_env<'a>(
        &'a self,
        reader: &mut Option<Box<SingleJson>>,
        json: &'a [u8],
    ) -> Result<impl Env<'a>, Diagnostic> {
        let scanned = reader
            .get_or_insert_with(|| Box::new(SingleJson::new(self.paths())))
            .scan(json);
        let (text, scanner) = scanned
            .map_err(|error| Diagnostic::unplaced(error_in("record", json, error).to_string()))?;
        Ok(RecordEnv::new(
            self,
            #[inline(always)]
            move |slot| scanner.value(slot, text, 0),
            move || Value::from_json(text.trim_ascii()),
        ))
    }

    #[inline]
    fn serde_env<'a>(&'a self, record: &'a serde_json::Value) -> impl Env<'a> {
        let at = move |slot: usize| {
            self.program.slots[slot]
                .keys()
                .iter()
                .try_fold(record, |value, key| value.get(key))
        };
        RecordEnv::new(
            self,
            move |slot| at(slot).map(Value::from),
            move || Value::from(record),
        )
    }

    fn value_env<'a>(&'a self, record: &Value<'a>) -> impl Env<'a> {
        RecordEnv::new(
            self,
            |slot| record.clone().at(self.program.slots[slot].keys()),
            || record.clone(),
        )
    }

    fn sure_value<'a>(&'a self, mut data: impl Env<'a>) -> Result<Value<'a>, Diagnostic> {
        let evaluated = self.program.evaluate(&self.node, &mut data, &mut ());
        let value = evaluated.and_then(|evaluated| evaluated.doubt.map_or(evaluated.outcome, Err));
        value.map_err(|gap| gap.diagnostic(None))
    }

    #[inline]
    fn answer<'a>(&'a self, mut data: impl Env<'a>) -> Result<Answer<'a>, Diagnostic> {
        self.program
            .answer(&self.node, &mut data, &mut ())
            .map(Answer)
            .map_err(|limit| limit.diagnostic(None))
    }

    pub(super) fn judge<'a>(&'a self, mut data: impl Env<'a>) -> Result<Judgement, Gap<'a>> {
        let mut recorder = Recorder::default();
        let expr::TestResult { holds, doubt } =
            self.program.answer(&self.node, &mut data, &mut recorder)?;
        Ok(Judgement {
            holds,
            doubt: doubt.map(|gap| recorder.diagnose(gap)),
            explanation: recorder.explanation(),
        })
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rule").field(&self.node.span).finish()
    }
}

/// A record as a whole, which the evaluator seldom needs.
pub(super) trait WholeRecord<'a> {
    fn value(&self) -> Value<'a>;

    /// For a table's row, whether the header has a column of this name.
    fn has_column(&self, _name: &str) -> Option<bool> {
        None
    }
}

impl<'a, F: Fn() -> Value<'a>> WholeRecord<'a> for F {
    fn value(&self) -> Value<'a> {
        self()
    }
}

impl<'a> WholeRecord<'a> for &Record<'a> {
    fn value(&self) -> Value<'a> {
        Record::value(self)
    }

    fn has_column(&self, name: &str) -> Option<bool> {
        Record::has_column(self, name)
    }
}

/// One record as the evaluator sees it: its slots, and the whole of it for near spellings.
pub(super) struct RecordEnv<'r, S, W> {
    rule: &'r Rule,
    slot: S,
    whole: W,
    now: Option<Timestamp>,
}

impl<'a, 'r, S: Fn(usize) -> Option<Value<'a>>, W: WholeRecord<'a>> RecordEnv<'r, S, W> {
    #[inline]
    pub fn new(rule: &'r Rule, slot: S, whole: W) -> Self {
        RecordEnv {
            rule,
            slot,
            whole,
            now: rule.now,
        }
    }
}

impl<'a, S: Fn(usize) -> Option<Value<'a>>, W: WholeRecord<'a>> Env<'a> for RecordEnv<'_, S, W> {
    #[inline(always)]
    fn load(&mut self, slot: usize) -> Option<Value<'a>> {
        (self.slot)(slot)
    }

    fn now(&mut self) -> Timestamp {
        *self.now.get_or_insert_with(Timestamp::now)
    }

    fn has_beside(&mut self, slot: &Slot, key: &str) -> bool {
        if let Some(has_column) = self.whole.has_column(key) {
            return has_column && slot.keys().len() == 1;
        }
        let whole = self.whole.value();
        // Looking for the key's text is far quicker than reading the record.
        whole.json().is_none_or(|json| json.contains(key))
            && whole.at(slot.beside(key).keys()).is_some()
    }

    fn near(&mut self, slot: &Slot) -> Option<String> {
        let (_, span) = self
            .rule
            .slots_read()
            .find(|(own, _)| self.rule.program.slots[*own] == *slot)?;
        near_spelling(span, slot.keys(), &self.whole.value())
    }
}
