# Orders

$val free_from = 75

$def subtotal(lines) = sum(lines map (l => l.qty * l.price))

$when order.placed (lines, country ?= "DE", coupon?)
=> (total = subtotal(lines))
=> $if (coupon is defined && coupon startsWith "SAVE") (total = total - 10)
=> $if (lines exists (l => l.qty > 20)) order.review (reason = "bulk")
=> $if (lines all (l => l.digital == true)) (shipping = 0)
=> $else (shipping = ship.price(total, country))
=> (payload = {total: max(total, 0), shipping: shipping})

$when <exclusive> ship.price (country == "DE", total >= free_from) => (payload = 0)
$when <exclusive> ship.price (country in ["DE", "AT", "NL"]) => (payload = 4.9)
$when <fallback> ship.price => (payload = 14.9)

$when order.refund (days: Int, paid: Number, opened ?= false)
=> $if (days > 30) diesel.throw (msg = "too late", code = 409)
=> $if (days <= 14 || not opened) (payload = paid)
=> $else (payload = paid * 80%)
=> $if (payload > 500) audit.note (amount = payload)
