"""Questions about a folder of Python modules, whose comments mention what the code does not do."""

from collections.abc import Iterator
from dataclasses import dataclass

from rlm_harness.sets.common import Record, Site, case, word

_FOLDER = "project"
_FUNCTIONS_PER_FILE = 8
_FILES_PER_PACKAGE = 12
_VERBS = ("load", "parse", "merge", "check", "render", "store")
_PATHS_OF = 'ctx_grep("{}").split("\\n").map(|line| line.split(":")[0]).unique()'
_CALLERS = r"""let callers = [];
for hit in ctx_grep("return {name}\(").split("\n") {{
    let place = hit.split(":");
    let above = ctx_read(place[0], 1, parse_int(place[1])).split("\ndef ");
    callers.push(above[-1].split("(")[0]);
}}
final_answer(callers.join(", "));"""


@dataclass(slots=True)
class _Function:
    name: str
    file: str
    timeout: int
    is_deprecated: bool
    calls: "_Function | None" = None


def cases(site: Site) -> Iterator[Record]:
    random = site.random
    first, count = random.randrange(10**6), site.count(175 * _FUNCTIONS_PER_FILE, least=3)
    files = [f"{word(first + n // _FILES_PER_PACKAGE)}/{word(first + count + n)}.py" for n in range(count)]
    functions = [
        _Function(
            f"{random.choice(_VERBS)}_{word(first + 2 * count + number)}",
            files[number // _FUNCTIONS_PER_FILE],
            random.randrange(5, 900),
            number == 0 or random.random() < 0.1,
        )
        for number in range(count * _FUNCTIONS_PER_FILE)
    ]
    # Calls go only to earlier files, so no import is circular.
    for number, function in enumerate(functions):
        if earlier := number - number % _FUNCTIONS_PER_FILE:
            function.calls = functions[random.randrange(earlier)]
    for start in range(0, len(functions), _FUNCTIONS_PER_FILE):
        module = functions[start : start + _FUNCTIONS_PER_FILE]
        site.write(f"{_FOLDER}/{module[0].file}", _source(module, random.choices(functions, k=len(module))))
    return _questions(functions, site)


def _module(function: _Function) -> str:
    return function.file.removesuffix(".py").replace("/", ".")


def _source(module: list[_Function], mentioned: list[_Function]) -> Iterator[str]:
    yield "from warnings import deprecated"
    yield from sorted({f"from {_module(f.calls)} import {f.calls.name}" for f in module if f.calls})
    for function, other in zip(module, mentioned, strict=True):
        yield "\n"
        if function.is_deprecated:
            yield '@deprecated("to be removed")'
        yield f"def {function.name}(data, timeout={function.timeout}):"
        yield f"    # Once this went through {other.name}(data)."
        yield f"    return {function.calls.name}(data)" if function.calls else "    return data"


def _questions(functions: list[_Function], site: Site) -> Iterator[Record]:
    def ask(query: str, scorer: str, expected: object, answer: str) -> Record:
        return case(_FOLDER, query, scorer, expected, f"final_answer({answer});")

    called = [function.calls for function in site.random.sample(functions[_FUNCTIONS_PER_FILE:], 7)]
    one, two, three, four, five, six, seven = filter(None, called)
    for target in (one, two):
        yield ask(
            f"Which file defines {target.name}? Answer with its path only, as package/module.py.",
            "exact",
            target.file,
            _PATHS_OF.format(rf"^def {target.name}\(") + "[0]",
        )
    for target in (three, four):
        yield case(
            _FOLDER,
            f"Which functions call {target.name}? Answer with their names only, separated by commas.",
            "set_f1",
            [function.name for function in functions if function.calls is target],
            _CALLERS.format(name=target.name),
        )
    yield ask(
        f"What is the default timeout of {five.name}? Answer with the number only.",
        "numeric",
        five.timeout,
        rf'regex_captures("timeout=(\d+)", ctx_grep("^def {five.name}\("))[1]',
    )
    yield ask(
        f"Which files import from {_module(six)}? Answer with one path a line, as package/module.py.",
        "set_f1",
        sorted(
            {function.file for function in functions if function.calls and function.calls.file == six.file}
        ),
        _PATHS_OF.format(f"^from {_module(six)} import") + '.join("\\n")',
    )
    yield ask(
        f"How many different files hold a call of {seven.name}? Answer with the number only.",
        "numeric",
        len({function.file for function in functions if function.calls is seven}),
        _PATHS_OF.format(rf"return {seven.name}\(") + ".len()",
    )
    yield ask(
        "How many functions are marked as deprecated? Answer with the number only.",
        "numeric",
        sum(function.is_deprecated for function in functions),
        'ctx_grep("^@deprecated").split("\\n").len()',
    )
