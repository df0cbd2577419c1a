"""IP addresses, host names and e-mail addresses."""

from __future__ import annotations

from functools import cache

from structgen.schemas.formats.compose import at_most, row
from structgen.schemas.numbers.digits import whole_between
from structgen.schemas.regex.tree import Regex, both, either, literal, negate, optional, repeat

_GROUP = "[0-9a-fA-F]{1,4}"
_ATOM = "a-zA-Z0-9!#$%&'*+/=?^_`{|}~\\-"
# Letters that IDNA takes as they are, none of them written from right to left.
_LATIN = "\xdf-\xf6\xf8-\xffāăąćčďđēėęěğīįıķĺļľłńņňōőœŕřśşšţťūůűųźżžșț"
_OTHER_SCRIPTS = (
    "\u03ac-\u03ce\u0430-\u045f\u3041-\u3096\u30a1-\u30fa\u30fc\u4e00-\u9fa5\uac00-\ud7a3"
)
_CAPITALS = "\xc0-\xd6\xd8-\xdeČĐŁŘŚŞŠŻŽ\u0410-\u042f"
_SPECIAL_USE = "(?i)arpa|invalid|local|localhost|onion|test"


@cache
def ipv4() -> Regex:
    octet = whole_between(0, 255)
    return row(octet, repeat(row(r"\.", octet), 3, 3))


@cache
def ipv6() -> Regex:
    group = row(_GROUP)
    lead = row(group, ":")

    def groups(most: int) -> Regex:
        """Up to `most` groups, of which the last two may be an IPv4 address."""
        plain = optional(repeat(lead, 0, most - 1), group)
        return either(plain, row(repeat(lead, 0, most - 2), ipv4()))

    full = row(repeat(lead, 6, 6), either(row(lead, group), ipv4()))
    shortened = (row(repeat(lead, count, count), ":", groups(7 - count)) for count in range(1, 8))
    return either(full, row("::", groups(7)), *shortened)


def interface(address: Regex, bits: int) -> Regex:
    return row(address, optional(row("/", whole_between(0, bits))))


@cache
def ipv4_network() -> Regex:
    """The bits beyond the prefix are zero."""
    lead = row(whole_between(0, 255), r"\.")
    options = [ipv4(), row(r"0\.0\.0\.0/0")]
    for bits in range(1, 33):
        whole, spare = (bits - 1) // 8, -bits % 8
        last = either(*(literal(str(value)) for value in range(0, 256, 1 << spare)))
        zeros = literal(f"{'.0' * (3 - whole)}/{bits}")
        options.append(row(repeat(lead, whole, whole), last, zeros))
    return either(*options)


@cache
def ipv6_network() -> Regex:
    """Some groups, `::` and a prefix that covers their set bits; or a single address."""
    lead = row(_GROUP, ":")
    options = [row(ipv6(), "(/128)?"), row("::/", whole_between(0, 128))]
    for whole in range(7):
        endings = [row(_GROUP, "::/", whole_between(16 * whole + 16, 128))]
        for spare in range(1, 16):
            zeros, stride = spare // 4, 1 << spare % 4
            digit = "".join(f"{value:x}{value:X}" for value in range(0, 16, stride))
            last = f"[0-9a-fA-F]{{0,{3 - zeros}}}[{digit}]0{{{zeros}}}"
            endings.append(row(last, literal(f"::/{16 * whole + 16 - spare}")))
        options.append(row(repeat(lead, whole, whole), either(*endings)))
    return either(*options)


def hostname() -> Regex:
    rest = "([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
    return at_most(253, rf"([a-zA-Z0-9]{rest}\.)*[a-zA-Z0-9]{rest}")


def idn_hostname() -> Regex:
    return either(at_most(253, _labels(_ascii_label())), at_most(50, _labels(_any_label())))


@cache
def unicode_label() -> Regex:
    """Short enough for its Punycode to fit a label's 63 bytes."""
    return either(_label(f"a-z0-9{_LATIN}", 24), _label(f"a-z0-9{_OTHER_SCRIPTS}", 12))


@cache
def top_level_domain(*, unicode: bool) -> Regex:
    """Letters only, since URL parsers take a host that ends in a number for an IPv4 address."""
    return row(f"[a-zA-Z]{{2,24}}|[{_OTHER_SCRIPTS}]{{2,8}}" if unicode else "[a-zA-Z]{2,24}")


@cache
def email() -> Regex:
    def address(atom: str, local: int, label: Regex, unicode: bool) -> Regex:
        ending = both(top_level_domain(unicode=unicode), negate(row(_SPECIAL_USE)))
        mailbox = at_most(local, rf"[{atom}]+(\.[{atom}]+)*")
        return row(mailbox, "@", repeat(row(label, r"\."), 1), ending)

    letters = _ATOM + _LATIN + _OTHER_SCRIPTS + _CAPITALS
    # The limits are in bytes, of which another script's letter takes several.
    return either(
        at_most(254, address(_ATOM, 64, _ascii_label(), unicode=False)),
        at_most(50, address(letters, 21, _any_label(), unicode=True)),
    )


def name_email() -> Regex:
    word = f"[a-zA-Z0-9'_{_LATIN}{_OTHER_SCRIPTS}{_CAPITALS}-]{{1,40}}"
    return either(email(), row(f"({word} ){{1,8}}<", email(), ">"))


def _labels(label: Regex) -> Regex:
    return row(label, repeat(row(r"\.", label)))


def _ascii_label() -> Regex:
    return _label("a-zA-Z0-9", 63)


def _any_label() -> Regex:
    return either(_ascii_label(), unicode_label())


def _label(letters: str, longest: int) -> Regex:
    """Hyphens stand only inside, and not in both the third and fourth place, as in `xn--`."""
    end, inner = row(f"[{letters}]"), row(f"[{letters}-]")
    middle = row(inner, either(row(end, inner), row("-", end)), repeat(inner, 0, longest - 5))
    return row(end, optional(either(repeat(inner, 0, 2), middle), end))
