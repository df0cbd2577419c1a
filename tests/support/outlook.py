"""Outlook's files with exactly the properties asked for.

An item is a dict from a property's number, or from a named one's set and number, to its value.
It may also have "recipients" and "attachments", and an attachment may have a "message".
"""

import struct
from datetime import UTC, datetime, timedelta

import compressed_rtf

CLASS, SUBJECT, BODY, RTF, HTML, ATTACHED = 0x1A, 0x37, 0x1000, 0x1009, 0x1013, 0x3701
_END, _FREE, _TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD
_OFFICE_GUID = bytes.fromhex("00000000c000000000000046")  # after the number of a set


class Ansi(bytes):
    """A string in a code page."""


def attached(name, data, more=None):
    return {0x3705: 1, 0x3707: name, ATTACHED: data} | (more or {})


def packed(rtf):
    return compressed_rtf.compress(rtf.encode("latin-1"))


def msg(item):
    names = []
    tree = _folder(item, names, 32)
    tree["__nameid_version1.0"] = {
        "__substg1.0_00020102": b"".join(_guid(group) for group, _ in names),
        "__substg1.0_00030102": b"".join(
            struct.pack("<IHH", own, 2 * (3 + at), at) for at, (_, own) in enumerate(names)
        ),
    }
    return compound(tree)


def tnef(item):
    data = b"\x78\x9f\x3e\x22\1\0" + _attribute(1, 0x69003, _listed(item))
    rows = [_listed(each) for each in item.get("recipients", [])]
    data += _attribute(1, 0x69004, struct.pack("<I", len(rows)) + b"".join(rows))
    for each in map(dict, item.get("attachments", [])):
        data += _attribute(2, 0x69002, bytes(14))
        if ATTACHED in each:
            data += _attribute(2, 0x6800F, each.pop(ATTACHED))
        data += _attribute(2, 0x69005, _listed(each))
    return data


def compound(tree):
    """A compound file of up to 6 MiB. In `tree`, a folder is a dict and a stream is bytes."""
    sectors, table, small, small_table, entries = bytearray(), [], bytearray(), [], []

    def store(data, pool=sectors, links=table, size=512):
        first, count = len(links), -(-len(data) // size)
        pool += data.ljust(count * size, b"\0")
        links += [*range(first + 1, first + count), _END][:count]
        return first if count else _END

    def add(members):
        """Siblings form a binary tree. Returns the number of its top."""
        if not members:
            return _FREE
        name, content = members[middle := len(members) // 2]
        entries.append(None)
        own = len(entries) - 1
        sides = add(members[:middle]), add(members[middle + 1 :])
        if isinstance(content, dict):
            inner = sorted(content.items(), key=lambda pair: (len(pair[0]), pair[0].upper()))
            entries[own] = [name, 1, *sides, add(inner), 0, 0]
        else:
            start = store(content, *(() if len(content) >= 4096 else (small, small_table, 64)))
            entries[own] = [name, 2, *sides, _FREE, start, len(content)]
        return own

    add([("Root Entry", tree)])
    entries[0][1], entries[0][5:] = 5, (store(bytes(small)), len(small))
    small_start = store(_numbers(small_table, 128))
    directory = store(
        b"".join(
            struct.pack("<64sHBx3I36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, *rest)
            for name, *rest in entries
        )
    )
    own = range(len(table), len(table) + len(table) // 127 + 1)
    header = struct.pack(
        "<8s16x5H10x8I",
        *(bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, len(own), directory, 0, 4096),
        *(small_start, -(-len(small_table) // 128), _END, 0),
    )
    return header + _numbers(own, 109) + sectors + _numbers(table + [_TABLE] * len(own), 128)


def _numbers(numbers, multiple):
    filled = [*numbers, *[_FREE] * (-len(numbers) % multiple)]
    return struct.pack(f"<{len(filled)}I", *filled)


def _guid(group):
    return struct.pack("<I", group) + _OFFICE_GUID


def _typed(value):
    if isinstance(value, datetime):
        ticks = (value - datetime(1601, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1) * 10
        return 0x40, struct.pack("<Q", ticks)
    if isinstance(value, int):
        return 0x03, struct.pack("<I", value)
    if isinstance(value, str):
        return 0x1F, value.encode("utf-16-le")
    return 0x1E if isinstance(value, Ansi) else 0x102, value


def _folder(item, names, header_size):
    tree, listed = {}, b""
    for key, value in item.items():
        if key == "message":
            tree["__substg1.0_3701000D"] = _folder(value, names, 24)
        elif isinstance(key, str):
            prefix = {"recipients": "__recip", "attachments": "__attach"}[key]
            for at, each in enumerate(value):
                tree[f"{prefix}_version1.0_#{at:08X}"] = _folder(each, names, 8)
        else:
            if isinstance(key, tuple):
                names.append(key)
            number = key if isinstance(key, int) else 0x7FFF + len(names)
            kind, data = _typed(value)
            if isinstance(value, str | bytes):
                tree[f"__substg1.0_{number:04X}{kind:04X}"] = data
                data = struct.pack("<I", len(data) + {0x1E: 1, 0x1F: 2}.get(kind, 0))
            listed += struct.pack("<HHI8s", kind, number, 6, data)
    counts = [len(item.get(name, [])) for name in ("recipients", "attachments")]
    header = struct.pack("<8x4I8x", *counts, *counts)[:header_size]
    return tree | {"__properties_version1.0": header + listed}


def _attribute(level, name, data):
    return struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) % 2**16)


def _listed(item):
    properties = []
    for key, value in item.items():
        if key in ("recipients", "attachments"):
            continue
        kind, data = (0x0D, _guid(0x20307) + tnef(value)) if key == "message" else _typed(value)
        if not isinstance(value, int | datetime):
            data = struct.pack("<II", 1, len(data)) + data + bytes(-len(data) % 4)
        if isinstance(key, tuple):
            name = b"\0\x80" + _guid(key[0]) + struct.pack("<II", 0, key[1])
        else:
            name = struct.pack("<H", ATTACHED if key == "message" else key)
        properties.append(struct.pack("<H", kind) + name + data)
    return struct.pack("<I", len(properties)) + b"".join(properties)
