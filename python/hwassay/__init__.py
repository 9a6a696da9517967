"""Marks regions of a Python program for hwassay, and reads the results that it saves."""

from .markers import region
from .results import Result, Row, load

__all__ = ["Result", "Row", "load", "region"]
