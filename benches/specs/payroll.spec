# Payroll

$table <first> tax_rate (pay: Number, pay >= 0, married ?= false) : (rate)
| pay      | married | rate |
|----------|---------|------|
| <= 12000 | -       | 0    |
| <= 20000 | true    | 0    |
| <= 50000 | -       | 20%  |
| -        | true    | 35%  |
| -        | -       | 40%  |

$table leave (years: Int, grade: String) : (days)
| years   | grade | days |
|---------|-------|------|
| < 2     | -     | 22   |
| [2..10) | A, B  | 25   |
| [2..10) | C     | 27   |
| >= 10   | -     | 30   |

$def overtime(hours) = if hours > 40 then hours - 40 else 0
$def capped(bonus) = if bonus > 5000 then 5000 else bonus

$when pay.run (hours: Number, wage: Number, bonus: Number ?= 0, married ?= false)
=> (gross = hours * wage + overtime(hours) * wage * 50% + capped(bonus))
=> (payload = gross - gross * tax_rate(gross, married))
=> $if (hours > 60) hr.warn (hours)
