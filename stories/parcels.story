## A parcel is priced by its zone and weight

$cases
| country | kg   | fee  | days |
|---------|------|------|------|
| DE      | 2    | 4.9  | 1    |
| DE      | 2.5  | 8.5  | 1    |
| DE      | 10   | 8.5  | 1    |
| DE      | 11   | 9.9  | 2    |
| AT      | 2    | 13.9 | 4    |
| BE      | 3    | 15.6 | 5    |
| FR      | 20   | 36   | 5    |
| NL      | 21   | 49.2 | 5    |
| PL      | 0.5  | 13.9 | 4    |
| CH      | 1    | 13.9 | 4    |
| GB      | 5    | 34   | 8    |
| NO      | 31.5 | 93.7 | 8    |

$send parcel.quote (country = row.country, kg = row.kg)
$expect (payload.fee == row.fee, payload.days == row.days)

## Surcharges add up

$cases
| value | fragile | fee   |
|-------|---------|-------|
| 500   | false   | 4.9   |
| 501   | false   | 10.9  |
| 2500  | true    | 14.4  |
| 2501  | false   | 29.91 |

$send parcel.quote (country = 'DE', kg = 1, value = row.value, fragile = row.fragile)
$expect (payload.fee == row.fee)

## A country in no zone has no price

$send parcel.quote (country = 'US', kg = 1)
$expect (payload == 'ask the carrier')

## A parcel has a weight, and a limit

$send parcel.quote (country = 'DE', kg = 0)
$expect error (message contains 'needs `kg > 0`')

$send parcel.quote (country = 'DE', kg = 32)
$expect error (code == 400)
