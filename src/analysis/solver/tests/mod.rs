//! What the solver proves, and the examples that it gives.

mod answers;
mod generate;
mod oracle;
mod shapes;

use jiff::Timestamp;

use crate::{Diagnostics, Rule, Scope, Source};

const NOW: Timestamp = Timestamp::constant(1_772_355_600, 0);

fn compile(spec: &str, text: &str, is_test: bool) -> Result<Rule, Diagnostics> {
    let mut scope = Scope::default();
    scope.fix_clock(NOW);
    scope.bind("seven", "7");
    scope.bind("word", "a");
    scope.import(&[Source::new("test.spec", spec)])?;
    let source = Source::new("rule", text);
    if is_test {
        scope.rule(&source)
    } else {
        scope.expression(&source)
    }
}
