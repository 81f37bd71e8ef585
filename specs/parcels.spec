# Parcels

What it costs to send a parcel. The zones and surcharges are here, and the rates are in a spreadsheet that the
carrier's contract sets.

$val heavy = 20

$table <first> zone_of (country: String) : (zone)
| country            | zone    | note                   |
|--------------------|---------|------------------------|
| DE                 | home    |                        |
| AT, BE, FR, NL, PL | europe  |                        |
| CH, GB, NO         | customs | outside the EU's union |
| -                  | null    | no contract            |

$table <first> rate (zone in ['home', 'europe', 'customs'], kg: Number, kg > 0)
  : (fee, days) "parcel-rates.csv"

$table <collect> surcharges (kg: Number, value: Number, fragile ?= false) : (amount)
| kg      | value       | fragile | amount       | note               |
|---------|-------------|---------|--------------|--------------------|
| > heavy | -           | -       | 12           | takes two to carry |
| -       | (500..2500] | -       | 6            | insured            |
| -       | > 2500      | -       | (value * 1%) | insured            |
| -       | -           | true    | 3.5          |                    |

$msg parcel.quote (country: String, kg <= 31.5, value ?= 500, fragile?)

$when parcel.quote (zone_of(country) is defined)
=> (base = rate(zone_of(country), kg))
=> (payload = {fee: base.fee + sum(surcharges(kg, value, fragile)), days: base.days})

$when <fallback> parcel.quote => (payload = 'ask the carrier')
