//! Binds the labelled arguments of a call to their parameters.

use crate::syntax::{Diagnostic, Expr, Span, nearest};

/// The arguments in the order of the parameters. One with no label takes the parameter at its own position.
pub(super) fn in_order(
    parameters: &[&str],
    labels: &[Option<String>],
    arguments: &[Expr],
    call: &Span,
) -> Result<Vec<Expr>, Diagnostic> {
    let mut bound: Vec<Option<&Expr>> = vec![None; parameters.len()];
    for (own_position, (label, argument)) in labels.iter().zip(arguments).enumerate() {
        let position = match label {
            None => own_position,
            Some(label) => parameters
                .iter()
                .position(|name| name == label)
                .ok_or_else(|| {
                    Diagnostic::new(call, format!("this function has no parameter `{label}`"))
                        .help(format!(
                            "its parameters are {}; to compare, write `==`",
                            parameters.join(", ")
                        ))
                        .suggest(nearest(label, parameters))
                })?,
        };
        if bound[position].replace(argument).is_some() {
            let mistake = Diagnostic::new(
                &argument.span,
                format!("`{}` is given twice", parameters[position]),
            );
            return Err(mistake.help("an argument with no label goes by its position"));
        }
    }
    let needed = bound.into_iter().zip(parameters).take(arguments.len());
    needed
        .map(|(argument, name)| {
            argument
                .cloned()
                .ok_or_else(|| Diagnostic::new(call, format!("`{name}` is not given")))
        })
        .collect()
}
