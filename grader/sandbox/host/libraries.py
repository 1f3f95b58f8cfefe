"""Finds where Python and its packages are. Student code may read only these and its working folder."""

import importlib.util
import os
import sys
import sysconfig
from pathlib import Path

from grader.errors import UsageError

_SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache", "/etc/localtime"),
    *("/usr/share/zoneinfo", "/sys/devices/system/cpu", "/dev/null", "/dev/urandom"),
)


def readable_paths(path: list[str]) -> list[str]:
    """Return the folders and files that student code may read, given its `sys.path`."""
    libraries = [f"{sys.base_prefix}/lib", *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    folders = [p for p in (*path, *libraries, *_SYSTEM_PATHS) if os.path.isabs(p) and os.path.exists(p)]
    return folders + _linked_packages(path)


def _linked_packages(path: list[str]) -> list[str]:
    """Return the real places of the installed packages that are links, as uv and Nix can make them."""
    sites = [entry for entry in path if entry.endswith("-packages") and os.path.isdir(entry)]
    origins = {_linked_from(package) for site in sites for package in os.scandir(site)}
    return sorted(origin for origin in origins if origin)


def _linked_from(package: os.DirEntry[str]) -> str | None:
    """Return where a package really is, if it or its files are links. One file of it is enough to tell."""
    file = package.path
    if not os.access(file, os.R_OK):
        return None
    while os.path.isdir(file) and not os.path.islink(file):
        file = _first_inside(file)
    if not os.path.islink(file) or not os.path.exists(file):
        return None
    inner, real = file[len(package.path) :], os.path.realpath(file)
    if real.endswith(os.sep + package.name + inner):
        return real.removesuffix(inner)
    return None


def _first_inside(folder: str) -> str:
    """Return the folder's __init__.py, or else its first entry."""
    marker = os.path.join(folder, "__init__.py")
    if not os.path.lexists(marker) and (names := set(os.listdir(folder)) - {"__pycache__"}):
        return os.path.join(folder, min(names))
    return marker


def package_name(requirement: str) -> str:
    """Return the package that a requirement is for, such as `scikit-learn` for `scikit-learn>=1.4`."""
    # It is slow to import, and most assignments name no package.
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(requirement).name
    except InvalidRequirement:
        raise UsageError(
            f"{requirement!r} does not name a package. Write it as for pip, such as pandas>=2.1."
        ) from None


def import_names(requirements: list[str]) -> list[str]:
    """Return the modules that these packages provide, such as `sklearn` for `scikit-learn>=1.4`.

    Raise UsageError if one is not installed.
    """
    names = []
    for requirement in requirements:
        name = package_name(requirement).replace("-", "_")
        if importlib.util.find_spec(name):
            names.append(name)
            continue
        from importlib.metadata import packages_distributions

        provided = [
            module
            for module, distributions in packages_distributions().items()
            if name.lower() in (d.replace("-", "_").lower() for d in distributions) and module[0].isalpha()
        ]
        if not provided:
            raise UsageError(f"This assignment needs the package {requirement}: install it with pip.")
        names += provided
    return names


def library_path(modules: list[str]) -> list[str]:
    """Return `sys.path` without the working directory, a script's folder or an editable checkout."""
    standard = (sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), os.path.dirname(os.__file__))
    path = [
        entry
        for entry in sys.path
        if entry.startswith(standard)
        or os.path.basename(entry) in ("site-packages", "dist-packages", "lib-dynload", "DLLs")
    ]
    for module in modules:
        if (folder := _folder_that_holds(module)) and folder not in path:
            path.append(folder)
    return path


def _folder_that_holds(module: str) -> str | None:
    """Return the folder from which a module is imported, or None if it is not found or has no file."""
    spec = importlib.util.find_spec(module)
    if not (spec and spec.origin and spec.has_location):
        return None
    if spec.submodule_search_locations:  # a package, whose origin is its __init__.py
        return str(Path(spec.origin).parents[1])
    return str(Path(spec.origin).parent)
