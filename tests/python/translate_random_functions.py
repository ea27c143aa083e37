"""Writes random functions of four coordinates, as source text.

Their floats meet only operations that IEEE 754 fixes, so that no rounding can turn a branch.
"""

import random

INTEGERS, FLOATS = ("i", "j", "k"), ("a", "b", "c")
# These are ints on some paths and floats on others.
EITHER = ("u", "v")


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.counters: list[str] = []
        self.loops = 0

    def choose(self, depth: int, leaves: list[str], forms: list[str]) -> str:
        is_leaf = depth <= 0 or self.random.random() < 0.2
        return self.fill(self.random.choice(leaves if is_leaf else forms), depth - 1)

    def fill(self, form: str, depth: int) -> str:
        """Puts an expression for each I, F and B."""
        makers = {"I": self.integer, "F": self.real, "B": self.truth}
        return "".join(makers[each](depth) if each in makers else each for each in form)

    def integer(self, depth: int) -> str:
        leaves = [*INTEGERS, *self.counters * 2, str(self.random.randint(-4, 9)), "len(items)", "n"]
        forms = [
            "(I + I)",
            "(I - I)",
            "(I * I % 1009)",
            "(I // (I or 3))",
            "(I % (I or -5))",
            "(I % 8)",
        ]
        forms += [
            "(I // 4)",
            "(-I)",
            "abs(I)",
            "min(I, I)",
            "max(I, I)",
            "(I if B else I)",
            "(I & I)",
        ]
        forms += ["int(clamp(F))", "round(clamp(F))", "math.floor(clamp(F))", "int(B)", "(I ^ I)"]
        forms += [
            "(I and I)",
            "(I >> 1)",
            "counts[I % 3]",
            "(3, 1, -4)[I % 6 - 3]",
            "((I % 7) ** 2)",
        ]
        forms += ["sum(t * I for t in range(I % 5) if t != I)"]
        return f"({self.choose(depth, leaves, forms)})"

    def real(self, depth: int) -> str:
        leaves = [*FLOATS, *EITHER, repr(self.random.randint(-30, 30) / 8), "scale", "(x[0] - 0.5)"]
        forms = ["(F + F)", "(F - F)", "(F * F)", "(F / (F or 2.0))", "(F + I)", "(I / (I or 7))"]
        forms += [
            "(F // 0.75)",
            "(F % -1.5)",
            "abs(F)",
            "min(F, F)",
            "max(F, I)",
            "(F if B else F)",
        ]
        forms += ["math.sqrt(abs(F))", "float(row[I % 4])", "items[I % len(items)]", "clamp(F)"]
        forms += [
            "float(table[I % 40])",
            "float(np.max(row[I % 3:] * F))",
            "(F or F)",
            "early(F, I)",
        ]
        forms += ["max([F * t for t in range(1 + I % 3)])"]
        if self.random.random() < 0.04:
            forms = [
                "(F / I)",
                "math.sqrt(F + 2)",
                "items[I]",
                "float(row[I])",
                "(I % I + 0.5)",
                "late",
            ]
        return f"({self.choose(depth, leaves, forms)})"

    def truth(self, depth: int) -> str:
        forms = ["I < I", "I == I", "I != I", "I >= I", "F < F", "F >= I", "I <= I < I", "not B"]
        forms += ["B and B", "B or B", "I in (1, 2, n)"]
        return f"bool({self.choose(depth, ['x[1] < 0.5', 'i > 0', 'mark is None'], forms)})"

    def statement(self, depth: int) -> list[str]:
        pick = self.random.choice
        if depth > 0 and self.random.random() < 0.45:
            return self.branch(depth) if self.random.random() < 0.5 else self.loop(depth)
        whole, real, either = pick(INTEGERS), pick(FLOATS), pick(EITHER)
        forms = [f"{whole} = I % 2003 - 1000", f"{whole} += I % 5", f"{whole} -= 1", "i, j = j, i"]
        forms += [f"{real} = float(clamp(F))", f"{either} = I % 99", f"{either} += clamp(F)"]
        forms += [
            "a, b, c = b, c, a",
            "row[I % 4] = clamp(F)",
            "items.append(clamp(F))",
            "late = clamp(F)",
        ]
        forms += ["items[I % len(items)] = clamp(F)", "counts[I % 3] += 1", "row[1:] = row[:-1]"]
        forms += ["row = row / 2 + clamp(F)", "row, spare = spare, row", "row *= -0.5", "mark = I"]
        forms += ["if len(items) > 1: items.pop()", "if B: return [F] * 12", "if B: mark = None"]
        forms += ["if B: break", "if B: continue"] * 2 * bool(self.counters)
        return [self.fill(pick(forms), 2)]

    def block(self, depth: int, most: int = 3) -> list[str]:
        count = self.random.randint(1, most)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth - 1)]

    def branch(self, depth: int) -> list[str]:
        lines = [self.fill("if B:", 2), *self.block(depth)]
        return lines + (["else:", *self.block(depth)] if self.random.random() < 0.5 else [])

    def loop(self, depth: int) -> list[str]:
        self.loops += 1
        name = f"n{self.loops}"
        heads = [f"for {name} in range({ends}):" for ends in ("3", "17", "I % 6", "I % 9, -2, -2")]
        heads += [f"for {name}, c in enumerate(items[:5]):"]
        heads += [f"{name} = 0\nwhile {name} < 9 and B:\n    {name} += 1"]
        lines = self.fill(self.random.choice(heads), 1).split("\n")
        self.counters.append(name)
        lines += self.block(depth)
        self.counters.pop()
        return lines + (["else:", *self.block(1, 1)] if self.random.random() < 0.2 else [])


START = """\
import math
import numpy as np
scale, n, table = 1.25, 5, np.arange(40) / 16 - 1

def clamp(value):
    return max(min(value, 1000.0), -1000.0)

def early(value, count):
    for t in range(count % 4):
        if value > t:
            return value - t
    return 0

def function(x):
    x = x.tolist()
    i, j, k = int(x[0] * 20) - 10, int(x[1] * 5), 2
    a, b, c, u, v, mark = x[2], 4 * x[3] - 2, 0.5, 0, 1.5, None
    row, spare, items, counts = np.array(x), np.zeros(4), [x[0], 2.0], [0, 0, 0]
    if x[3] > 0.2:
        late = 1.0
"""
END = "    return [i, j, k, a, b + c, u, v, row[0] - row[3], "
END += "spare[1], sum(items), counts[1], mark or 0]\n"


def source_of(seed: int) -> str:
    writer = Writer(seed)
    lines = [line for _ in range(4) for line in writer.block(3, 1)]
    return START + "".join(f"{line}\n" for line in lines) + END
