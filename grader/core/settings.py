"""Reads and validates an assignment's YAML files."""

import difflib
import re
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

from grader.core.limits import Limits
from grader.core.parsing import parse_number, parse_time
from grader.core.terminal import one_line
from grader.core.text import read_text
from grader.errors import UsageError

FORMAT = 1
SETTINGS_FORMAT = 2  # a file of format 1 has the same keys, and means the same


def _number(value: object) -> object:
    """Return text as a number, and any other value as it is. Raise ValueError for "1,000", which is ambiguous."""
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2},\d{3}", value):
        raise ValueError(f"{value!r} is ambiguous. Write it with a decimal point or with no comma")
    return parse_number(value) if isinstance(value, str) else value


def _percent(value: object) -> object:
    return _number(value.removesuffix("%") if isinstance(value, str) else value)


def _names(value: object) -> object:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _format_up_to(newest: int) -> AfterValidator:
    """Return a validator that refuses a `format` number above `newest`."""

    def known(value: int) -> int:
        """Return the format's number. Raise ValueError if it is newer than this grader reads."""
        if value > newest:
            raise ValueError(f"it is {value}, and this grader reads up to {newest}. Upgrade the grader")
        return value

    return AfterValidator(known)


Number = Annotated[float, BeforeValidator(_number)]
PositiveFloat = Annotated[float, Field(gt=0), BeforeValidator(_number)]
Percent = Annotated[float, Field(ge=0, le=100), BeforeValidator(_percent)]
Weight = Annotated[float, Field(ge=0, le=1e9), BeforeValidator(_percent)]
NameList = Annotated[list[str], BeforeValidator(_names)]
Format = Annotated[int, Field(ge=1), _format_up_to(FORMAT)]


class Model(BaseModel):
    """The base of every settings file. It forgives how a key is spelled, and refuses a key that it does not know."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, data: object) -> object:
        """Return the mapping with its keys in lower case with underscores, and without the keys that have no
        value.

        Raise ValueError for a key that is unknown or is given twice.
        """
        if not isinstance(data, dict):
            return data
        tidy = {}
        for key, value in data.items():
            name = re.sub(r"[\s-]+", "_", str(key).strip().lower())
            if name not in cls.model_fields:
                near = difflib.get_close_matches(name, cls.model_fields, n=1)
                advice = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"{key!r} is not a key. {advice}")
            if name in tidy:
                raise ValueError(f"{name} is given twice")
            tidy[name] = value
        return {name: value for name, value in tidy.items() if value is not None}


class LateSettings(Model):
    due: datetime
    timezone: str | None = None
    grace_minutes: Annotated[float, Field(ge=0, le=1e6), BeforeValidator(_number)] = 0
    percent_per_day: Percent = 0
    max_percent: Percent = 100

    @field_validator("due", mode="before")
    @classmethod
    def _read_due(cls, value: object) -> object:
        return parse_time(value) if isinstance(value, str) else value

    @field_validator("timezone")
    @classmethod
    def _find_zone(cls, name: str) -> str:
        """Return a time zone's proper name, forgiving case and spaces. Raise ValueError if there is no such zone."""
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            for zone in available_timezones():
                if zone.lower() == name.lower().replace(" ", "_"):
                    return zone
        raise ValueError(f"{name!r} is not a time zone. Give one like America/New_York")

    @model_validator(mode="after")
    def _require_zone(self) -> "LateSettings":
        """Raise ValueError if neither `due` nor `timezone` gives a time zone."""
        if self.timezone is None and self.due.tzinfo is None:
            raise ValueError("the due time has no zone. Add a line like `timezone: America/New_York`")
        return self


_LIMITS: dict[str, Any] = {limit.name: (PositiveFloat, limit.default) for limit in fields(Limits)}
LimitSettings: Any = create_model("LimitSettings", __base__=Model, **_LIMITS)


class Settings(Model):
    """The content of assignment.yaml."""

    format: Annotated[int, Field(ge=1), _format_up_to(SETTINGS_FORMAT)] = SETTINGS_FORMAT
    title: str
    seed: str = Field(min_length=8)
    points: PositiveFloat
    packages: NameList = []
    forbidden: NameList = []
    supplied: NameList = []
    datasets: NameList = []
    limits: LimitSettings = LimitSettings()
    late: LateSettings | None = None


class RubricItemSettings(Model):
    text: str
    points: Number


class WrittenSettings(Model):
    name: str = Field(pattern=r"^[A-Za-z_]\w*$")
    title: str
    points: PositiveFloat
    question: str
    model_answer: str
    rubric: list[RubricItemSettings]


class WrittenFile(Model):
    """The content of written.yaml."""

    format: Format = FORMAT
    questions: list[WrittenSettings] = []


class Dataset(Model):
    path: str
    sha256: str
    source: str
    licence: str
    credit: str


class Manifest(Model):
    """The content of datasets/manifest.yaml."""

    format: Format = FORMAT
    files: list[Dataset] = []


M = TypeVar("M", bound=Model)


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the models to read, since YAML makes 0042 octal and `No` false."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Build a mapping as PyYAML does, but raise an error for a key that is given twice."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, model: type[M]) -> M:
    """Read a YAML file into a model. Raise UsageError, naming the file and the fault, if it does not fit."""
    try:
        # Text pasted from a web page has no-break spaces, which YAML does not count as spaces.
        content = read_text(path).replace("\N{NO-BREAK SPACE}", " ")
        return model.model_validate(yaml.load(content, _Loader) or {})
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}"
    except yaml.MarkedYAMLError as error:
        message = _describe_syntax_error(path, error)
    except (yaml.YAMLError, RecursionError):
        message = f"{path} is not YAML text. Save it again as plain text"
    except ValidationError as error:
        message = _describe_wrong_value(path, error)
    if not message.endswith("?"):
        message += "."
    raise UsageError(one_line(message))


def _describe_syntax_error(path: Path, error: yaml.MarkedYAMLError) -> str:
    """Return a message that names the file, the line and the cause of a YAML syntax error."""
    where, cause = str(path), str(error.problem)
    if error.problem_mark:
        where += f", line {error.problem_mark.line + 1}"
    if "'\\t'" in cause:
        cause = "use spaces, not tabs"
    return f"{where}: not valid YAML: {cause}"


def _describe_wrong_value(path: Path, error: ValidationError) -> str:
    """Return a message that names the first key which failed validation, and says what is wrong with it."""
    first = error.errors()[0]
    # People count the items of a list from 1.
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
    causes = {"missing": "it is missing. Add it", "model_type": "it should be lines of `key: value`"}
    cause = causes.get(first["type"], first["msg"].removeprefix("Value error, "))
    return f"{path}: fix {key or 'the file'}: {cause}"
