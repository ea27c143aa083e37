"""A user's names, and the C identifiers that stand for them in a job.

An identifier spells out its name, so that a run file needs no list of them.
"""

import enum
import numbers
import re

MARK = "named__"
# Those that sampler/job/keys.cpp refuses.
C_KEYWORDS = frozenset(
    """
    asm auto bool break case char const continue default do double else enum extern false float for
    goto if inline int long register restrict return short signed sizeof static struct switch true
    typedef typeof union unsigned void volatile while _Alignas _Alignof _Atomic _Bool _Complex
    _Generic _Imaginary _Noreturn _Static_assert _Thread_local
    """.split()  # noqa: SIM905
)
_SPELT = re.compile(MARK + r"((?:[A-Za-z0-9]|_(?:10|[0-9a-f])?[0-9a-f]{1,4}_)*)")


def name_of_key(key: object) -> str:
    """That of the output which a dict holds under this key."""
    if isinstance(key, str):
        return str.__str__(key)  # also of an enum
    if isinstance(key, enum.Enum):
        return str(key.name)
    if isinstance(key, numbers.Real):
        return str(key)
    raise TypeError(f"the key {key!r} names no output; use strings, numbers or enums as keys")


def stem_of(name: str) -> str:
    """Without the indices of an array's element."""
    return re.sub(r"(?:\[[0-9]+\])+\Z", "", name)


def c_name(name: str) -> str:
    """Such as `named__max_20_load[3]` for "max load[3]". Most names stay as they are."""
    stem = stem_of(name)
    if stem.isascii() and stem.isidentifier() and stem not in C_KEYWORDS and MARK not in stem:
        return name
    spelt = re.sub(r"[^A-Za-z0-9]", lambda letter: f"_{ord(letter[0]):x}_", stem)
    return MARK + spelt + name[len(stem) :]


def with_own_names(text: str) -> str:
    """Undoes `c_name`, wherever in the text it was used."""

    def own(spelt: re.Match[str]) -> str:
        name = re.sub(r"_([0-9a-f]+)_", lambda code: chr(int(code[1], 16)), spelt[1])
        return name if c_name(name) == spelt[0] else spelt[0]

    return _SPELT.sub(own, text)
