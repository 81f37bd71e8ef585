//! Compiles the parameters, headings and cells of a table into the operands of one node.

use std::sync::OnceLock;

use super::{ParameterLayout, TableLayout};
use crate::expr::{Code, Compiler, Node, SlotKind};
use crate::syntax::{
    DecisionRow, DecisionTable, Diagnostic, Expr, ParsedParameter, Span, TableDirective, nearest,
};
use crate::value::Value;

/// One wrong habit may spoil every row, so no more names than this are refused.
const MOST_UNKNOWN_NAMES: usize = 20;

impl Compiler<'_> {
    /// The parameters are the locals so far.
    pub(in crate::expr) fn table(&mut self, table: &DecisionTable, span: &Span) -> Node {
        let directive = &*table.directive;
        let mut operands = Vec::new();
        let parameters = directive
            .parameters
            .iter()
            .map(|parameter| self.table_parameter(parameter, &mut operands))
            .collect();
        let first_computed = operands.len();
        operands.extend(self.values(&table.computed));
        let computed = first_computed..operands.len();
        // No text can name these locals, but those of a lambda in a cell are counted after them.
        self.locals
            .extend(table.computed.iter().map(|_| "`".to_owned()));
        operands.reserve(2 * table.rows.len());
        for row in &table.rows {
            operands.push(Node::new(
                Code::And,
                self.values(&row.conditions),
                row.span.clone(),
            ));
            operands.push(self.row_output(row, &directive.outputs));
        }
        let layout = TableLayout {
            name: directive.name.clone(),
            policy: directive.policy,
            parameters,
            columns: table.inputs.clone(),
            computed,
            index: OnceLock::new(),
        };
        let body = Node::new(Code::Table(Box::new(layout)), operands, span.clone());
        self.refuse_unknown_names(&body, directive);
        body
    }

    fn table_parameter(
        &mut self,
        parameter: &ParsedParameter,
        operands: &mut Vec<Node>,
    ) -> ParameterLayout {
        let default = parameter.default.as_ref().map(|default| {
            operands.push(self.value(default));
            operands.len() - 1
        });
        let first_condition = operands.len();
        for condition in &parameter.conditions {
            operands.push(self.condition(condition));
        }
        ParameterLayout {
            name: parameter.name.clone(),
            of_type: parameter.of_type,
            is_optional: parameter.is_optional,
            default,
            conditions: first_condition..operands.len(),
        }
    }

    fn row_output(&mut self, row: &DecisionRow, outputs: &[ParsedParameter]) -> Node {
        if let ([cell], [output]) = (&row.outputs[..], outputs) {
            return self.output(cell, output);
        }
        let mut operands = Vec::new();
        for (cell, output) in row.outputs.iter().zip(outputs) {
            operands.push(Node::new(
                Code::Const(output.name.text.clone().into()),
                Vec::new(),
                output.name.span.clone(),
            ));
            operands.push(self.output(cell, output));
        }
        self.fold(Node::new(Code::Object, operands, row.span.clone()))
    }

    /// A cell must be of its output's type, and takes it. One that is calculated is held to that at each call.
    fn output(&mut self, cell: &Expr, output: &ParsedParameter) -> Node {
        let mut node = self.value(cell);
        let Some(of_type) = output.of_type else {
            return node;
        };
        let Code::Const(value) = &mut node.code else {
            let span = node.span.clone();
            return Node::new(Code::Admit(of_type), vec![node], span);
        };
        match of_type.admit(value) {
            Some(typed) => *value = typed,
            None if value.is_null() => {}
            None => {
                let message = format!(
                    "`{}` must be {of_type}, not {}",
                    output.name.text,
                    value.brief()
                );
                let mistake = Diagnostic::new(&cell.span, message).with_code("wrong-type");
                let help = format!("it is declared at {}", output.span);
                return self.refuse(mistake.help(help), &cell.span);
            }
        }
        node
    }

    /// A table reads no record, so a name that would be a field is text without its quotes, or a typo.
    fn refuse_unknown_names(&mut self, body: &Node, table: &TableDirective) {
        let is_field = |slot: usize| self.slots[slot].kind() != SlotKind::Val;
        let unknown: Vec<_> = body
            .descendants()
            .filter(|node| node.slot().is_some_and(is_field))
            .take(MOST_UNKNOWN_NAMES)
            .collect();
        for Node { span, .. } in unknown {
            let message = format!(
                "{} is no parameter of `{}`, and no `$val`",
                Diagnostic::quoted(&span.brief()),
                table.name.text
            );
            let parameters = table.parameters.iter().map(|own| &own.name.text);
            let near = nearest(
                span.text(),
                parameters.chain(self.definitions.constants.keys()),
            );
            let help = format!(
                "text goes in double quotes: `{}`, or the whole cell if that is one value",
                Value::from(span.brief())
            );
            let mistake = Diagnostic::new(span, message).with_code("invalid-table");
            self.refuse(mistake.help(help).suggest(near), span);
        }
    }
}
