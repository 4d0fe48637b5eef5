"""Answers that must be JSON of a given shape."""

import json
from collections.abc import Mapping
from itertools import islice
from typing import Any

from rlm_common.wording import clip
from rlm_store import InputError


class Misfit(Exception):
    """An answer does not fit the schema; the message says where."""


class Schema:
    def __init__(self, definition: Mapping[str, Any]) -> None:
        from jsonschema import Draft202012Validator, SchemaError
        from jsonschema.validators import validator_for
        from referencing import Registry

        if not isinstance(definition, Mapping):
            raise InputError("the schema must be a JSON object")
        self.definition = dict(definition)
        dialect = validator_for(self.definition, default=Draft202012Validator)
        try:
            dialect.check_schema(self.definition)
        except SchemaError as error:
            raise InputError(f"the schema is not valid JSON Schema: {error.message}") from error
        # An empty registry keeps a `$ref` from being fetched.
        self._validator = dialect(self.definition, registry=Registry())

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

    def _problems(self, value: object) -> list[str]:
        from referencing.exceptions import Unresolvable

        try:
            json.dumps(value, allow_nan=False)
        except (ValueError, TypeError):
            return ["it holds a value that JSON cannot express"]
        try:
            errors = list(islice(self._validator.iter_errors(value), 5))  # type: ignore[arg-type]
        except Unresolvable as error:
            raise InputError(f"the schema refers to {error.ref}, which is not inside it") from error
        return [f"at {error.json_path}: {clip(error.message, 300)}" for error in errors]
