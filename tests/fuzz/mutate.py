"""Making a bad input out of a good one."""

import copy
import json
import re

# JSON as it is written, since Python cannot write all of it.
ODD = [
    *("null", "true", "0", "-1", "0.5", "[]", "{}", "[null]", '["a", 1]', '{"a": {}}'),
    *("NaN", "Infinity", "-Infinity", "1e308", "-1e308", "1e999", "1e-320", "1e12", "-1e15"),
    *(str(2**63 - 1), str(2**63), str(-(2**64)), "9" * 400, "9" * 5000),
    *('""', '" "', '"\\u0000"', '"\\ud800"', '"a\\udc80"', '"../.."', '"-x"'),
    *('"0001-01-01T00:00:00+23:59"', '"9999-12-31T23:59:59-23:59"', '"0001-01-01T00:00:00"'),
]
PIECES = [
    *"0 1 9 12 31 60 99 0000 0001 2026 9999 1781100000 : . , - + / * ? ( ) [ { \\ \" ' _ |".split(),  # noqa: SIM905
    *(" ", "\n", "\0", "\ud800", "\x1b[", "\x1b]", "٣", "²", "İ", "ſ", "µ", "\\u0000", "(?u)"),
    *("resets ", "try again ", "in ", "at ", "less than ", "limit ", "reached ", "quota "),
    *("Feb 29", "Mon ", "tomorrow ", "pm", "T", "Z", "UTC", "Etc/", "h", "days", "y", "wl-"),
    *("0001-01-01", "9999-12-31", "23:59", "+23:59", "-24:60"),
]


def of_text(chance, text):
    """Put pieces in or take some out. A long run is what a slow pattern chokes on."""
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        start = chance.randint(0, len(text))
        end = start + chance.choice([0, 0, 1, 2, 4, 10])
        piece = chance.choice([chance.choice(PIECES), text[max(0, start - 8) : end], ""])
        length = chance.choices([0, 70, 900, 15_000, 300_000], [70, 20, 6, 3, 1])[0]
        text = text[:start] + piece * (1 + length // (len(piece) or 1)) + text[end:]
    return text


def of_words(chance, seeds):
    return of_text(chance, chance.choice(seeds)).encode(errors="surrogatepass")


def of_rows(chance, seeds):
    """JSON lines with other values under a few names, and now and then with damaged bytes."""
    rows, written = copy.deepcopy(chance.choice(seeds)), []
    places = {}
    for holder, key in _places(rows):
        places.setdefault(key, []).append(holder)
    for key in chance.choices(list(places), k=chance.randint(1, 2 + len(places) // 10)):
        holders = places[key] if chance.random() < 0.5 else [chance.choice(places[key])]
        written.append(_instead_of(chance, holders[0][key]))
        for holder in holders:
            holder[key] = f"<<{len(written) - 1}>>"
    text = "".join(json.dumps(row) + "\n" for row in rows)
    if chance.random() < 0.2:  # which leaves the name out
        text = text.replace(f"{json.dumps(chance.choice(list(places)))}:", '"other":')
    data = bytearray(re.sub(r'"<<(\d+)>>"', lambda found: written[int(found[1])], text).encode())
    for _ in range(chance.choice([0, 0, 0, 0, 1, 5])):
        data[chance.randrange(len(data))] = chance.randrange(256)
    return bytes(data)


def _instead_of(chance, value):
    if isinstance(value, str) and chance.random() < 0.4:
        return json.dumps(of_text(chance, value))
    if chance.random() < 0.1:  # the first depth is one that Python can just read
        depth = chance.choice([900, 100_000])
        opening, closing = chance.choice([("[", "]"), ('{"a":', "}")])
        return f"{opening * depth}0{closing * depth}"
    return chance.choice(ODD)


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
