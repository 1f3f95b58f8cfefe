"""Holds a file for each platform. It is named as `--platform` names it, and defines a `Platform` as `PLATFORM`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.platforms.base import Platform

# These are found without importing any platform, which keeps `grader --help` quick.
NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


def platform_named(name: str) -> "Platform":
    return importlib.import_module(f"{__name__}.{name}").PLATFORM


def platforms() -> "list[Platform]":
    return [platform_named(name) for name in NAMES]
