# Trades

Routes each trade to a desk. `verdict split` calls `slot()` on every row, and the functions read the row's cells.

$def value() = price * quantity

A block is a trade so large that it is checked by hand, wherever it was made.

$def isBlock() = quantity >= 10000 or value() >= 1000000

$def slot() =
  if isBlock() then "blocks" else if venue in ['XNYS', 'XNAS'] then "americas" else "europe"
