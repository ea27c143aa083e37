"""Follows a function's bytecode along every path at once, and writes the C as it goes."""

import functools
import inspect
import os
import site
import sysconfig
from types import CodeType

from .core.bytecode import Instruction, read_code
from .core.flow import Flow
from .core.loops import Edge, run_loop
from .core.machine import Machine, Path
from .core.memory import settled
from .core.merging import join
from .core.scalars import integer
from .core.values import NONE, UNBOUND, Lazy, Raised, Record, Ref, Unsupported, Value
from .instructions import KEEPING_LAZY, STEPS
from .operations.choices import for_each_option
from .operations.operators import truth
from .operations.sequences import advance

# What happens in these is blamed on the user's line that called them.
OWN_LIBRARIES = (
    os.path.join(os.path.dirname(__file__), "library"),
    "<string>",  # the methods of a dataclass
)
LIBRARIES = (
    *OWN_LIBRARIES,
    "<frozen ",  # the parts of the standard library that Python starts with
    *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")),
    *(path + os.sep for path in (*site.getsitepackages(), site.getusersitepackages())),
)
DEEPEST_CALL = 32
# An edge's target is a block, or RETURN, or the complement of where a generator will resume.
RETURN = -1


@functools.lru_cache(maxsize=512)
def _flow(source: CodeType, lines: object, start: int) -> Flow:
    """Code objects can be equal though their lines differ."""
    return Flow(read_code(source), start)


def flow_of(source: CodeType, start: int = 0) -> Flow:
    return _flow(source, (source.co_filename, source.co_firstlineno, source.co_linetable), start)


def _is_users(m: Machine, file: str) -> bool:
    """The model itself may be installed, like a library."""
    return file == m.place[0] or not file.startswith(LIBRARIES)


def run_function(m: Machine, closure: Record, arguments: list[Value]) -> Value:
    """The user cannot change a library's code, so a refusal there names the call instead."""
    source, place = closure.detail, m.place
    if _is_users(m, source.co_filename) or source.co_filename.startswith(OWN_LIBRARIES):
        return _run_code(m, closure, arguments)
    try:
        return _run_code(m, closure, arguments)
    except Unsupported as error:
        if m.place != place:  # in a function of the user's that the library has called
            raise
        module = closure.parts[0].value.__globals__.get("__name__", "").split("._")[0]
        name = getattr(source, "co_qualname", source.co_name).split(".<locals>")[0]
        raise type(error)(f"it calls {module}.{name}, which does not compile") from None


def _run_code(m: Machine, closure: Record, arguments: list[Value]) -> Value:
    """A frame holds the variables, then the function whose globals they see, then the stack."""
    source = closure.detail
    code, (home, cells, _, _) = flow_of(source).code, closure.parts
    if code.catches_at is not None:
        if _is_users(m, source.co_filename):
            m.place = (source.co_filename, code.catches_at)
        raise Unsupported("it has a `try`")
    if source.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise Unsupported("it is `async`")
    unset = [UNBOUND] * (len(code.names) - len(arguments) - len(cells.parts))
    frame = [*arguments, *unset, *cells.parts, home]
    if source.co_flags & inspect.CO_GENERATOR:
        return m.new(Record("generator", tuple(frame), (source, 0)))
    paths = []
    for _, path in _run_frame(m, source, frame, 0):
        result = path.frames.pop()[-1]
        path.frames[-1].append(result)
        paths.append(path)
    join(m, paths)
    return m.stack.pop()


def _run_frame(m: Machine, source: CodeType, frame: list[Value], start: int) -> list[Edge]:
    if len(m.path.frames) > DEEPEST_CALL:
        raise Unsupported("it is recursive, to a depth that is large or differs between samples")
    place, caller, flow = m.place, m.site, flow_of(source, start)
    m.path.frames.append(frame)
    edges = _run_region(m, flow, flow.order, is_loop=False)
    m.place, m.site = place, caller
    return edges


def _resume(m: Machine, generator: Ref) -> list[tuple[bool, Path]]:
    """Each path, and whether it has an item, which is then on its stack."""
    content = m.content(generator)
    if content.detail is None:
        return [(False, m.path)]
    source, start = content.detail
    m.change(generator, Record("running"))
    results = []
    for target, path in _run_frame(m, source, list(content.parts), start):
        *frame, item = path.frames.pop()
        path.heap[generator.id] = Record("generator")
        if target != RETURN:
            path.heap[generator.id] = Record("generator", (*frame, NONE), (source, ~target))
            path.frames[-1].append(item)
        results.append((target != RETURN, path))
    return results


def _run_region(m: Machine, flow: Flow, blocks: list[int], is_loop: bool) -> list[Edge]:
    """Returns the edges that leave the blocks, or come back to the first."""
    waiting: dict[int, list[Path]] = {block: [] for block in blocks[1:]}
    leaving: list[Edge] = []
    for block in blocks:
        if block != blocks[0]:
            if not waiting[block]:
                continue
            join(m, waiting.pop(block))
        if block in flow.loops and not (is_loop and block == blocks[0]):
            _forget_dead(flow, block, m.path)
            edges = run_loop(m, functools.partial(_run_turn, m, flow, block))
        else:
            edges = _run_block(m, flow, block)
        for target, path in edges:
            if target >= 0:
                _forget_dead(flow, target, path)
            if target in waiting:
                waiting[target].append(path)
            else:
                leaving.append((target, path))
    return leaving


def _run_turn(m: Machine, flow: Flow, head: int) -> tuple[list[Path], list[Edge]]:
    edges = _run_region(m, flow, flow.loops[head], is_loop=True)
    return [path for to, path in edges if to == head], [edge for edge in edges if edge[0] != head]


def _forget_dead(flow: Flow, block: int, path: Path) -> None:
    frame, live = path.frames[-1], flow.live[block]
    for slot in range(len(flow.code.names)):
        if slot not in live:
            frame[slot] = UNBOUND


def _settle_stack(m: Machine) -> None:
    for slot, value in enumerate(m.stack):
        if type(value) is Lazy:
            array = settled(m, value)
            m.stack[slot] = array


def _run_block(m: Machine, flow: Flow, block: int) -> list[Edge]:
    code, end = flow.code, flow.ends[block]
    file = code.source.co_filename
    is_users = _is_users(m, file)
    m.spend(end - block)
    try:
        for index in range(block, end):
            step = code.instructions[index]
            m.site = (code.source, index)
            if is_users:
                m.place = (file, step.line)
            if step.operation not in KEEPING_LAZY:
                _settle_stack(m)
            if step.operation not in STEPS:
                return _leave_block(m, step, end)
            STEPS[step.operation](m, code, step.argument)
        _settle_stack(m)
    except Raised as error:
        m.end_path(error)
        return []
    return [(end, m.path)]


def _leave_block(m: Machine, step: Instruction, end: int) -> list[Edge]:
    if step.operation == "return":
        return [(RETURN, m.path)]
    if step.operation == "yield":
        return [(~end, m.path)]
    target: int = step.argument[-1]
    if step.operation == "jump":
        return [(target, m.path)]
    if step.operation == "for":
        return _next_item(m, end, target)
    condition = integer(m, for_each_option(m, lambda value: truth(m, value), m.stack[-1:]))
    m.stack.pop()
    yes, no = (target, end) if step.argument[0] else (end, target)
    if condition.constant is not None:
        return [(yes if condition.constant else no, m.path)]
    otherwise = m.branch(condition.code)
    return [(yes, m.path), (no, otherwise)]


def _next_item(m: Machine, body: int, after: int) -> list[Edge]:
    iterator = m.stack[-1]
    if type(iterator) is not Ref:
        m.content(iterator)
        raise Unsupported("it loops over things of different types on different paths")
    if m.content(iterator).form == "generator":
        results = _resume(m, iterator)
    else:
        try:
            item, finished = advance(m, iterator)
        except Raised as error:
            raise Unsupported(f"it would raise {error}") from None
        results = [(False, finished)] if finished else []
        if item is not None:
            m.push(item)
            results.append((True, m.path))
    for has_item, path in results:
        if not has_item:
            path.frames[-1].pop()
    return [(body if has_item else after, path) for has_item, path in results]
