"""Answers that must be JSON of a given shape: a JSON Schema, or a pydantic model."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from rlm_common.errors import InputError
from rlm_common.wording import clip

if TYPE_CHECKING:
    from jsonschema import FormatChecker
    from pydantic import BaseModel

_MOST_PROBLEMS = 5
_PATTERN_SECONDS = 1.0
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)
_FORMAT_EXAMPLES = {"date": "2024-01-31", "date-time": "2024-01-31T09:30:00Z", "time": "09:30:00Z"}


class Misfit(Exception):
    """An answer does not fit the schema; the message says where."""


class Schema:
    """`definition` is the JSON Schema, which the prompt shows and the trace keeps."""

    def __init__(self, shape: "Mapping[str, Any] | type[BaseModel]") -> None:
        from jsonschema import Draft202012Validator, SchemaError
        from jsonschema.validators import extend, validator_for
        from referencing import Registry

        self._model = None if isinstance(shape, Mapping) else shape
        self.definition = dict(shape) if isinstance(shape, Mapping) else _definition_of(shape)
        dialect, formats = validator_for(self.definition, default=Draft202012Validator), _formats()
        try:
            dialect.check_schema(self.definition, format_checker=formats)  # type: ignore[call-arg]
        except SchemaError as error:
            raise InputError(f"the schema is not valid JSON Schema: {error.message}") from error
        keywords = _pattern_keywords(dialect.VALIDATORS) | {"multipleOf": _multiple_of}
        self._validator = extend(dialect, keywords)(  # type: ignore[no-untyped-call]
            # A `$ref` to a root that names its dialect would bring back the plain keywords.
            {name: part for name, part in self.definition.items() if name != "$schema"},
            registry=Registry(),  # An empty one keeps a `$ref` from being fetched.
            format_checker=None if self._model else formats,  # A model has its own rules for these.
        )

    def fit(self, answer: object) -> Any:
        """The answer as data that fits: the JSON that it spells if it is a string, or else itself."""
        readings = [answer]
        if isinstance(answer, str):
            try:
                readings.insert(0, json.loads(answer))
            except (ValueError, RecursionError):
                readings = [answer]
        problems = [self._problems(reading) for reading in readings]
        if [] not in problems:
            raise Misfit("; ".join(problems[0]))
        return readings[problems.index([])]

    def value(self, data: Any) -> Any:
        """What the caller gets for data that fits: an instance of the model, if there is one."""
        return self._model.model_validate_json(json.dumps(data)) if self._model else data

    def _problems(self, data: object) -> list[str]:
        from referencing.exceptions import Unresolvable

        try:
            json.dumps(data, allow_nan=False)
        except (ValueError, TypeError):
            return ["it holds a value that JSON cannot express"]
        try:
            errors = list(islice(self._validator.iter_errors(data), _MOST_PROBLEMS))
        except Unresolvable as error:
            raise InputError(f"the schema refers to {error.ref}, which is not inside it") from error
        except re.error as error:
            raise InputError(
                f"beside unevaluatedProperties, the schema cannot use {error.pattern!r}"
            ) from error
        except RecursionError:
            raise InputError("the schema refers to itself without end") from None
        except TimeoutError:
            return ["one of the schema's patterns takes too long to match it"]
        return [_problem(error) for error in errors] or self._model_problems(data)

    def _model_problems(self, data: object) -> list[str]:
        if self._model:
            from pydantic import ValidationError

            try:
                self.value(data)
            except ValidationError as error:
                return [
                    f"at {'.'.join(map(str, ('$', *each['loc'])))}: {clip(each['msg'], 300)}"
                    for each in error.errors()[:_MOST_PROBLEMS]
                ]
        return []


def _problem(error: Any) -> str:
    example = _FORMAT_EXAMPLES.get(error.validator_value) if error.validator == "format" else None
    return f"at {error.json_path}: {clip(error.message, 300)}" + (f", such as {example}" if example else "")


def _definition_of(model: object) -> dict[str, Any]:
    from pydantic import BaseModel, PydanticUserError

    if not (isinstance(model, type) and issubclass(model, BaseModel)) or model is BaseModel:
        raise InputError("the schema must be a JSON object, or the class of a pydantic model")
    try:
        return model.model_json_schema()
    except PydanticUserError as error:
        raise InputError(f"{model.__name__} has no JSON Schema: {error.message}") from error


def _formats() -> "FormatChecker":
    """jsonschema's own checks, and those that it has only with further packages."""
    import regex
    from jsonschema import Draft202012Validator, FormatChecker

    def is_date_time(text: str) -> bool:
        return bool(_DATE_TIME.fullmatch(text.upper()) and datetime.fromisoformat(text.upper()))

    checks = {
        "date-time": is_date_time,
        "time": lambda text: is_date_time(f"2000-01-01T{text}"),
        "uri": lambda text: urlsplit(text).scheme and not re.search(r"\s", text),
        "regex": regex.compile,
    }
    formats = FormatChecker(())
    formats.checkers.update(Draft202012Validator.FORMAT_CHECKER.checkers)
    for name, check in checks.items():
        formats.checks(name, (ValueError, regex.error))(
            lambda value, check=check: not isinstance(value, str) or bool(check(value))
        )
    return formats


def _multiple_of(validator: Any, step: float, data: object, schema: Any) -> Iterator[Any]:
    """By the numbers as they are written: as floats, 19.99 is no multiple of 0.01."""
    from fractions import Fraction

    from jsonschema import ValidationError

    if validator.is_type(data, "number") and Fraction(str(data)) % Fraction(str(step)):
        yield ValidationError(f"{data!r} is not a multiple of {step}")


def _pattern_keywords(plain: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that match patterns, with the `regex` module: `re` has no `\\p{L}` or `(?<name>...)`."""
    import regex
    from jsonschema import ValidationError

    def matches(pattern: str, text: str) -> bool:
        return bool(regex.search(pattern, text, timeout=_PATTERN_SECONDS))

    def pattern(validator: Any, wanted: str, data: object, schema: Any) -> Iterator[Any]:
        if isinstance(data, str) and not matches(wanted, data):
            yield ValidationError(f"{data!r} does not match {wanted!r}")

    def pattern_properties(validator: Any, wanted: Any, data: object, schema: Any) -> Iterator[Any]:
        for name, value in data.items() if isinstance(data, dict) else ():
            for each, part in wanted.items():
                if matches(each, name):
                    yield from validator.descend(value, part, path=name)

    def additional_properties(validator: Any, wanted: Any, data: object, schema: Any) -> Iterator[Any]:
        if isinstance(data, dict):
            patterns = schema.get("patternProperties", ())
            rest = {name: data[name] for name in data if not any(matches(each, name) for each in patterns)}
            yield from plain["additionalProperties"](
                validator, wanted, rest, {"properties": schema.get("properties", {})}
            )

    return {
        "pattern": pattern,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
    }
