"""What to write in place of other languages' ways that scripts do not have."""

import re

_SETS = "a set is a map: write `let seen = #{}; seen[x] = true;`, or use `items.unique()`"
_REGEXES = "write `text.regex_match(p)`, `text.regex_captures(p)` or `text.regex_find_all(p)`"
NAMED_ARGUMENTS = (
    "arguments have no names, so give them in order; to sort, write `a.sort_by(|x| key)` or `a.sort_desc()`"
)
SPREAD = "`...` works only in `[...a, b]`, `max(...a)` and `min(...a)`; join arrays or maps with `+`"

# By the tokens of a line that does not parse, without its comments and the contents of its strings.
# The first that fits is given.
_BY_PATTERN = {
    r"^\s*(import|from|use)\s": "there are no modules; every function is built in",
    r"&\s*mut\b": "values are copied, so there is no `&mut`; return the new value, or assign to `a[i]`",
    r"\bmove\s*\|": "leave the `move` out",
    r"^\s*def\s": "write `fn name(a, b) { … }`",
    r"\b(if|while)\s+let\s+(?!Some\b)|\blet\s+Some\b": (
        "write `if let Some(x) = … { … }` for what may be (), and `try { … } catch { … }` for what may fail"
    ),
    r"\bfor\s*\([^)]*;": "write `for i in 0..n { … }`, or `0..=n` to include n",
    r"\bfor\s+\w+\s*,": "write `for [a, b] in pairs`, or `for (key, value) in map`",
    r"\$\{[^}]*:[^}]*\}": "`${…}` takes no format; use `x.to_fixed(2)`",
    r"\[\s*::\s*-1\s*\]": "write `x.reversed()`",
    r"\[[^\]\"]*::\d+\]": "write `x.step_by(n)`",
    r"[\w)\]]\[[^\]\"]*:[^\]]*\]": "write a slice as `x[start..end]`",
    r"\blambda\b": "write a closure as `|x| x + 1`",
    r"\bnew\s+Set\b": _SETS,
    r"\bnew\s+[A-Z]": "there is no `new`; write `#{}` for a map, `[]` for an array, or `parse_date(text)`",
    r"^\s*(if|else|for|while|try)\b[^{]*$": "put the body between `{` and `}`",
    r"[\w)\]]\s+for\b[^{]*\bin\b[^{]*$": "write `[f(x) for x in items if test]`, with one `for`",
    r"\[[^\]]*\.\.\.\w+\s*\]\s*=": "write `let first = a[0]; let rest = a.skip(1);`",
    r"\.\.\.": SPREAD,
    r"\b(let|const|var)\s+\w+\s*=.*,\s*\w+\s*=[^=>]": "give each variable a `let` of its own",
    r"\)\?\s*[;)]": "errors rise by themselves, so leave the `?` out",
}

# By the name of a function that does not exist.
_BY_NAME = {
    "add Set": _SETS,
    "match test exec search findall matchAll": _REGEXES,
    "entry or_default and_modify setdefault defaultdict": (
        "write `m[k] ??= [];` and then `m[k].push(x);`, or `m[k] = (m[k] ?? 0) + 1;`"
    ),
    "Fn curry": "write a closure, as in `|x| add(10, x)`; to choose one by name, keep closures in a map",
    "matches": "write `text.count(part)` for plain text, or `text.regex_match(p)` for a regex",
    "stddev std_dev std": "write `stdev` for a sample, or `pstdev` for a population",
    "list": "write `x.collect()`, `m.keys()` or `text.chars()`",
    "localeCompare": "write `a.to_lower().cmp(b.to_lower())`",
    "signum": "write `x.sign()`, which gives 0 for 0.0",
    "to_ascii_lowercase to_ascii_uppercase eq_ignore_ascii_case is_ascii_whitespace split_ascii_whitespace": (
        "leave `ascii` out of the name; it then covers all of Unicode"
    ),
    "delete": "write `m.remove(key)`, or `a.remove(index)`",
    "Array fill": "write `[value; count]`",
    "cumsum accumulate scan": "keep a running total in a `for` loop",
    "year month day hour minute second strftime": 'write `format_date(date, "%Y-%m-%d %H:%M:%S")`, or a part',
}


def for_line(line: str) -> str | None:
    return next((hint for pattern, hint in _BY_PATTERN.items() if re.search(pattern, line)), None)


def for_function(name: str) -> str | None:
    return next((hint for names, hint in _BY_NAME.items() if name in names.split()), None)
