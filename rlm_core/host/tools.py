"""The user's own functions, declared as built-ins from their signatures and docstrings."""

import asyncio
import inspect
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from rlm_common.errors import InputError
from rlm_common.wording import clip
from rlm_core.host.host import Host
from rlm_core.lang import STANDARD, Effect, Fault, Library, names_used
from rlm_core.lang.library.json_text import integer_or_text
from rlm_core.threads import in_thread
from rlm_providers.redaction import without_keys

Tool = Callable[..., Any]

# In order, since a bool is an int and a str is a Sequence.
_SCRIPT_TYPES: dict[type, str] = {
    NoneType: "()",
    bool: "bool",
    int: "int",
    float: "float",
    str: "string",
    Mapping: "map",
    Sequence: "array",
}
_LARGEST_RESULT_BYTES = 50_000_000


def declare_tools(tools: Iterable[Tool], taken: Sequence[Library], seconds: float) -> Library:
    """A library of these functions, each of which may take `seconds`."""
    library = Library()
    for tool in tools:
        name = getattr(tool, "__name__", "")
        if not callable(tool) or not (name.isidentifier() and name.isascii()):
            raise InputError(f"{tool!r} cannot be a tool: give a function that was defined with a name")
        if any(each.named(name) for each in (library, STANDARD, *taken)):
            raise InputError(f"scripts already have a function called {name}; give the tool another name")
        declared = _DeclaredTool(tool, seconds)
        summary = (inspect.getdoc(tool) or "").partition("\n")[0]
        library.function(declared.signature, summary + declared.choices, effect=Effect.JOB)(declared.start)
        if name not in names_used(f"{name}({', '.join(['()'] * len(declared.parameters))})", [library]):
            raise InputError(f"{name} is a reserved word in scripts; give the tool another name")
    return library


class _DeclaredTool:
    """Checks a script's arguments against the annotations, and lets only plain data back."""

    def __init__(self, tool: Tool, seconds: float) -> None:
        from pydantic import PydanticUserError, TypeAdapter

        self._tool, self._name, self._seconds = tool, tool.__name__, seconds
        try:
            signature = inspect.signature(tool, eval_str=True)
            self.parameters = [each for each in signature.parameters.values() if self._is_passed(each)]
            self._checks = [
                TypeAdapter(Any if each.annotation is each.empty else each.annotation)
                for each in self.parameters
            ]
        except (NameError, PydanticUserError) as error:
            reason = str(error).partition(". ")[0]
            raise InputError(
                f"the annotations of the tool {self._name} are not plain data: {reason}"
            ) from None
        listed = ", ".join(
            f"{each.name}{_mark(each)}: {_script_type(each.annotation)}" for each in self.parameters
        )
        self.signature = f"{self._name}({listed}) -> {_script_type(signature.return_annotation)}"
        self.choices = "".join(
            f" `{each.name}` is one of {json.dumps(get_args(each.annotation), default=str)}."
            for each in self.parameters
            if get_origin(each.annotation) is Literal
        )

    def start(self, host: Host, *arguments: Any, occurrence: int) -> Future[Any]:
        checked = [self._checked(index, argument) for index, argument in enumerate(arguments)]
        host.steps.add("SEARCH")
        return host.calls.tool(self._name, list(arguments), occurrence, partial(self._run, checked))

    def _is_passed(self, parameter: inspect.Parameter) -> bool:
        if parameter.kind is parameter.KEYWORD_ONLY and parameter.default is parameter.empty:
            raise InputError(
                f"scripts pass arguments by position, so `{parameter.name}` of the tool {self._name} "
                "cannot be keyword-only"
            )
        return parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)

    def _checked(self, index: int, argument: Any) -> Any:
        from pydantic import ValidationError

        index = min(index, len(self.parameters) - 1)
        try:
            return self._checks[index].validate_json(json.dumps(argument), strict=True)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, (self.parameters[index].name, *problem["loc"])))
            raise Fault(
                f"{self._name}: `{place}` is wrong: {problem['msg']}; write `{self.signature}`"
            ) from None

    async def _run(self, arguments: list[Any]) -> Any:
        limit = asyncio.timeout(self._seconds)
        try:
            async with limit:
                result = await in_thread(lambda: _called(self._tool, arguments))
                result = await result if inspect.isawaitable(result) else result
                return await in_thread(lambda: _plain(result))
        except Exception as error:
            if limit.expired():
                raise Fault(f"{self._name} did not finish in {self._seconds:g} s") from None
            problem = clip(without_keys(f"{type(error).__name__}: {error}"), 1000)
            raise Fault(f"{self._name} failed: {problem}") from None


def _called(tool: Tool, arguments: list[Any]) -> Any:
    try:
        return tool(*arguments)
    except (StopIteration, SystemExit) as error:
        # A future cannot carry the first, and the second would stop the event loop.
        raise RuntimeError(repr(error)) from None


def _plain(result: Any) -> Any:
    """By way of JSON, so that a result is the same when a resumed run reads it from the trace."""
    from pydantic_core import to_json

    data = to_json(result, inf_nan_mode="null")
    if len(data) > _LARGEST_RESULT_BYTES:
        raise ValueError(f"its result is over {_LARGEST_RESULT_BYTES:,} bytes")
    return json.loads(data, parse_int=integer_or_text)


def _mark(parameter: inspect.Parameter) -> str:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return "..."
    return "" if parameter.default is parameter.empty else "?"


def _script_type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _script_type(arguments[0])
    if origin in (Union, UnionType, Literal):
        members = map(type, arguments) if origin is Literal else arguments
        return "|".join(dict.fromkeys(map(_script_type, members)))
    kind = NoneType if annotation is None else origin or annotation
    fitting = (
        name for base, name in _SCRIPT_TYPES.items() if inspect.isclass(kind) and issubclass(kind, base)
    )
    return next(fitting, "any")
