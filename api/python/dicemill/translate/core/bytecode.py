"""CPython's bytecode, of any version from 3.10 to 3.14, as one small set of instructions.

Bytecode is what really runs. Unlike source text, every function has it, and it cannot be stale.
"""

import dis
import sys
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

from .values import Unsupported

VERSION = sys.version_info[:2]
# An instruction may keep its name and change its meaning, so a later version is not guessed at.
IS_KNOWN_VERSION = sys.implementation.name == "cpython" and (3, 10) <= VERSION <= (3, 14)
Plain = tuple[str, Any]


class Instruction(NamedTuple):
    operation: str
    # That of a jump is the index of its target, last in a tuple.
    argument: Any
    line: int


@dataclass(frozen=True, eq=False)
class Code:
    source: CodeType
    instructions: tuple[Instruction, ...]
    # The arguments and other locals, then the cells, then the closure's variables.
    names: tuple[str, ...]
    # The line of its first `try`.
    catches_at: int | None


POP: Plain = ("pop", None)
NULL: Plain = ("null", None)
OPERATORS = {
    **{"ADD": "+", "SUBTRACT": "-", "MULTIPLY": "*", "TRUE_DIVIDE": "/", "FLOOR_DIVIDE": "//"},
    **{"MODULO": "%", "POWER": "**", "MATRIX_MULTIPLY": "@", "LSHIFT": "<<", "RSHIFT": ">>"},
    **{"AND": "&", "OR": "|", "XOR": "^"},
}
COMMON_CONSTANTS = (AssertionError, NotImplementedError, tuple, all, any)
FIXED: dict[str, list[Plain]] = {
    **{name: [] for name in ("NOP", "RESUME", "EXTENDED_ARG", "PRECALL", "COPY_FREE_VARS")},
    **{name: [] for name in ("NOT_TAKEN", "GEN_START", "POP_BLOCK", "KW_NAMES")},
    **{f"BINARY_{name}": [("binary", sign)] for name, sign in OPERATORS.items()},
    **{f"INPLACE_{name}": [("in_place", sign)] for name, sign in OPERATORS.items()},
    "POP_TOP": [POP],
    "POP_ITER": [POP],
    # Our `for` has dropped the iterator already, so from 3.13 the next pop needs something else.
    "END_FOR": [("constant", None)] if VERSION >= (3, 13) else [],
    "RETURN_GENERATOR": [("constant", None)],
    "PUSH_NULL": [NULL],
    "DUP_TOP": [("copy", 1)],
    "DUP_TOP_TWO": [("copy", 2), ("copy", 2)],
    "ROT_TWO": [("rotate", 2)],
    "ROT_THREE": [("rotate", 3)],
    "ROT_FOUR": [("rotate", 4)],
    "UNARY_NEGATIVE": [("unary", "-")],
    "UNARY_POSITIVE": [("unary", "+")],
    "UNARY_INVERT": [("unary", "~")],
    "UNARY_NOT": [("truth", False)],
    "TO_BOOL": [("truth", True)],
    "BINARY_SUBSCR": [("item", None)],
    "BINARY_SLICE": [("slice", 2), ("item", None)],
    "STORE_SUBSCR": [("set_item", None)],
    "DELETE_SUBSCR": [("delete_item", None)],
    "STORE_SLICE": [("slice", 2), ("set_item", None)],
    "LIST_TO_TUPLE": [("to_tuple", None)],
    "LOAD_ASSERTION_ERROR": [("constant", AssertionError)],
    "GET_ITER": [("iterator", None)],
    "RETURN_VALUE": [("return", None)],
    "YIELD_VALUE": [("yield", None)],
    "FORMAT_SIMPLE": [("constant", ""), ("format", None)],
    "FORMAT_WITH_SPEC": [("format", None)],
    "SETUP_WITH": [("manager", None), ("constant", None)],
    "BEFORE_WITH": [("manager", None), ("constant", None)],
    "LOAD_SPECIAL": [("manager", None), NULL],
}
WITH_NUMBER = {
    **{"COPY": "copy", "SWAP": "swap", "ROT_N": "rotate", "BUILD_SLICE": "slice"},
    **{"BUILD_TUPLE": "tuple", "BUILD_LIST": "list", "BUILD_SET": "set", "BUILD_MAP": "dict"},
    **{"BUILD_CONST_KEY_MAP": "keyed_dict", "BUILD_STRING": "text", "UNPACK_SEQUENCE": "unpack"},
    **{"UNPACK_EX": "unpack_starred", "IS_OP": "is", "CONTAINS_OP": "in", "MAP_ADD": "add_entry"},
    **{"RAISE_VARARGS": "raise", "SET_FUNCTION_ATTRIBUTE": "function_part"},
    **{"CONVERT_VALUE": "convert"},
}
WITH_VALUE = {
    **{"LOAD_CONST": "constant", "LOAD_SMALL_INT": "constant", "COMPARE_OP": "binary"},
    **{"STORE_ATTR": "set_attribute", "LOAD_METHOD": "method", "IMPORT_NAME": "import"},
    **{"IMPORT_FROM": "import_from"},
}
WITH_VARIABLE = {
    **{name: "load" for name in ("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW")},
    **{"LOAD_CLOSURE": "load", "STORE_FAST": "store", "LOAD_FAST_AND_CLEAR": "set_aside"},
    **{"DELETE_FAST": "delete", "MAKE_CELL": "make_cell", "LOAD_DEREF": "load_cell"},
    **{"STORE_DEREF": "store_cell"},
}
WITH_TWO_VARIABLES = {
    "LOAD_FAST_LOAD_FAST": ("load", "load"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("load", "load"),
    "STORE_FAST_LOAD_FAST": ("store", "load"),
    "STORE_FAST_STORE_FAST": ("store", "store"),
}
GROWING = {
    **{"LIST_APPEND": "append", "LIST_EXTEND": "extend", "SET_ADD": "add"},
    **{"SET_UPDATE": "update", "DICT_UPDATE": "update", "DICT_MERGE": "update"},
}
JUMPS = ("jump", "branch", "for")


def _jump(name: str, target: int) -> list[Plain] | None:
    if name == "FOR_ITER":
        return [("for", (target,))]
    if name.endswith("_OR_POP"):
        return [("copy", 1), ("branch", ("TRUE" in name, target)), POP]
    if name.startswith("POP_JUMP") and name.endswith("NONE"):
        return [("constant", None), ("is", 0), ("branch", ("NOT" not in name, target))]
    if name.startswith("POP_JUMP"):
        return [("branch", ("TRUE" in name, target))]
    if name.startswith(("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE")):
        return [("jump", (target,))]
    return None


def _call(name: str, number: int, keywords: tuple[str, ...]) -> list[Plain] | None:
    """A call's argument is how many entries it takes, once the names of its keywords are off."""
    if name in ("CALL", "CALL_METHOD"):
        return [("constant", keywords), ("call", number + 2)]
    if name == "CALL_FUNCTION":
        return [("constant", ()), ("call", number + 1)]
    if name in ("CALL_KW", "CALL_FUNCTION_KW"):
        return [("call", number + (2 if name == "CALL_KW" else 1))]
    if name == "CALL_FUNCTION_EX":
        has_keywords = VERSION >= (3, 14) or number & 1
        return [("call_starred", (3 if VERSION >= (3, 11) else 2) + bool(has_keywords))]
    if name == "CALL_INTRINSIC_1" and number in (5, 6):
        return FIXED["UNARY_POSITIVE" if number == 5 else "LIST_TO_TUPLE"]
    return None


def _plain(raw: dis.Instruction, names: tuple[str, ...], keywords: tuple[str, ...]) -> list[Plain]:
    name, number = raw.opname, raw.arg or 0
    if name in FIXED:
        return FIXED[name]
    if name in WITH_NUMBER:
        return [(WITH_NUMBER[name], number)]
    if name in WITH_VALUE:
        return [(WITH_VALUE[name], raw.argval)]
    if name in WITH_VARIABLE:
        return [(WITH_VARIABLE[name], number if VERSION >= (3, 11) else names.index(raw.argval))]
    if name in WITH_TWO_VARIABLES:
        return list(zip(WITH_TWO_VARIABLES[name], (number >> 4, number & 15), strict=True))
    if name in GROWING:
        return [("grow", (GROWING[name], number))]
    if name == "BINARY_OP":
        sign = raw.argrepr
        if sign == "[]":
            return FIXED["BINARY_SUBSCR"]
        return [("in_place", sign[:-1]) if sign.endswith("=") else ("binary", sign)]
    if name == "LOAD_GLOBAL":
        load = [("global", raw.argval)]
        if VERSION < (3, 11) or not number & 1:
            return load
        return [*load, NULL] if VERSION >= (3, 13) else [NULL, *load]
    if name == "LOAD_ATTR":
        return [("method" if VERSION >= (3, 12) and number & 1 else "attribute", raw.argval)]
    if name == "RETURN_CONST":
        return [("constant", raw.argval), ("return", None)]
    if name == "LOAD_COMMON_CONSTANT":
        return [("constant", COMMON_CONSTANTS[number])]
    if name == "MAKE_FUNCTION":
        parts = [("function_part", flag) for flag in (8, 4, 2, 1) if number & flag]
        return [*([POP] if VERSION < (3, 11) else []), ("function", None), *parts]
    if name == "FORMAT_VALUE":
        convert = [("swap", 2), ("convert", number & 3), ("swap", 2)] if number & 3 else []
        return [*([] if number & 4 else [("constant", "")]), *convert, ("format", None)]
    return _jump(name, raw.argval) or _call(name, number, keywords) or [("unknown", name)]


def read_code(source: CodeType) -> Code:
    if not IS_KNOWN_VERSION:
        raise Unsupported("only the bytecode of CPython 3.10 to 3.14 can be compiled")
    cells = tuple(name for name in source.co_cellvars if name not in source.co_varnames)
    names = source.co_varnames + cells + source.co_freevars
    lines = {
        offset: line for start, end, line in source.co_lines() for offset in range(start, end, 2)
    }
    line, catches_at = source.co_firstlineno, None
    found: list[Instruction] = []
    if VERSION < (3, 11):
        found += [Instruction("make_cell", names.index(n), line) for n in source.co_cellvars]
    index_at: dict[int, int] = {}
    keywords: tuple[str, ...] = ()
    previous = ""
    for raw in dis.get_instructions(source):
        line = lines.get(raw.offset) or line
        index_at[raw.offset] = len(found)
        is_handler = previous == "PUSH_EXC_INFO" and raw.opname != "WITH_EXCEPT_START"
        if is_handler or raw.opname == "SETUP_FINALLY":
            catches_at = catches_at or line
        found += [Instruction(*plain, line) for plain in _plain(raw, names, keywords)]
        if raw.opname in ("KW_NAMES", "CALL"):
            keywords = source.co_consts[raw.arg or 0] if raw.opname == "KW_NAMES" else ()
        previous = raw.opname
    instructions = tuple(
        each._replace(argument=(*each.argument[:-1], index_at[each.argument[-1]]))
        if each.operation in JUMPS
        else each
        for each in found
    )
    return Code(source, instructions, names, catches_at)
