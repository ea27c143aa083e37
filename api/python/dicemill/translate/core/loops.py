"""A loop is unrolled if that is short, and otherwise becomes a loop in C."""

from collections.abc import Callable

from .c_code import Block, If, Jump, Label, Loop
from .loop_variables import ENDLESS, LoopVariables
from .machine import Machine, Path
from .merging import Merge, join
from .values import Unsupported

# Where a path goes next, and the path.
Edge = tuple[int, Path]
# Follows the body once from `Machine.path`. Returns the paths that come back, and those that leave.
Turn = Callable[[], tuple[list[Path], list[Edge]]]

MOST_PASSES = 24
# What a loop in C counts as, so that a loop around it is seldom unrolled.
LOOP_SIZE = 40


def run_loop(m: Machine, turn: Turn, turns_apart: int = 0) -> list[Edge]:
    outer_turns, entry, size = m.turns_left, m.path, m.size
    entry.block = start = entry.block.sequel()
    # Nothing may go outside it while it can still be emptied.
    start.is_sequel = False
    try:
        exits, first_returns = _unroll(m, entry.fork(start), turn)
        if exits is None:
            start.items.clear()
            m.size, m.has_c_loops = size, True
            exits = _roll(m, entry.fork(start), first_returns, turn)
        if exits is None and turns_apart < 2:
            start.items.clear()
            m.size, m.path = size, entry
            returns, exits = turn()
            join(m, returns)
            exits += run_loop(m, turn, turns_apart + 1)
        if exits is None:
            raise Unsupported("a dict's keys, or an iterator, differ from one turn to the next")
        return exits
    finally:
        start.is_sequel, m.turns_left = True, outer_turns


def _unroll(m: Machine, entry: Path, turn: Turn) -> tuple[list[Edge] | None, list[Path]]:
    """The exits, unless it gives up; and the paths that came back from the first turn."""
    m.path, start = entry, m.size
    exits: list[Edge] = []
    first_returns: list[Path] = []
    turns = 0
    while True:
        m.turns_left = None
        returns, leaving = turn()
        exits += leaving
        if not returns:
            return exits, []
        first_returns = first_returns or [path.fork(Block()) for path in returns]
        turns += 1
        size = m.size - start + turns
        if m.turns_left is not None:
            size += size * m.turns_left // turns
        if size > m.unrolled_size or (exits and m.turns_left is None):
            return None, first_returns
        join(m, returns)


def _counted(body: Block, loop: LoopVariables, exits: list[Edge]) -> If | None:
    """The body's first statement, if that ends the loop when a counter reaches a fixed length."""
    while body.items and isinstance(body.items[0], Block):
        body = body.items[0]
    test = body.items[0] if body.items else None
    if not isinstance(test, If) or test.counter is None or test.no.items:
        return None
    position, length, _ = test.counter
    is_fixed = loop.entries.get(position.code) is not None and length.code not in loop.entries
    return test if is_fixed and any(path.block is test.no for _, path in exits) else None


def _roll(m: Machine, head: Path, returns: list[Path], turn: Turn) -> list[Edge] | None:
    """Each pass leaves before the loop the assignments that make its head more general."""
    loop, start = LoopVariables(), head.block
    body, test, size = None, None, m.size
    exits: list[Edge] = []
    may_count = True
    for _ in range(MOST_PASSES):
        loop.has_changed = False
        merge = Merge(m, [head, *returns], loop)
        merge.plan()
        if loop.wants_first_turn_apart:
            return None
        if test is not None and test.counter is not None:
            position, _, following = test.counter
            if any(moves.get(position.code) != following.code for moves in merge.moves[1:]):
                # The body moves the iterator too, so no bound on its turns holds.
                may_count, loop.has_changed = False, True
            merge.skipped_move = position.code
        merge.emit()
        if body is not None and not loop.has_changed:
            _close(m, start, body, test, loop, returns)
            return exits
        head, body, m.size = merge.result, Block(start), size
        m.path = head.fork(body)
        returns, exits = turn()
        test = _counted(body, loop, exits) if may_count else None
        loop.most_turns = ENDLESS
        if test is not None and test.counter is not None:
            loop.most_turns = min(test.counter[1].high, ENDLESS)
    raise Unsupported("the types of a loop's variables keep changing")


def _close(
    m: Machine, start: Block, body: Block, test: If | None, loop: LoopVariables, returns: list[Path]
) -> None:
    again = Label(m.name("next"))
    for path in returns:
        path.block.items.append(Jump(again))
    body.is_finished_loop = True
    m.size += LOOP_SIZE
    if test is None or test.counter is None or test.yes.parent is None:
        start.items.append(Loop(";;", body, again))
        return
    # In this form the model compiler can tell how much work a sample is.
    position, length, _ = test.counter
    first = loop.entries[position.code]
    assert first is not None
    head = f"{position.code} = {first.code}; {position.code} < {length.code}; {position.code}++"
    test.yes.parent.items[0] = test.yes
    test.no.parent, test.no.is_sequel = start, True
    start.items += [Loop(head, body, again), test.no]
