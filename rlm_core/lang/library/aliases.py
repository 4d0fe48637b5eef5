"""Other languages' names for our built-ins, where they have one meaning."""

_GUESSES = {
    "all": "every",
    "ceiling": "ceil",
    "contains": "includes contains_key has has_key",
    "ends_with": "endswith endsWith",
    "entries": "items",
    "index_of": "indexOf",
    "iter": "into_iter collect clone cloned copied to_owned to_vec as_str",
    "len": "length size",
    "parse_float": "parseFloat",
    "parse_int": "parseInt",
    "print": "println",
    "some": "any",
    "starts_with": "startswith startsWith",
    "to_chars": "chars",
    "to_fixed": "toFixed",
    "to_lower": "to_lowercase lower toLowerCase",
    "to_string": "str toString",
    "to_upper": "to_uppercase upper toUpperCase",
    "trim": "strip",
}

ALIASES = {guess: name for name, guesses in _GUESSES.items() for guess in guesses.split()}
