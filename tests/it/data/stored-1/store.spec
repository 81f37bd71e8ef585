$pattern filed
  SEQ(item+ i[], total t) WHERE [id] and sum(i.n) == t.n RETURN {items: i.n}

$epl counted
  select id, count(*) as items from iotEvent(type = 'item')#length(9) group by id having count(*) >= 3

$when say (word) => said (word)
