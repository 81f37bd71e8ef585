//! Embeds the engine with an executor of its own, then reads the result and the trace.
//!
//! Run it with `cargo run --example embed`.

use std::collections::HashMap;

use verdict::{Call, Engine, Executor, RuleError, Value};

const SPEC: &str = r#"
$when order.place (sku, qty > 0)
=> $if (qty > 10) review.ask (sku, qty)
=> (price = catalog.price(sku))
=> (payload = {sku: sku, total: price * qty})
"#;

/// Stands for a database.
struct Catalog(HashMap<&'static str, f64>);

impl Executor for Catalog {
    fn execute(&self, call: &mut Call) -> Result<(), RuleError> {
        let sku = call.text("sku")?;
        let price = self
            .0
            .get(&*sku)
            .ok_or_else(|| RuleError::new(format!("there is no product {sku}")).with_code(404))?;
        call.set_payload(Value::from(*price));
        Ok(())
    }
}

fn main() -> Result<(), verdict::Diagnostics> {
    let catalog = Catalog(HashMap::from([("tea", 4.1), ("mug", 12.0)]));
    let engine = Engine::builder()
        .spec("order.spec", SPEC)
        .executor("catalog.price", catalog)
        .build()?;

    for (sku, qty) in [("tea", 12), ("jam", 1)] {
        let reply = engine.send("order.place", [("sku", sku.into()), ("qty", qty.into())]);
        for line in &reply.trace.lines {
            println!("{}{}", "  ".repeat(line.depth), line.text);
        }
        for (name, arguments) in &reply.outputs {
            println!("output: {name} {arguments}");
        }
        match reply.errors.first() {
            Some(error) => println!("failed with {}: {error}\n", error.code()),
            None => println!("result: {}\n", reply.value.unwrap_or_default()),
        }
    }
    Ok(())
}
