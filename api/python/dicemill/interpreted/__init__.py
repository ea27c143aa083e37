"""Runs a function as Python: as a program that serves, on this machine or on a farm."""

from .failures import RemoteTraceback, original_error
from .program import TRIAL_POINTS, Program, prepare, restore
from .server.tallies import tally

__all__ = [
    "TRIAL_POINTS",
    "Program",
    "RemoteTraceback",
    "original_error",
    "prepare",
    "restore",
    "tally",
]
