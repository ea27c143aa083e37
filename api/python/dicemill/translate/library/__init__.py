"""The functions that compiled code can call. Importing a module here registers its functions.

Those marked `stands_for` are never run: they are translated, just as a user's helpers are. So they
must keep to the subset themselves.
"""

from . import (  # noqa: F401
    array_algorithms,
    array_shapes,
    builtin_functions,
    collections_in_python,
    complex_numbers,
    data_analysis,
    foreign,
    iterators,
    linear_algebra,
    math_functions,
    random_numbers,
    reductions,
    samplers,
    ufuncs,
)
