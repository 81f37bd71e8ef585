# Rooms

A small service that quotes meeting rooms: `verdict serve -s specs/rooms.spec`.

$val rooms = {attic: {seats: 4, rate: 12.50}, hall: {seats: 40, rate: 60}}

`/diesel/react/room/quote?room=attic&hours=2` sends this message. A day costs no more than six hours.

$msg room.quote (room: String, hours: Number ?= 1)
$when room.quote (room in keys(rooms))
=> (payload = {room: room, price: min(hours, 6) * rooms[room].rate})
$when <fallback> room.quote => room.unknown (room)

`/diesel/rest/rooms/attic` names no message, so it is sent as `diesel.rest`.

$msg diesel.rest (path, verb)
$when diesel.rest (verb == "GET", path ~path "/rooms/:room")
=> $if (room in keys(rooms)) (payload = rooms[room])
=> $else room.unknown (room)

$when room.unknown (room)
=> (diesel.http.response.status = 404, payload = {error: "there is no room ${room}"})
