"""Runs a function as Python: as a program that serves, on this machine or on a farm."""
