## Two disks take three moves

$send hanoi.solve (disks = 2, from = "A", to = "C", spare = "B")
$expect disk.move (disk == 1, to == "B")
  then disk.move (disk == 2, to == "C")
  then disk.move (disk == 1, from == "B", to == "C")
$expect 3 times disk.move

## Ten take 1,023

$send hanoi.solve (disks = 10, from = "A", to = "C", spare = "B")
$expect 1023 times disk.move
$expect 1 times disk.move (disk == 10)
