"""Holds the fixed texts and scripts of a release."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(name: str, package: str = "grader.author.release", /, **values: object) -> str:
    """Return the text of the template `name`, from the folder templates/ of that package."""
    return _templates(package).get_template(f"{name}.jinja").render(values)


@cache
def _templates(package: str) -> Environment:
    return Environment(
        loader=PackageLoader(package),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
