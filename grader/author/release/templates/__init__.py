"""The fixed texts and scripts of a release."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(
    loader=PackageLoader("grader.author.release"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render(name: str, **values: object) -> str:
    """Fill in the template for the file `name`."""
    return _templates.get_template(f"{name}.jinja").render(values)
