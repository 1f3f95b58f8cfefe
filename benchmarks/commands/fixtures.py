"""Makes each input once, for all the rows that use it, and gives a row a copy of what it will change."""

import shutil
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from pathlib import Path


class Fixtures:
    """A folder of inputs. All are equally deep in it, since a term stores the relative path of its course."""

    def __init__(self, root: Path) -> None:
        self.made, self.scratch = root.resolve() / "made", root.resolve() / "scratch"
        self.made.mkdir(parents=True, exist_ok=True)
        self.seconds_spent = 0.0  # on making inputs
        self.open_things = ExitStack()

    def copy(self, folder: Path) -> Path:
        """Return a copy that lasts for one timing."""
        return shutil.copytree(folder, self.scratch / folder.name)

    def clear_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()

    def close(self) -> None:
        self.open_things.close()


def fixture(fill: Callable[..., None]) -> Callable[..., Path]:
    """Turn `fill(fixtures, folder, *sizes)` into `get(fixtures, *sizes)`, which returns the filled folder."""

    @wraps(fill)
    def get(fixtures: Fixtures, *sizes: object) -> Path:
        folder = fixtures.made / "-".join([fill.__name__, *map(str, sizes)])
        stamp = folder.with_name(f"{folder.name}.done")
        if not stamp.exists():
            started, earlier = time.monotonic(), fixtures.seconds_spent
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(fixtures, folder, *sizes)
            stamp.touch()
            seconds = time.monotonic() - started
            fixtures.seconds_spent = earlier + seconds
            print(f"Made {folder.name} in {seconds:.0f} s.", file=sys.stderr)
        return folder

    return get


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder
