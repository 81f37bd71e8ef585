The stored sample was made with this text, and state is kept by text.

$events (time = at, unit = s, lateness = 2s)

$pattern rising
  SEQ(tick+ t[], sell s)
  WHERE skip_till_next_match { [k] and t[i].v > avg(t[..i-1].v) and s.v >= max(t.v) and sum(t.v) > 3 and min(t.v) < 2 }
  WITHIN 1 minute RETURN {values: t.v, sold: s.v}

$pattern guessed
  SEQ(fail{3,} f[], ok s) WHERE [k] WITHIN 1 minute AFTER MATCH SKIP PAST LAST RETURN {tries: f.v, ok: s.v}

$pattern any
  SEQ(pick+ p[], done d) WHERE skip_till_any_match { [k] } WITHIN 1 minute RETURN {picks: p.v}

$pattern neighbours
  SEQ(step{2,3} s[], halt h) WHERE partition_contiguity { [k] } RETURN {k: h.k, steps: s.v}

$pattern adjacent
  SEQ(left+ l[], right r) WHERE strict_contiguity { [k] } RETURN {lefts: l.v}

$pattern near
  SEQ(from a, to b) WHERE [k] WITHIN 3 events RETURN {k: a.k, to: b.v}

$pattern unpaid
  SEQ(placed o, ~(paid p)) WHERE [k] WITHIN 30 seconds RETURN {k: o.k}

$pattern unbroken
  SEQ(load+ l[], ~(reset r), ship s) WHERE [k] WITHIN 1 minute RETURN {k: s.k, loads: l.v}

$pattern unannounced
  SEQ(~(knock n), enter e) WHERE [k] WITHIN 1 minute RETURN {k: e.k}

$pattern outbid
  SEQ(bid b, ~(raise r), close c) WHERE [k] and r.v > c.v WITHIN 1 minute RETURN {k: c.k}

$pattern keyed
  SEQ(open o, shut s) WHERE [k] RETURN {opened: o, shut: s.k}

$pattern twice.keyed
  SEQ(call c, answer a) WHERE [k, line.id] RETURN {called: c.v}

$pattern flooded
  SEQ(drip+ d[], dry y) WHERE skip_till_any_match { [k] } WITHIN 20 seconds RETURN {drips: d.v}

$when lend (k) => lent (k, since = now(), term = 90s, parts = [{due: now() + 90s}])

$pattern returned
  SEQ(lent l, back b) WHERE [k] RETURN {due: l.since + l.term, early: l.parts[0].due - now()}

$epl sites
  create context sites partition by k from iotEvent(type = 'meter')

$epl metered
  context sites select k, sum(v) as total, count(distinct v) as kinds from iotEvent#time(25 sec) group by k

$epl beat
  select count(*) as beats from pattern [every timer:interval(8 sec)] having count(*) <= 3

$pattern climbing
  SEQ(metered a, metered b) WHERE [k] and b.total > a.total + 5 WITHIN 1 minute RETURN {from: a.total, to: b.total}
