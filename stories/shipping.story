## The sample order ships free

$given "data/order.json"
$expect (ships_free())

## Both limits are inclusive

$cases
| total | items               | free  |
|-------|---------------------|-------|
| 100   | [{qty: 4, kg: 5}]   | true  |
| 99.99 | [{qty: 4, kg: 5}]   | false |
| 100   | [{qty: 4, kg: 5.1}] | false |

$given row
$expect (ships_free() == row.free)
