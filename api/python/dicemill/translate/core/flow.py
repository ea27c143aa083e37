"""A function's basic blocks, its loops, and which variables each block may still read."""

from .bytecode import JUMPS, Code
from .values import Unsupported

ENDS = (*JUMPS, "return", "yield", "raise", "unknown")
READS = ("load", "load_cell", "store_cell", "make_cell", "set_aside", "delete")


class Flow:
    """A block is named by its first instruction. A generator resumes at a `start` of its own."""

    def __init__(self, code: Code, start: int) -> None:
        self.code = code
        steps = code.instructions
        firsts = {0} | {i + 1 for i, step in enumerate(steps) if step.operation in ENDS}
        firsts |= {step.argument[-1] for step in steps if step.operation in JUMPS}
        ordered = sorted(firsts | {len(steps)})
        self.ends = dict(zip(ordered, ordered[1:], strict=False))
        self.live = self._find_live()

        # Each block comes after all that lead to it, but for the jumps that close loops.
        self.order: list[int] = []
        back_jumps = self._search(start)
        # The blocks of each loop, in that order, by the first of them.
        self.loops: dict[int, list[int]] = {}
        for head in {head for _, head in back_jumps}:
            members = self._reaching(head, [tail for tail, to in back_jumps if to == head])
            if start in members and start != head:
                raise Unsupported("a loop can be entered in two places")
            self.loops[head] = [block for block in self.order if block in members]

    def successors(self, block: int, through_yield: bool = False) -> list[int]:
        end = self.ends[block]
        last = self.code.instructions[end - 1]
        if last.operation in JUMPS:
            return [last.argument[-1]] + ([] if last.operation == "jump" else [end])
        goes_on = last.operation not in ENDS or (through_yield and last.operation == "yield")
        return [end] if goes_on and end in self.ends else []

    def _search(self, start: int) -> list[tuple[int, int]]:
        back_jumps = []
        seen, trail = {start}, {start: sorted(self.successors(start))}
        while trail:
            block = next(reversed(trail))
            if not trail[block]:
                del trail[block]
                self.order.append(block)
            elif (target := trail[block].pop()) in trail:
                back_jumps.append((block, target))
            elif target not in seen:
                seen.add(target)
                trail[target] = sorted(self.successors(target))
        self.order.reverse()
        return back_jumps

    def _reaching(self, head: int, tails: list[int]) -> set[int]:
        members = {head}
        while tails:
            if (block := tails.pop()) not in members:
                members.add(block)
                tails += [other for other in self.order if block in self.successors(other)]
        return members

    def _find_live(self) -> dict[int, set[int]]:
        live: dict[int, set[int]] = {block: set() for block in self.ends}
        has_changed = True
        while has_changed:
            has_changed = False
            for block in reversed(self.ends):
                wanted = {slot for to in self.successors(block, True) for slot in live[to]}
                for step in reversed(self.code.instructions[block : self.ends[block]]):
                    if step.operation == "store":
                        wanted.discard(step.argument)
                    elif step.operation in READS:
                        wanted.add(step.argument)
                has_changed |= wanted != live[block]
                live[block] = wanted
        return live
