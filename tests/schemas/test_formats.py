import calendar
import datetime as dt
import ipaddress
import re
from random import Random
from typing import Annotated
from uuid import UUID

import pydantic as p
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic.types import UuidVersion

from structgen.schemas.formats import FORMATS, format_pattern, url_pattern
from structgen.schemas.regex.search import matches
from tests.support.walks import walk

WALKS = 30
TYPES = {
    "date": dt.date,
    "time": dt.time,
    "date-time": p.AwareDatetime,
    "duration": dt.timedelta,
    "email": p.EmailStr,
    "idn-email": p.EmailStr,
    "ipv4": ipaddress.IPv4Address,
    "ipv6": ipaddress.IPv6Address,
    "uri": p.AnyUrl,
    "iri": p.AnyUrl,
    "uuid": UUID,
    "regex": re.Pattern,
    **{f"uuid{n}": Annotated[UUID, UuidVersion(n)] for n in (1, 3, 4, 5, 6, 7, 8)},
    "name-email": p.NameEmail,
    "ipv4interface": ipaddress.IPv4Interface,
    "ipv6interface": ipaddress.IPv6Interface,
    "ipv4network": ipaddress.IPv4Network,
    "ipv6network": ipaddress.IPv6Network,
    "ipvanyaddress": p.IPvAnyAddress,
    "ipvanyinterface": p.IPvAnyInterface,
    "ipvanynetwork": p.IPvAnyNetwork,
    "base64": p.Base64Bytes,
    "base64url": p.Base64UrlBytes,
    "base64-ascii": p.Base64Str,
    "base64url-ascii": p.Base64UrlStr,
    "any-time": dt.time,
    "naive-time": dt.time,
    "aware-time": dt.time,
    "any-date-time": dt.datetime,
    "naive-date-time": p.NaiveDatetime,
    "aware-date-time": p.AwareDatetime,
    "timedelta": dt.timedelta,
    "url": p.AnyUrl,
    "http-url": p.HttpUrl,
}
CHECKER = Draft202012Validator.FORMAT_CHECKER

# For each format: what must be sayable, and what must not.
EXAMPLES = {
    "date-time": ("2024-02-29T23:59:59.123+05:30", "2024-01-01T10:00:00 2024-01-01T23:59:60Z"),
    "any-date-time": ("2024-01-01T10:00 0001-01-01T00:00:00Z", "2024-01-01T10:00:00+24:00"),
    "duration": ("P3D PT1H30M P1Y2M3DT4H5M6.5S P2W PT86400S", "P PT P1DT P9999999999D"),
    "email": (
        "a@example.com first.o'neil+tag@mail.example.co.uk zoë@müller.de 太郎@例え.jp",
        "a@b a@b.test a..b@c.de a@-b.de a@ab--c.de a@b.123",
    ),
    "hostname": ("localhost 3com.com xn--bcher-kva.example", "-a.com a..b a_b.com"),
    "idn-hostname": ("bücher.example 例え.テスト", "ab--c.de -a.de"),
    "uri": (
        "https://u:p@example.com:8080/a%20b/?q=1&r=/x#top http://[::1]/ http://10.0.0.1 "
        "mailto:a@b.de urn:isbn:0451450523 file:///etc/hosts s3://my_bucket/key",
        "http://a:65536 http://a.1 http://xn--a.com http: /a http://a/%zz http://a/é",
    ),
    "uri-reference": ("../a?b#c #/$defs/x //example.com/a https://a.de", "a|b 1:b %"),
    "iri-reference": ("wiki/東京", "a<b"),
    "http-url": ("https://de.wikipedia.org/wiki/Köln http://münchen.de/?a[]=1", "ftp://a.de"),
    "uri-template": ("/users/{id}{?q,page} {+base}/x{/path*}", "{ {a}} {}"),
    "json-pointer": ("/a~1b/0 /", "a /~2"),
    "relative-json-pointer": ("0 1/a 2#", "01 /a"),
    "regex": (r"^[A-Za-z0-9_-]{3,16}$ (a|b(c+)?)*\.\d{2} .*", "( a** [z-a] a{3,2} \\"),
    "ipv4network": ("10.0.0.0/8 192.168.1.128/25 0.0.0.0/0", "10.0.0.1/8 10.0.0.0/33"),
    "ipv6network": ("2001:db8::/32 fe80::/10 ::/0 ::1/128", "fe80::/8 ::1/64"),
    "hex-bytes": ("00ff", "0 zz"),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", [n for n in FORMATS if n in TYPES or n in CHECKER.checkers])
def test_whatever_is_written_is_valid(name):
    adapter, random = p.TypeAdapter(TYPES.get(name, str)), Random(0)
    for _ in range(WALKS):
        text = walk(format_pattern(name), random, random.choice([20, 60, 300]))
        adapter.validate_python(text)
        assert CHECKER.conforms(text, name), text


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(name):
    good, bad = (texts.split() for texts in EXAMPLES[name])
    assert [text for text in good + bad if matches(format_pattern(name), text)] == good


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("date", st.dates()),
        ("any-date-time", st.datetimes(timezones=st.sampled_from([None, dt.UTC]))),
        ("any-time", st.times()),
        ("timedelta", st.timedeltas(dt.timedelta(days=-(10**8)), dt.timedelta(days=10**8))),
        ("ipvanyaddress", st.ip_addresses()),
        ("uuid4", st.uuids(version=4)),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=50)
@given(data=st.data())
def test_what_pydantic_writes_can_be_said(name, values, data):
    text = p.TypeAdapter(TYPES[name]).dump_python(data.draw(values), mode="json")
    assert matches(format_pattern(name), text)


def test_leap_years_are_exact():
    said = [year for year in range(10_000) if matches(format_pattern("date"), f"{year:04}-02-29")]
    assert said == [year for year in range(1, 10_000) if calendar.isleap(year)]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (p.FileUrl, {"schemes": ["file"]}),
        (p.PostgresDsn, {"schemes": ["postgresql"], "host_required": True}),
        (p.AnyHttpUrl, {"schemes": ["https"], "strict": True}),
    ],
)
def test_urls_by_scheme(kind, options):
    adapter, random = p.TypeAdapter(kind), Random(0)
    for _ in range(WALKS):
        url = adapter.validate_python(
            walk(url_pattern(**options), random), strict="strict" in options
        )
        assert url.scheme in options["schemes"]


def test_an_unknown_format_has_no_pattern():
    assert format_pattern("colour") is None
