"""Hides what is unmistakably a credential in text that is about to leave the machine."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise

PRIVATE_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"

# Between a name and its value. The quotes are escaped where JSON stands inside a string.
_IS = r"[\\\"' \t\]]{0,9}(?:=>|[=:])[\\\"' \t\[]{0,40}"
_NEXT_ITEM = r"[\\\"']{1,4},\s{0,80}b?[\\\"']{1,4}"
_BREAK = r"(?:\s|\\{1,4}[rn])"
# Such as ${PASSWORD}, $PASSWORD, {password}, %s or ***, or a mask.
_PLACEHOLDER = r"\{|[#$]\{|\$\(|%s|%\(|\[secret|(?:\*++|\$++(?:[A-Z\d_]++|[a-z_]++))(?![^\s@&;,)\\\"'])"
# An apostrophe is part of a password unless it ends a string.
_APOSTROPHE = r"'(?![\s,;:.+|)\]}>]|\Z)"
_TOKEN_CHARACTER = r"(?:[\w.~+/=|-]|:(?!/))"
# Prose, or a name such as YOUR_TOKEN or accessToken.
_WORDS = (
    r"(?:(?:[A-Za-z][a-z]{1,19}+(?:[A-Z][a-z]{2,19}+){0,9}+|[A-Z]{1,19}+)(?![A-Za-z])[_.:=/-]*+){1,12}+"
    rf"(?!{_TOKEN_CHARACTER})"
)
_SCHEME, _LONG = r"[A-Z][\w-]{1,19}[ \t]{1,9}", rf"(?={_TOKEN_CHARACTER}{{16}})"
_RANDOM = r"(?=[A-Za-z\d+/]{20})(?=[A-Za-z+/]{0,40}+\d)(?=[\d+/]{0,40}+[A-Za-z])"
# A token may be short after a well-known scheme. In a list, a value with no scheme may be any id.
_AUTHORIZATION = (
    rf"(?:(?:{_NEXT_ITEM}value)?{_IS}|{_NEXT_ITEM}(?=[\w-]{{2,20}} ))"
    rf"(?:(?i:basic|bearer|token|api-?key)[ \t]{{1,9}}|{_SCHEME}{_LONG}|{_RANDOM})"
    rf"(?!{_WORDS}|\d{{4}}-\d\d-|\.\.\.|[\w.]{{1,80}}+\()({_TOKEN_CHARACTER}{{4,}}+)"
)
# Neither a placeholder, nor what follows a quote that ends a string in source code.
_QUOTED_START = rf"(?:(?!{_PLACEHOLDER})[^\s,;:.+|)\]}}>&<\\\"']|\{{(?![\w.]*+\}}))"
# In a connection string, it may be in quotes or braces.
_PASSWORD = (
    r"(?i:password|passwd|pwd)=(?:\\{0,4}\"|''?|\{)?("
    rf"(?<==)(?!{_PLACEHOLDER}|/)(?!')(?:[^\s&;\\\"'<>]|{_APOSTROPHE})++"
    rf"|(?<=\"){_QUOTED_START}[^\"\\\n]{{0,200}}+|(?<='){_QUOTED_START}[^'\n]{{0,200}}+"
    r"|(?<=\{)(?!\[secret|[A-Za-z_.]*+\}|\d\}|[\w.]++[\[(])[^{}\n]{1,200}+)"
)
# The one group of each pattern is the secret. Most start with a literal, which `re` finds quickly.
_CREDENTIALS = [
    # The body of a key, on lines of its own or in a JSON string, as far as the text goes.
    rf"{PRIVATE_KEY_HEADER}(?:{_BREAK}+[\w-]+: [^\n\\]{{1,80}})*+{_BREAK}*+"
    rf"([A-Za-z0-9+/=]{{16,}}+(?:{_BREAK}++(?:[A-Za-z0-9+/=]{{16,}}+|[A-Za-z0-9+/=]++(?={_BREAK}+-----END)))*+)",
    # A password in a URL, but not a port, or an image's tag and digest.
    rf":(?://|\\{{1,8}}/\\{{1,8}}/)[^\s:/\"'<>,;|?#]{{0,200}}+:(?!{_PLACEHOLDER}|\d+[,;|?])"
    rf"((?:[^\s/\"'<>]|{_APOSTROPHE}){{1,200}})@(?!sha256:)(?=[\w\[])",
    # One with a slash, as base64 has, unless that starts a path after a port or a placeholder for one.
    rf"://[\w.%+-]{{0,200}}+:(?!{_PLACEHOLDER}|(?:\d*|port|PORT)/)"
    r"([\w+=.~!*-]++(?:/[\w+=.~!*-]++){1,9}+)@(?!sha256:)(?=[\w\[])",
    r"[?&;] ?" + _PASSWORD,
    r"\\u0026" + _PASSWORD,  # an ampersand, as Go writes it in JSON
    r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})",
    r"AccountKey=([A-Za-z0-9+/]{86}==)",
    r"(?:secret_access_key|SECRET_ACCESS_KEY|SecretAccessKey)" + _IS + r"([A-Za-z0-9+/]{40})(?![\w+/])",
    "uthorization" + _AUTHORIZATION,
    "UTHORIZATION" + _AUTHORIZATION,
]
# Tokens that their issuers give a fixed prefix, with what follows it.
_TOKENS = {
    "AKIA": r"[A-Z0-9]{16}\b",
    "ASIA": r"(?=[A-Z]{0,15}\d)[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35}",
    "GOCSPX-": r"[\w-]{28}",
    "SG.": r"[\w-]{22}\.[\w-]{43}",
    "dop_v1_": r"[0-9a-f]{64}",
    "eyJ": r"[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]{16,}",
    "gh": r"[pousr]_[A-Za-z0-9]{36,}",
    "github_pat_": r"\w{50,}",
    "gl": r"(?:pat|rt|dt|ptt|cbt|oas)-[\w-]{20,}(?:\.[\w-]{2,})*",
    "gsk_": r"[A-Za-z0-9]{48,}",
    "hf_": r"[A-Za-z0-9]{34,}",
    "npm_": r"[A-Za-z0-9]{36,}",
    "pypi-": r"AgE[\w-]{50,}",
    "rk_": r"(?:live|test)_[A-Za-z0-9]{20,}",
    "shpat_": r"[0-9a-f]{32}",
    "sk-": r"(?:(?:ant|proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "sk_": r"(?:live|test)_[A-Za-z0-9]{20,}",
    "whsec_": r"[A-Za-z0-9+/]{32,}",
    "xapp-": r"\d-[A-Za-z0-9-]{15,}",
    "xox": r"[abeprs]-\d[A-Za-z0-9-]{15,}",
    "ya29.": r"[\w.-]{40,}",
}
_BASE64_RUN = re.compile(r"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{40,}+={0,2})")
_BASE64_AS_A = re.sub(rb"[A-Za-z0-9+/]", b"a", bytes(range(256)))
_SHORT_RUN = re.compile(r"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{2,39}+={1,2}|[A-Za-z0-9+/]{8,39}+)(?![\w=+/])")
_MASK = re.compile(r"\[secret:[0-9a-f]{6}\]")
SECRET_NAME = (
    r"(?i:pass(?:word|wd|phrase)|secret|authorization|cookie|(?:api|access|private)[ _-]?key"
    r"|(?<![a-z])(?:pwd|token))"
)
"""How the name of a field ends whose values may be credentials, though nothing else marks them."""
# How far from a cut `slice_outside_secrets` looks, in characters.
SECRET_REACH = 2500


@cache
def _patterns() -> list[re.Pattern[str]]:
    # A token does not start inside a word, though it may follow an escape such as \n or %20.
    tokens = [
        rf"({prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix})|(?<=%\w\w{prefix})){rest})"
        for prefix, rest in zip(map(re.escape, _TOKENS), _TOKENS.values(), strict=True)
    ]
    return [re.compile(pattern, re.ASCII) for pattern in _CREDENTIALS + tokens]


def slice_outside_secrets(text: str, start: int, end: int) -> str:
    """`text[start:end]`, less any credential that it would cut, as a part of one could not be masked."""
    for cut in (start, end):
        for pattern in _patterns() if 0 < cut < len(text) else ():
            for found in pattern.finditer(text, max(0, cut - SECRET_REACH), cut + SECRET_REACH):
                if found.start() < start < found.end():
                    start = found.end(1)
                elif found.start() - len("%20") < start < found.start():
                    start = found.start()  # The rest of an escape would join the token to a word.
                # What marks a password is the @ and the host after it.
                if found.start() < end < found.end() + found[0].endswith("@"):
                    end = found.start()
    return text[start:end]


def _last_lines(keys: str) -> set[str]:
    """The short end of each key: the base64 after its last full line that is no part of the lines' prefix."""
    return {
        run
        for above, line in pairwise(keys.splitlines())
        if _BASE64_RUN.search(above) and not _BASE64_RUN.search(line)
        for run in set(_SHORT_RUN.findall(line)) - set(_SHORT_RUN.findall(above))
        if run.endswith("=") or run not in (run.lower(), run.upper())
    }


class Masker:
    """Replaces each credential with `[secret]`.

    With a `salt`, a mask also has a tag, so that equal secrets can be told from different ones and put back.
    A line from the middle of a private key has no mark of its own: `private_keys` gives the text to look
    it up in, and is called only once such a line may have been met. Maskers that are given the same
    `masks`, each secret with its mask, can put back each other's.
    """

    def __init__(
        self, salt: str = "", private_keys: Callable[[], str] = str, masks: dict[str, str] | None = None
    ) -> None:
        self._salt = salt
        self._private_keys = cache(private_keys)
        self._last_lines = cache(lambda: _last_lines(self._private_keys()))
        self._has_met_key = False
        self._masks = {} if masks is None else masks

    @property
    def count(self) -> int:
        """How many different secrets have been masked."""
        return len(self._masks)

    def mask(self, text: str) -> str:
        for pattern in _patterns():
            text = pattern.sub(self._masked, text)
        # Few texts have a long run, and this finds that out several times quicker than the pattern does.
        if b"a" * 40 in text.encode(errors="replace").translate(_BASE64_AS_A):
            text = _BASE64_RUN.sub(lambda run: self._masked(run) if self._is_in_key(run[0]) else run[0], text)
        self._has_met_key |= "PRIVATE KEY-----" in text
        if self._has_met_key and (last_lines := self._last_lines()):
            return _SHORT_RUN.sub(lambda run: self._masked(run) if run[0] in last_lines else run[0], text)
        return text

    def unmask(self, text: str, escape: Callable[[str], str] = str) -> str:
        """The text with the secrets that this masker tagged put back."""
        if not _MASK.search(text):
            return text
        secrets = {mask: secret for secret, mask in self._masks.copy().items()}
        # A password may have held a token, which was masked first, or the other way round.
        return _MASK.sub(
            lambda mask: escape(self.unmask(secrets[mask[0]])) if mask[0] in secrets else mask[0], text
        )

    def mask_again(self, text: str, *, of: str) -> str:
        """Hide the secrets that `unmask` put into `of`, which may now stand where no pattern marks them."""
        for mask in _MASK.findall(of):
            text = text.replace(self.unmask(mask), mask)
        return text

    def _is_in_key(self, run: str) -> bool:
        is_in_key = run != run.lower() and run != run.upper() and run in self._private_keys()
        self._has_met_key |= is_in_key
        return is_in_key

    def _masked(self, found: re.Match[str]) -> str:
        tag = hashlib.sha256(f"{self._salt}{found[1]}".encode(errors="replace")).hexdigest()[:6]
        mask = self._masks[found[1]] = f"[secret:{tag}]" if self._salt else "[secret]"
        return found.string[found.start() : found.start(1)] + mask + found.string[found.end(1) : found.end()]
