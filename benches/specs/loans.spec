# Personal loans

$val highest_share = 35%
$val closed_regions = ["north", "islands"]

$def monthly(amount, months) = amount / months + amount * 0.5%

$msg loan.apply (age: Int, income: Number, debt: Number ?= 0, amount: Number, months: Int ?= 12, region: String)

$when <exclusive> loan.apply (age < 18) => (payload = "minor")
$when <exclusive> loan.apply (region in closed_regions) => (payload = "not offered")
$when <exclusive> loan.apply (debt + amount > income * highest_share)
=> (payload = "declined")
=> mail.decline (excess = debt + amount - income * highest_share)
$when <exclusive> loan.apply (age >= 18)
=> (points = 0)
=> $if (income >= 50_000) (points = points + 20)
=> $if (age >= 25 && age <= 60) (points = points + 10)
=> $if (debt == 0) (points = points + 5)
=> bureau.score (region)
=> $if (payload + points >= 700) loan.offer (amount, monthly = monthly(amount, months))
=> $else loan.refer (amount, points)

$mock bureau.score => (payload = 680)
