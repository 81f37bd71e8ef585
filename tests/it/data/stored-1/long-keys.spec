The stored sample was made with this text, and state is kept by text.

$events (time = at, unit = s)

$pattern pair
  SEQ(open o, shut s) WHERE [k] RETURN {opened: o.at}

$epl counted
  select count(*) as n from iotEvent(type = 'meter') group by k
