# The price includes shipping

The lines below the table run once for each row.

$cases
| total | member | price |
|-------|--------|-------|
| 49.99 | false  | 54.89 |
| 49.99 | true   | 52.49 |
| 50    | false  | 50    |
| 50    | true   | 50    |

$send order.price (total = row.total, member = row.member)
$expect (payload == row.price)

# Shipping never costs more than 5

A `$forall` stands for every order that fits it, so this is a proof.

$forall order.price (total: Number, member: Boolean)
$expect (payload - total <= 5)
