# Shipping

A line that starts with `$` is a directive. The rest is prose, like this.

Small orders pay for shipping, and members pay less. `verdict check` proves that every order has
exactly one row.

$table shipping_fee (total: Number, member: Boolean) : (fee)
| total | member | fee |
|-------|--------|-----|
| < 50  | false  | 4.9 |
| < 50  | true   | 2.5 |
| >= 50 | -      | 0   |

This rule answers the message `order.price`. What it puts in `payload` is the answer.

$when order.price (total, member) => (payload = total + shipping_fee(total, member))
