"""Checks of the options that functions and selectors share."""

from numbers import Integral
from typing import Any

from featsift.errors import InputError


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Pass a whole number from {least} up.")
    return int(value)
