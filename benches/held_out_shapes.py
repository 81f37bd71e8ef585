"""Seeded, invented inputs: records of several shapes, filters over them, detection rules and a project of specs.

A shape makes record number `i` from a random source. The same seed gives the same records.
"""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TypeVar

Shape = Callable[[random.Random, int], dict[str, object]]
T = TypeVar("T")

EPOCH = 1_778_112_000


def _pick(rng: random.Random, items: Sequence[T]) -> T:
    return items[int(rng.random() * len(items))]


def _skewed(rng: random.Random, items: Sequence[T]) -> T:
    """Favours the first items, as real traffic does."""
    x = rng.random()
    return items[int(x * x * len(items))]


def _words(text: str) -> list[str]:
    return text.split()


@lru_cache(maxsize=64)
def _second(offset: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(EPOCH + offset))


def _stamp(millis: int) -> str:
    return f"{_second(millis // 1000)}.{millis % 1000:03}Z"


EVENTS = _words("ride_ended ride_started bike_reserved payment_captured pass_renewed hold_expired refund_issued")
CITIES = _words("lyon hamburg rotterdam turin gdansk valencia ghent tampere graz brno cork")
PLANS = _words("single monthly annual day_pass student employer")
PROMOS = _words("SPRING26 FIRSTRIDE COMMUTE10 RAINYDAY REFER-A-FRIEND")


def rides(rng: random.Random, i: int) -> dict[str, object]:
    """A bike-share business event of 100 to 200 bytes, whose keys depend on its kind."""
    bits = rng.getrandbits(48)
    event = _skewed(rng, EVENTS)
    record: dict[str, object] = {
        "id": 7_340_000_000 + i,
        "at": _second(i // 45) + "Z",
        "event": event,
        "rider": f"r_{bits & 0xFFFFFF:06x}",
        "city": _skewed(rng, CITIES),
        "plan": _skewed(rng, PLANS) if bits >> 24 & 15 else None,
    }
    if event == "ride_ended":
        minutes = 2 + int(rng.expovariate(0.07))
        record["minutes"] = minutes
        record["fare"] = (100 + minutes * 23) / 100 if bits >> 28 & 3 else 0
        record["electric"] = bits >> 30 & 3 == 0
    elif event in ("ride_started", "bike_reserved", "hold_expired"):
        record["dock"] = bits >> 28 & 1023
        record["battery"] = (bits >> 38) % 101 / 100 if bits >> 46 == 0 else None
    else:
        cents = 149 + 50 * (bits >> 28 & 127)
        record["amount"] = (-cents if event == "refund_issued" else cents) / 100
        record["currency"] = "EUR"
    if bits >> 40 & 15 == 0:
        record["promo"] = _pick(rng, PROMOS)
    return record


SERVICES = _words("storage-gateway identity billing-api scheduler registry key-service dns-control")
REGIONS = _words("eu-west-1 us-east-2 eu-north-1 ap-south-1 sa-east-1")
ACTIONS = _words("objects.get objects.list objects.put tokens.issue keys.decrypt roles.bind secrets.read keys.delete")
AGENTS = [
    "cloudctl/4.18.2 (linux; amd64)",
    "Go-http-client/2.0",
    "python-requests/2.32.3",
    "provisioner/1.9.5 (+plugin/6.2.0)",
    "Mozilla/5.0 (X11; Linux x86_64; rv:138.0) Gecko/20100101 Firefox/138.0",
]
FAILURES = [
    (403, "PERMISSION_DENIED", 'role "viewer" lacks the permission'),
    (404, "NOT_FOUND", "no such resource"),
    (429, "THROTTLED", "quota exceeded; retry in 2s"),
    (401, "UNAUTHENTICATED", "token expired"),
    (503, "UNAVAILABLE", "upstream reset\n\tat pool.acquire"),
]


def audit_entries(rng: random.Random, i: int) -> dict[str, object]:
    """A nested cloud audit entry of 300 to 600 bytes."""
    bits = rng.getrandbits(64)
    service = _skewed(rng, SERVICES)
    failure = _skewed(rng, FAILURES) if rng.random() < 0.09 else None
    actor: dict[str, object]
    if bits & 3:
        actor = {"kind": "service", "id": f"sa-{_pick(rng, SERVICES)}"}
    else:
        actor = {"kind": "user", "id": f"u{bits >> 2 & 4095}@corp.example", "mfa": bits >> 14 & 7 != 0}
    record: dict[str, object] = {
        "time": _stamp(i * 7 + (bits >> 17 & 3)),
        "severity": "INFO" if failure is None else "ERROR" if failure[0] >= 500 else "WARNING",
        "trace_id": f"{rng.getrandbits(128):032x}",
        "source": {"service": service, "region": _skewed(rng, REGIONS)},
        "actor": actor,
        "request": {
            "action": _skewed(rng, ACTIONS),
            "resource": f"projects/{'dev' if bits >> 19 & 1 else 'prod'}-{bits >> 20 & 63}/items/{bits >> 44:x}",
            "ip": f"10.{bits >> 26 & 15}.{bits >> 30 & 255}.{bits >> 38 & 255}",
            "agent": _skewed(rng, AGENTS),
        },
        "response": {
            "status": failure[0] if failure else 200,
            "latency_ms": int(rng.expovariate(0.00003)) / 1000,
            "bytes": None if failure else bits >> 46 >> (bits >> 60),
        },
    }
    if failure:
        record["error"] = {"code": failure[1], "message": failure[2]}
    elif rng.random() < 0.3:
        record["scopes"] = ["read", "write", "admin"][: 1 + bits % 3]
    return record


VOCABULARY = {
    "ru": "заказ доставка курьер вчера получил упаковка повреждена прошу проверить оплата карта не прошла спасибо "
    "приложение ошибка после обновления склад номер адрес уже неделю жду ответа и в на что очень товар",
    "ja": "注文した 商品が まだ 届きません 配送状況を 確認して ください 昨日 アプリで 支払いが エラーに なりました "
    "箱が 破損して いました よろしく お願いします 住所を 変更したい ですが サイズ 交換は 可能でしょうか",
    "zh": "订单 已经 三天 没有 更新 物流 信息 请 帮忙 查询 包装 破损 客服 一直 无法 联系 付款 成功 但是 页面 显示 "
    "失败 谢谢 地址 需要 修改 发票 质量 很好",
    "ar": "الطلب لم يصل حتى الآن أرجو التحقق من الشحنة تم الدفع بالبطاقة التطبيق لا يعمل بعد التحديث شكرا لكم "
    "العنوان غير صحيح المنتج تالف في على",
    "el": "η παραγγελία δεν έφτασε ακόμη παρακαλώ ελέγξτε το δέμα πληρωμή με κάρτα απέτυχε ευχαριστώ πολύ για την "
    "απάντηση διεύθυνση προϊόν χθες και",
    "ko": "주문한 상품이 아직 도착하지 않았습니다 배송 상태를 확인해 주세요 결제 오류가 발생했습니다 포장이 파손되어 "
    "교환 가능한가요 감사합니다 주소 변경",
    "hi": "मेरा ऑर्डर अभी तक नहीं आया कृपया जाँच करें भुगतान हो गया है लेकिन ऐप में त्रुटि धन्यवाद पता बदलना",
}
LANGUAGES = list(VOCABULARY)
REFUNDS = {
    "ru": "Прошу оформить возврат денег.",
    "ja": "返金をお願いします。",
    "zh": "我要申请退款。",
    "ar": "أريد استرداد المبلغ.",
    "el": "Ζητώ επιστροφή χρημάτων.",
    "ko": "환불해 주세요.",
    "hi": "कृपया पैसे वापस करें।",
}
ASIDES = ["🙏", "😡😡", "📦", "https://shop.example/orders?tab=open&page=2", "C:\\Scans\\receipt.pdf", "\t1 x 24,90 €"]


@cache
def _sentences(language: str) -> list[tuple[str, int]]:
    """Sentences, each with its length in UTF-8."""
    rng = random.Random(language)
    words = _words(VOCABULARY[language])
    space, stop = ("", "。") if language in ("ja", "zh") else (" ", ". ")
    sentences = []
    for _ in range(4096):
        text = space.join(rng.choices(words, k=rng.randint(4, 15))).capitalize()
        x = rng.random()
        if x < 0.06:
            text = f'"{text}"'
        elif x < 0.14:
            text += f" {rng.choice(ASIDES)}"
        elif x < 0.2:
            text += f" #{rng.randrange(10**7)}"
        text += stop + rng.choices(["", "\n", "\n\n", "\r\n> "], [78, 10, 9, 3])[0]
        sentences.append((text, len(text.encode())))
    return sentences


def tickets(rng: random.Random, i: int) -> dict[str, object]:
    """A support ticket of 1 to 3 kB in UTF-8, in one of seven scripts."""
    language = _skewed(rng, LANGUAGES)
    sentences = _sentences(language)
    room = 850 + int(rng.random() ** 1.5 * 1600)
    parts = []
    while room > 0:
        text, size = sentences[rng.getrandbits(12)]
        parts.append(text)
        room -= size
    if rng.random() < 0.12:
        parts.insert(rng.randrange(len(parts)), REFUNDS[language] + " ")
    record: dict[str, object] = {
        "ticket": f"T-{4_100_000 + i}",
        "opened": _second(i * 3) + "+00:00",
        "channel": _skewed(rng, ("email", "web", "chat", "app")),
        "subject": _pick(rng, sentences)[0][:40].strip(),
        "body": "".join(parts),
        "lang": language,
        "rating": rng.randint(1, 5) if rng.random() < 0.4 else None,
        "reopened": rng.random() < 0.08,
    }
    if rng.random() < 0.2:
        record["attachments"] = [{"name": f"IMG_{rng.getrandbits(13):04}.jpg", "bytes": rng.getrandbits(22)}]
    return record


CARRIERS = ["Northway Freight", "Bluefen Cargo, Ltd.", "Ostrand Linie", "Trans Almería", "Kestrel & Heron"]
DEPOTS = _words("NLRTM DEHAM BEANR PLGDN ESVLC ITGOA FRLEH SEGOT GRPIR PTSIN IEDUB")
GOODS = [
    "machine parts",
    "paper rolls",
    "ceramic tiles",
    "fruit, chilled",
    "cotton fabric",
    'monitors 27"',
    "bolts, nuts, washers",
    "olive oil",
]
REMARKS = ["call before delivery", "gate 4, ask for a forklift", 'marked "fragile"', "seal replaced at customs"]
STATES = _words("delivered in_transit booked customs_hold returned")


def freight(rng: random.Random, i: int) -> dict[str, object]:
    """A row of a freight export with 16 columns. None stands for an empty cell."""
    bits = rng.getrandbits(64)
    grams = 500 + int(rng.expovariate(0.000002))
    state = _skewed(rng, STATES)
    return {
        "shipment": f"SH{26_000_000 + i}",
        "booked_at": _second(i // 6).replace("T", " "),
        "account": 10_000 + (bits & 16383),
        "carrier": _skewed(rng, CARRIERS),
        "origin": _skewed(rng, DEPOTS),
        "destination": DEPOTS[(bits >> 14 & 255) % 11],
        "postcode": f"{bits >> 22 & 65535:05}",
        "goods": GOODS[bits >> 38 & 7],
        "pieces": 1 + (bits >> 41 & 31),
        "weight_kg": grams / 1000,
        "charge": (1800 + grams // 23) / 100,
        "currency": "EUR" if bits >> 46 & 7 else "USD",
        "insured": "Y" if bits >> 49 & 3 == 0 else "N",
        "state": state,
        "transit_days": 1 + (bits >> 51 & 15) if state == "delivered" else None,
        "remark": REMARKS[bits >> 55 & 3] if bits >> 57 & 7 == 0 else None,
    }


FEW_KEY = "tier"
MANY_KEY = "api_key"
MEASURE = "duration_ms"

TIERS = _words("free starter team business enterprise")
ROUTES = _words("/v2/geocode /v2/tiles/{z}/{x}/{y} /v2/route /v2/places/search /v2/matrix /v1/geocode /v2/usage")
STATUSES = [200] * 26 + [204, 304, 400, 404, 429, 502]


def api_calls(rng: random.Random, i: int) -> dict[str, object]:
    """A metered API call. FEW_KEY has five values, MANY_KEY a million, and MEASURE three decimal places."""
    bits = rng.getrandbits(32)
    client = int(rng.random() * 1_000_000)
    record: dict[str, object] = {
        "ts": EPOCH * 1000 + i * 2 + (bits & 1),
        MANY_KEY: f"k_{(client + 1) * 0x9E3779B97F & 0xFFFFFFFFFF:010x}",
        FEW_KEY: TIERS[(0, 0, 0, 0, 0, 1, 1, 2, 2, 3, 4)[client % 11]],
        "method": "GET" if bits >> 1 & 7 else "POST",
        "route": _skewed(rng, ROUTES),
        "status": STATUSES[bits >> 4 & 31],
        MEASURE: (400 + int(rng.expovariate(0.00004)) * (1 if bits >> 9 & 31 else 25)) / 1000,
        "bytes_out": bits >> 16,
    }
    if bits >> 14 & 3 == 0:
        record["cache"] = {"hit": bits & 1 == 0, "age": bits >> 24}
    return record


@dataclass(frozen=True)
class Filter:
    """One condition in three languages. ClickHouse reads JSON as a String column `line`, and CSV by its columns."""

    shape: Shape
    rule: str
    clickhouse: str
    duckdb_columns: dict[str, str]
    duckdb: str
    clickhouse_columns: str = "line String"


FILTERS = [
    Filter(
        shape=rides,
        rule="event == 'ride_ended' && city in ['lyon', 'turin', 'ghent'] && fare > 6.5",
        clickhouse="JSONExtractString(line, 'event') = 'ride_ended'"
        " AND JSONExtractString(line, 'city') IN ('lyon', 'turin', 'ghent') AND JSONExtractFloat(line, 'fare') > 6.5",
        duckdb_columns={"event": "VARCHAR", "city": "VARCHAR", "fare": "DOUBLE"},
        duckdb="event = 'ride_ended' AND city IN ('lyon', 'turin', 'ghent') AND fare > 6.5",
    ),
    Filter(
        shape=audit_entries,
        rule="request.resource startsWith 'projects/prod-' && (response.status >= 500 || response.latency_ms > 120)",
        clickhouse="startsWith(JSONExtractString(line, 'request', 'resource'), 'projects/prod-')"
        " AND (JSONExtractInt(line, 'response', 'status') >= 500"
        " OR JSONExtractFloat(line, 'response', 'latency_ms') > 120)",
        duckdb_columns={"request": "STRUCT(resource VARCHAR)", "response": "STRUCT(status INTEGER, latency_ms DOUBLE)"},
        duckdb="starts_with(request.resource, 'projects/prod-')"
        " AND (response.status >= 500 OR response.latency_ms > 120)",
    ),
    Filter(
        shape=tickets,
        rule="channel != 'chat' && (body contains 'возврат' || body contains '返金')",
        clickhouse="JSONExtractString(line, 'channel') != 'chat'"
        " AND multiSearchAny(JSONExtractString(line, 'body'), ['возврат', '返金'])",
        duckdb_columns={"channel": "VARCHAR", "body": "VARCHAR"},
        duckdb="channel <> 'chat' AND (contains(body, 'возврат') OR contains(body, '返金'))",
    ),
    Filter(
        shape=freight,
        rule="state != 'delivered' && weight_kg >= 400 && goods contains 'chilled'",
        clickhouse="state != 'delivered' AND weight_kg >= 400 AND position(goods, 'chilled') > 0",
        duckdb_columns={
            "shipment": "VARCHAR",
            "booked_at": "TIMESTAMP",
            "account": "INTEGER",
            "carrier": "VARCHAR",
            "origin": "VARCHAR",
            "destination": "VARCHAR",
            "postcode": "VARCHAR",
            "goods": "VARCHAR",
            "pieces": "INTEGER",
            "weight_kg": "DOUBLE",
            "charge": "DOUBLE",
            "currency": "VARCHAR",
            "insured": "VARCHAR",
            "state": "VARCHAR",
            "transit_days": "INTEGER",
            "remark": "VARCHAR",
        },
        duckdb="state <> 'delivered' AND weight_kg >= 400 AND contains(goods, 'chilled')",
        clickhouse_columns="shipment String, booked_at DateTime, account Int32, carrier String, origin String,"
        " destination String, postcode String, goods String, pieces Int32, weight_kg Float64, charge Float64,"
        " currency String, insured String, state String, transit_days Nullable(Int32), remark Nullable(String)",
    ),
]

SYSTEM = "C:\\Windows\\System32\\"
PROGRAMS = [
    (SYSTEM, "svchost.exe", "-k netsvcs -p -s Schedule"),
    ("C:\\Program Files\\Browser\\", "browser.exe", "--type=renderer --lang=en-GB --renderer-client-id=#"),
    (SYSTEM, "conhost.exe", "0xffffffff -ForceV1"),
    (SYSTEM, "cmd.exe", '/d /c "C:\\Jobs\\nightly-#.bat"'),
    (SYSTEM + "WindowsPowerShell\\v1.0\\", "PowerShell.exe", "-NoProfile -File C:\\Jobs\\inventory.ps1 -Batch #"),
    ("C:\\Program Files\\Git\\cmd\\", "git.exe", "fetch --prune origin feature/#"),
    (SYSTEM, "rundll32.exe", "shell32.dll,Control_RunDLL desk.cpl"),
    (SYSTEM, "reg.exe", "query HKLM\\Software\\Policies /s"),
    (SYSTEM, "msiexec.exe", "/i C:\\Cache\\update-#.msi /qn"),
    (SYSTEM, "schtasks.exe", "/query /fo LIST"),
]
PARENTS = ["C:\\Windows\\explorer.exe", SYSTEM + "services.exe", SYSTEM + "svchost.exe", SYSTEM + "cmd.exe"]

# Each condition, with the fields that make an ordinary event meet it.
INCIDENTS: list[tuple[str, dict[str, object]]] = [
    (
        r"image endsWithCI '\powershell.exe', command contains ' -enc ' or command contains ' -EncodedCommand '",
        {"image": SYSTEM + "POWERSHELL.EXE", "command": "powershell -w hidden -enc ZQBjAGgAbwAgAGgAaQA="},
    ),
    (
        r"image endsWithCI '\certutil.exe', command contains '-urlcache'",
        {"image": SYSTEM + "certutil.exe", "command": "certutil -urlcache -f https://files.example/a.txt"},
    ),
    (
        r"parent.image endsWithCI '\winword.exe', not (image endsWithCI '\splwow64.exe')",
        {"parent": {"pid": 7412, "image": "C:\\Program Files\\Office\\WINWORD.EXE"}},
    ),
    (
        r"image startsWith 'C:\Users\Public', signed == false",
        {"image": "C:\\Users\\Public\\viewer.exe", "signed": False},
    ),
    (
        "command contains 'delete shadows' or command contains 'shadowcopy delete'",
        {"image": SYSTEM + "vssadmin.exe", "command": "vssadmin delete shadows /oldest"},
    ),
    (
        r"image endsWithCI '\whoami.exe', integrity == 'System'",
        {"image": SYSTEM + "whoami.exe", "command": "whoami /priv", "integrity": "System"},
    ),
    (
        r"image endsWithCI '\schtasks.exe', command contains '/create', not (user startsWith 'NT AUTHORITY')",
        {"image": SYSTEM + "schtasks.exe", "command": "schtasks /create /tn Sync /tr sync.bat", "user": "CORP\\temp"},
    ),
    ("entropy >= 7.6, image_bytes in [20000..90000]", {"entropy": 7.83, "image_bytes": 48_640}),
    ("user == 'Guest', session > 0", {"user": "Guest", "session": 3}),
    (
        "host startsWith 'dc-', command contains 'ntdsutil'",
        {"host": "dc-02", "image": SYSTEM + "ntdsutil.exe", "command": "ntdsutil snapshot"},
    ),
]


def process_events(rng: random.Random, i: int) -> dict[str, object]:
    """The start of a process on a Windows host. One in 50 meets one of the first ten detection rules."""
    bits = rng.getrandbits(64)
    folder, name, arguments = _skewed(rng, PROGRAMS)
    service = bits & 3 == 0
    record: dict[str, object] = {
        "type": "process.start",
        "ts": _stamp(i * 11),
        "host": f"{'ws' if bits >> 2 & 7 else 'srv'}-{bits >> 5 & 1023:04}",
        "user": "NT AUTHORITY\\SYSTEM" if service else f"CORP\\u{bits >> 5 & 1023}",
        "session": 0 if service else 1,
        "integrity": "System" if service else "Medium" if bits >> 15 & 7 else "High",
        "pid": 4 * (bits >> 18 & 8191),
        "image": folder + name,
        "command": f'"{folder}{name}" ' + arguments.replace("#", str(bits >> 31 & 4095)),
        "parent": {"pid": 4 * (bits >> 43 & 4095), "image": PARENTS[bits >> 55 & 3]},
        "md5": f"{rng.getrandbits(127):032x}",
        "signed": bits >> 57 & 31 != 0,
        "image_bytes": 512 * (40 + rng.getrandbits(13)),
        "entropy": (450 + rng.getrandbits(8)) / 100,
    }
    if rng.random() < 0.02:
        record.update(_pick(rng, INCIDENTS)[1])
    return record


SYLLABLES = _words("zor vex qua mim kry dra nox pul gax tev ryn bok shi lum fen jad")


def _quiet_condition(rng: random.Random, n: int) -> str:
    """Ordinary events meet parts of it, but never all: it needs a coined word, a hash or a range that none has."""
    word = "".join(rng.choices(SYLLABLES, k=rng.randint(3, 4)))
    program = rng.choice(PROGRAMS)[1].lower()
    flag = rng.choice(["-NoProfile", "/c", "/qn", "query", "-k"])
    size = 512 * rng.randrange(40, 8000)
    forms = [
        rf"image endsWithCI '\{program}', command contains '{word}'",
        rf"image endsWithCI '\{program}', command contains ' {flag} ', command contains '{word}.dll'",
        rf"image endsWithCI '\{word}.exe' or command contains 'Invoke-{word.title()}'",
        rf"image endsWithCI '\{word}.exe' or image endsWithCI '\{word}64.exe', not (user startsWith 'NT AUTHORITY')",
        rf"parent.image endsWithCI '\{word}.exe', image endsWithCI '\{program}', not (command contains '{flag}')",
        rf"image startsWith 'C:\ProgramData\{word}', signed == false",
        f"md5 == '{1 << 127 | rng.getrandbits(127):032x}' or md5 == '{1 << 127 | rng.getrandbits(127):032x}'",
        rf"integrity == 'High', user == 'CORP\adm-{word}', not (host startsWith 'srv-')",
        f"image_bytes in [{size}..{size + 512 * rng.randint(1, 60)}], entropy > 7.{90 + n % 10}",
        f"session == 0, command contains '{word}.example' or command contains 'pipe-{word}{n}'",
    ]
    return rng.choices(forms, [22, 12, 14, 10, 10, 7, 9, 4, 4, 8])[0]


def detection_rules(count: int) -> str:
    """A spec of `count` rules over `process_events`. Only the first ten ever fire."""
    rng = random.Random(4688)
    lines = ["# Detections for the start of a process", ""]
    for n in range(count):
        condition = INCIDENTS[n][0] if n < len(INCIDENTS) else _quiet_condition(rng, n)
        level = rng.choice(["low", "medium", "high", "critical"])
        lines += [
            f"$when process.start ({condition})",
            f"=> alert.raise (rule = 'PROC-{n + 1:05}', level = '{level}', host, pid, ts)",
            "",
        ]
    return "\n".join(lines)


AREAS = _words("billing claims rentals freight lending payroll returns travel energy tickets leasing repairs")
MARKETS = _words("nordic iberia alpine baltic benelux pacific andes levant balkan prairie")
SUBJECTS = _words("invoice deposit voucher booking contract parcel licence transfer renewal estimate dispute permit")

SHARED = """\
## Shared by every area

$val vat = 21%
$val blocked_countries = ['XA', 'XB', 'XC']

// Prices are stored net, and rounded only once.
$def with_vat(net) = round(net * (1 + vat), 2)
$def order_total(lines) = sum(lines map (l => l.qty * l.price))
"""


def _numbered(names: Sequence[str], n: int) -> str:
    return names[n % len(names)] + (str(n // len(names) + 1) if n >= len(names) else "")


def _rule(rng: random.Random, unit: str, subject: str, limit: int, tabled: bool) -> tuple[str, str]:
    """One rule, and the section of a story that tests it."""
    name = f"{unit}.{subject}"
    n = rng.randint(3, 40)
    kind = rng.randrange(6 if tabled else 5)
    if kind == 0:
        return (
            (
                f"Anything over the limit waits for a second signature.\n\n"
                f"$when {name}_submit (id, amount: Number)\n"
                f"=> $if (amount > {unit}_limit) review.open (id, queue = '{subject}', days = {n})\n"
                f"=> $else ledger.post (id, gross = with_vat(amount))\n"
            ),
            (
                f"$send {name}_submit (id = 'A-{n}', amount = {limit + n})\n"
                f"$expect review.open (queue == '{subject}', days == {n})\n$expect not ledger.post\n\n"
                f"$send {name}_submit (id = 'B-{n}', amount = 100)\n$expect ledger.post (gross == 121)\n"
            ),
        )
    if kind == 1:
        return (
            (
                f"// Members get {n}% off, before the handling fee.\n"
                f"$when {name}_quote (amount > 0, member ?= false)\n"
                f"=> (net = if member then amount * {100 - n}% else amount)\n"
                f"=> (payload = net + {unit}_fee(amount))\n"
            ),
            (
                f"$cases\n| amount | member | price |\n|--------|--------|-------|\n"
                f"| 100    | true   | {105 - n:<5} |\n| 400    | false  | 408   |\n\n"
                f"$send {name}_quote (amount = row.amount, member = row.member)\n$expect (payload == row.price)\n"
            ),
        )
    if kind == 2:
        return (
            (
                f"A reminder goes out after {n} days, unless the customer has **opted out**.\n\n"
                f"$when {name}_overdue (customer, days >= {n}, muted ?= false)\n"
                f'=> $if (not muted) mail.queue (to = customer.email, text = "Your {subject} is ${{days}} days late")\n'
            ),
            (
                f"$send {name}_overdue (customer = {{email: 'c{n}@mail.example'}}, days = {n + 2})\n"
                f"$expect mail.queue (text contains '{n + 2} days')\n"
            ),
        )
    if kind == 3:
        return (
            (
                f"$when {name}_screen (country, reference) {{\n"
                f"  if (country in blocked_countries || reference startsWith 'TMP-') {{\n"
                f"    diesel.throw (msg = '{subject} refused', code = 422)\n"
                f"  }} else {{\n    audit.note (reference, keep_months = {n}) // the legal minimum\n  }}\n}}\n"
            ),
            (
                f"$send {name}_screen (country = 'XB', reference = 'R-{n}')\n$expect error (code == 422)\n\n"
                f"$send {name}_screen (country = 'PT', reference = 'R-{n}')\n$expect audit.note (keep_months == {n})\n"
            ),
        )
    if kind == 4:
        return (
            (
                f"On closing:\n\n- the lines are added up\n- those of over {n} pieces are picked in bulk\n\n"
                f"$when {name}_close (id, lines: Array)\n"
                f"=> (net = order_total(lines), bulk = lines filter (l => l.qty > {n}))\n"
                f"=> $if (bulk is not empty) stock.pick (skus = bulk map (l => l.sku))\n"
                f"=> ledger.post (id, gross = with_vat(net))\n"
            ),
            (
                f"$send {name}_close (id = 'C-{n}', lines = [{{sku: 'crate', qty: 50, price: 4}}])\n"
                f"$expect stock.pick then ledger.post\n$expect ledger.post (gross == 242)\n"
            ),
        )
    return (
        (
            f"$when {name}_route (amount: Number, urgent: Boolean)\n"
            f"=> desk.assign (team = {unit}_team(amount, urgent), within = {n}h)\n"
        ),
        f"$send {name}_route (amount = {limit}, urgent = true)\n$expect desk.assign (team == 'senior')\n",
    )


def project(rules: int, files: int) -> dict[str, str]:
    """File name to text: `rules` rules spread over `files` specs, and a story for each spec."""
    if not 0 < files <= rules:
        raise ValueError("a project needs a file, and a rule for each file")
    rng = random.Random(2026)
    result = {}
    for f in range(files):
        area, market = AREAS[f % len(AREAS)], _numbered(MARKETS, f // len(AREAS))
        unit = f"{area}_{market}"
        limit = 250 * rng.randint(4, 36)
        tabled = f % 4 == 0
        spec = [
            f"# {area.title()}: {market}\n\nThe {area} team owns these rules. Amounts are in euros, before tax.\n",
            f"$val {unit}_limit = {limit} // reviewed each quarter\n$def {unit}_fee(amount) = max(5, amount * 2%)\n",
        ]
        if tabled:
            spec.append(
                f"$table {unit}_team (amount: Number, urgent: Boolean) : (team)\n"
                "| amount      | urgent | team    |\n|-------------|--------|---------|\n"
                f"| < 200       | -      | robot   |\n| [200..{limit}) | false  | general |\n"
                f"| [200..{limit}) | true   | express |\n| >= {limit}     | -      | senior  |\n"
            )
        if f == 0:
            spec.append(SHARED)
        story = [f"# What {area} promises in {market}\n"]
        for k in range(rules // files + (f < rules % files)):
            subject = _numbered(SUBJECTS, k)
            rule, section = _rule(rng, unit, subject, limit, tabled)
            spec.append(f"## {subject.title()}\n\n{rule}")
            story.append(f"## The {subject} is handled as agreed\n\n{section}")
        result[f"specs/{area}/{market}.spec"] = "\n".join(spec)
        result[f"stories/{area}/{market}.story"] = "\n".join(story)
    return result
