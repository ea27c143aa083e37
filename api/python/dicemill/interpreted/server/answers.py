"""Pickles a task's result. For a submitter that does not trust us, arrays go as plain data."""

import copyreg
import enum
import io
import pickle
import sys
from types import FunctionType, SimpleNamespace
from typing import Any

import cloudpickle

from . import rebuild

LARGEST_ANSWER = 128 << 20
SIMPLE = frozenset((type(None), bool, int, float, complex, str, bytes))


class AnswerPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Names the submitter's own classes. A copy of one would overwrite the original's methods."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type):
            for number, known in rebuild.classes.items():
                if known is thing:
                    return rebuild.known_class, (number,)
        kind: Any = type(thing)
        if kind.__reduce__ is BaseException.__reduce__ and type(kind.__init__) is FunctionType:
            # An exception's own __init__ may take other arguments than those that it has stored.
            return copyreg.__newobj__, (kind, *thing.args), vars(thing)  # type: ignore[attr-defined]
        return super().reducer_override(thing)


class DataPickler(AnswerPickler):
    """NumPy's and pandas's own pickles set their inner state, which could corrupt memory."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, enum.Enum):
            return type(thing), (thing.value,)
        if thing is SimpleNamespace:  # cloudpickle would look it up through a function
            return NotImplemented
        library = str(type(thing).__module__).partition(".")[0]
        reduce = {"numpy": reduce_numpy, "pandas": reduce_pandas, "scipy": reduce_scipy}.get(
            library
        )
        return (reduce and reduce(thing)) or super().reducer_override(thing)


def reduce_numpy(thing: Any) -> Any:
    np = sys.modules["numpy"]
    if type(thing) is not np.ndarray and not isinstance(thing, np.generic):
        return None
    if thing.dtype == object:
        return make_objects, (list(thing.flat), thing.shape)
    if thing.dtype.hasobject:
        return None
    shape = thing.shape if type(thing) is np.ndarray else None
    return make_array, (np.lib.format.dtype_to_descr(thing.dtype), shape, thing.tobytes())


def make_array(kind: Any, shape: tuple[int, ...] | None, data: bytes) -> Any:
    """With no shape, a scalar."""
    import numpy as np

    dtype = np.lib.format.descr_to_dtype(kind)
    if dtype.hasobject or type(data) is not bytes:
        raise pickle.UnpicklingError("an array's bytes must not be pointers")
    array = np.ndarray(shape or (), dtype, bytearray(data))
    return array[()] if shape is None else array


def make_objects(items: list[Any], shape: tuple[int, ...]) -> Any:
    import numpy as np

    return np.fromiter(items, object, len(items)).reshape(shape)


def reduce_scipy(thing: Any) -> Any:
    """`minimize` with bounds has one of these in its result."""
    is_hessian = type(thing).__name__ == "LbfgsInvHessProduct"
    return (make_hessian, (thing.sk, thing.yk)) if is_hessian else None


def make_hessian(steps: Any, changes: Any) -> Any:
    from scipy.optimize import LbfgsInvHessProduct

    return LbfgsInvHessProduct(steps, changes)


def reduce_pandas(thing: Any) -> Any:
    """Only what NumPy's types and strings can hold with no loss."""
    pandas, np = sys.modules["pandas"], sys.modules["numpy"]
    kind = type(thing)
    if kind is pandas.DataFrame and not thing.attrs:
        columns = [column.reset_index(drop=True) for _, column in thing.items()]
        return make_frame, (columns, thing.index, thing.columns)
    if kind is pandas.Timedelta or (kind is pandas.Timestamp and thing.tz is None):
        return make_time, (thing.to_numpy(),)
    if kind is pandas.RangeIndex:
        return make_index, (range(thing.start, thing.stop, thing.step), None, thing.name)
    if kind is pandas.MultiIndex:
        return make_levels, (list(map(thing.get_level_values, range(thing.nlevels))),)
    is_series = kind is pandas.Series and not thing.attrs
    if not is_series and (not isinstance(thing, pandas.Index) or getattr(thing, "freq", None)):
        return None
    if not isinstance(thing.dtype, np.dtype | pandas.StringDtype):
        return None
    column = thing.to_numpy(), str(thing.dtype), thing.name
    return (make_series, (*column, thing.index)) if is_series else (make_index, column)


def make_time(value: Any) -> Any:
    import pandas

    return pandas.Index([value])[0]


def make_index(values: Any, kind: str | None, name: Any) -> Any:
    import pandas

    return pandas.Index(values, dtype=kind, name=name, tupleize_cols=False)


def make_levels(levels: list[Any]) -> Any:
    import pandas

    return pandas.MultiIndex.from_arrays(levels)


def make_series(values: Any, kind: str, name: Any, index: Any) -> Any:
    import pandas

    return pandas.Series(values, index, kind, name)


def make_frame(columns: list[Any], index: Any, names: Any) -> Any:
    import pandas

    frame = pandas.DataFrame(dict(enumerate(columns)), pandas.RangeIndex(len(index)))
    return frame.set_axis(index, axis=0).set_axis(names, axis=1)


MAKERS = (
    *(make_array, make_objects, make_hessian),
    *(make_time, make_index, make_levels, make_series, make_frame),
)


def pickled(thing: Any, is_trusted: bool) -> bytes:
    if type(thing) in SIMPLE:
        data = pickle.dumps(thing)
    else:
        file = io.BytesIO()
        (AnswerPickler if is_trusted else DataPickler)(file).dump(thing)
        data = file.getvalue()
    if len(data) >= LARGEST_ANSWER:
        raise ValueError(
            f"the task's result takes {len(data) >> 20} MiB, and the limit is "
            f"{LARGEST_ANSWER >> 20} MiB; return less from each task"
        )
    return data
