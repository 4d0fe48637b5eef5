"""Files that exist to hold credentials, known by name or by their first bytes.

Source code and prose about secrets, such as secrets.py and credentials.md, are not among them.
"""

import re

from stringzilla import contains

# What editors, people and rotation add to the name of a copy.
_COPY = (
    r"(?:[._ -]+(?:bak|backup|bkp|old|orig|save|saved|copy|new|tmp|swp|gz|xz|bz2|zst|[\d-]++)|~| \(\d+\))*"
)
_SETTINGS = r"(?:\.(?:json|ya?ml|toml|ini|cfg|conf|config|xml|txt|csv|properties|plist|db|pickle))"
_STAGE = r"(?:[._-](?:local|dev|development|test|stage|staging|prod|production|live|default|enc))"
_WORDS = r"secrets?|credentials?|creds|passwords|(?:api|access|secret|private)[_-]?keys?|service[_-]?account"
_NAMES = (
    r".*\.(?:pem|key|ppk|p8|p12|pfx|jks|keystore|keytab|kdbx|ovpn|tfvars|tfstate)(?:\.json)?",
    rf".*\.env{_STAGE}*(?:\.txt)?|env{_STAGE}+",
    r"id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-]\w+)?",
    rf"(?:.*[._ -])?(?:{_WORDS})(?:[_-]key)?{_STAGE}*{_COPY}{_SETTINGS}?",
    r"(?:secrets|credentials|client_secret)[._-].*\.(?:json|ya?ml|toml|ini|properties)",
    r"(?:.*[._ -])?(?:password|token)(?:\.txt)?|token\.(?:json|pickle)",
    rf"(?:.*[._-])?(?:kubeconfig|htpasswd|netrc|pgpass|s3cfg){_SETTINGS}?",
    r"g?shadow-?|wp-config\.php|rclone\.conf|local\.settings\.json",
)
# These two are slow to compile and seldom needed, so `re` compiles them on first use.
_NAME = f"(?s:{'|'.join(_NAMES)}){_COPY}"
# Docker and Kubernetes mount one file for each secret, named after it.
_IN_FOLDER = rf"(?:\A|/)(?:secrets|credentials)/[^/.]+{_STAGE}*{_SETTINGS}?{_COPY}\Z"
_TEMPLATE = re.compile(r"[._-](?:example|sample|template|dist|schema)\b")
# Every such path holds one of these, which are far quicker to look for.
_TELLTALES = (
    *("secret", "cred", "key", "pass", "token", "service", "env", "id_", "netrc", "kubeconfig", "s3cfg"),
    *(".pem", ".ppk", ".p8", ".p12", ".pfx", ".jks", ".kdbx", ".ovpn", ".tfvars", ".tfstate"),
    *("shadow", "wp-config", "rclone", "local.settings"),
)
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn])+[\w+/]"
    rb"|\APuTTY-User-Key-File-|\bAGE-SECRET-KEY-1\w{50}"
)


def may_name_secrets(paths: str) -> bool:
    """A first test, for any number of paths joined together."""
    return any(map(paths.lower().__contains__, _TELLTALES))


def has_secret_name(path: str) -> bool:
    path = path.lower()
    name = path.rpartition("/")[2][-255:]
    if not may_name_secrets(path) or _TEMPLATE.search(name):
        return False
    return bool(re.fullmatch(_NAME, name) or re.search(_IN_FOLDER, path))


def has_secret_content(head: bytes) -> bool:
    # A word is found far sooner than a pattern.
    return (contains(head, b"KEY") or head[:5] == b"PuTTY") and bool(_PRIVATE_KEY.search(head))
