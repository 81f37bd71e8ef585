# Support tickets

$val staff = "@example.com"

$def is_urgent(subject, tags) = subject containsCI "outage" || tags contains "urgent"

$when ticket.opened (from: String, subject: String, tags ?= [])
=> $if (from endsWith staff) (queue = "internal")
=> $else $if (subject startsWith "Invoice" || subject contains "refund") (queue = "billing")
=> $else (queue = "general")
=> $if (is_urgent(subject, tags) && queue != "internal") pager.call (queue, text = "Urgent: ${subject}")
=> $if (tags sizeGT 3) ticket.tidy (count = len(tags))
=> ticket.route (queue)

$when ticket.opened (subject ~= "ORD-(?<order>[0-9]{4}).*") => order.link (order)

$when ticket.waiting (waited > 4h, level ?= 1)
=> $if (level < 3) ticket.escalate (level = level + 1)
=> $else manager.mail (late = waited > 2d)

$when user.named (name: String)
=> (payload = if len(name) < 3 then "short" else if len(name) > 20 then "long" else lower(name))
