"""The statements of the model, as a tree that can still grow at any of its leaves."""

from dataclasses import dataclass, field
from typing import Union

from .values import Number, Unsupported

# Clang accepts 256 levels of brackets.
DEEPEST = 100


@dataclass(eq=False)
class Block:
    parent: Union["Block", None] = None
    items: list["Statement"] = field(default_factory=list)
    # It only goes on where its parent has got to, so whatever follows it may go in the parent.
    is_sequel: bool = False
    is_finished_loop: bool = False

    def sequel(self, label: Union["Label", None] = None) -> "Block":
        """A new block at the end of this one."""
        home = self
        while home.is_sequel and home.parent is not None and home.parent.items[-1] is home:
            home = home.parent
        block = Block(home, is_sequel=True)
        home.items += [label, block] if label else [block]
        return block

    def ancestors(self) -> list["Block"]:
        """From the root to this one."""
        chain = [self]
        while chain[-1].parent is not None:
            chain.append(chain[-1].parent)
        return chain[::-1]


@dataclass(eq=False)
class Label:
    name: str
    is_used: bool = False


@dataclass(eq=False)
class Jump:
    label: Label


@dataclass(eq=False)
class If:
    condition: str
    yes: Block
    no: Block
    # If it asks whether a sequence has more items: the position, the length, and the next position.
    counter: tuple[Number, Number, Number] | None = None


@dataclass(eq=False)
class Loop:
    head: str
    body: Block
    # A jump to this label starts the next turn.
    again: Label


Statement = str | Block | Label | Jump | If | Loop
Line = tuple[int, str | Label]


def meeting_place(blocks: list[Block]) -> Block:
    """The innermost block that holds them all, and is not in a loop that has ended."""
    chains = [block.ancestors() for block in blocks]
    place = chains[0][0]
    for level in zip(*chains, strict=False):
        if level[0].is_finished_loop or any(block is not level[0] for block in level):
            break
        place = level[0]
    return place


def text_of(root: Block, last: Block) -> str:
    """The model's body, which ends when it gets to the end of `last`."""
    end = Label("end")
    last.items.append(Jump(end))
    lines, _ = _lines(root, 1, frozenset({end}), {end: "return;"})
    shown = (
        "  " * depth + (line if isinstance(line, str) else f"{line.name}:;")
        for depth, line in lines
        if isinstance(line, str) or line.is_used
    )
    return "\n".join(shown)


def _leaves(lines: list[Line]) -> bool:
    ends = ("goto ", "break;", "continue;", "return;", "{ fail_sample(")
    return bool(lines) and isinstance(lines[-1][1], str) and lines[-1][1].startswith(ends)


def _lines(
    block: Block, depth: int, ahead: frozenset[Label], words: dict[Label, str]
) -> tuple[list[Line], frozenset[Label]]:
    """Works backwards, so that it can leave out each jump to a label that is straight `ahead`.

    `words` has the labels that `break` or `continue` reaches. Returns those at the block's start.
    """
    if depth > DEEPEST:
        raise Unsupported("its branches are nested too deeply")
    pieces: list[list[Line]] = []
    for item in reversed(block.items):
        if isinstance(item, Label):
            pieces.append([(depth, item)])
            ahead |= {item}
        elif isinstance(item, Jump):
            if item.label not in ahead:
                item.label.is_used |= item.label not in words
                pieces.append([(depth, words.get(item.label, f"goto {item.label.name};"))])
                ahead = frozenset({item.label})
        elif isinstance(item, Block):
            inner, ahead = _lines(item, depth, ahead, words)
            pieces.append(inner)
        else:
            pieces.append(_statement(item, depth, ahead, words))
            ahead = frozenset()
    return [line for piece in reversed(pieces) for line in piece], ahead


def _statement(
    item: str | If | Loop, depth: int, ahead: frozenset[Label], words: dict[Label, str]
) -> list[Line]:
    if isinstance(item, str):
        return [(depth, item)]
    if isinstance(item, Loop):
        inside = dict.fromkeys(ahead, "break;") | {item.again: "continue;"}
        body, _ = _lines(item.body, depth + 1, frozenset({item.again}), inside)
        # An inner loop can reach the next turn only by a label.
        end: list[Line] = [(depth + 1, item.again), (depth, "}")]
        return [(depth, f"for ({item.head}) {{"), *body, *end]
    yes, _ = _lines(item.yes, depth + 1, ahead, words)
    no, _ = _lines(item.no, depth + 1, ahead, words)
    condition = item.condition
    if not yes or (_leaves(no) and len(no) < len(yes)):
        yes, no, condition = no, yes, f"!({condition})"
    start: list[Line] = [(depth, f"if ({condition}) {{"), *yes]
    if not no or _leaves(yes):
        return [*start, (depth, "}"), *((level - 1, line) for level, line in no)]
    return [*start, (depth, "} else {"), *no, (depth, "}")]
