"""Files that exist to hold credentials, known by name or by their first bytes."""

import re

_NAME = re.compile(r"id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.+\.(env|pem|key|ppk|p8|p12|pfx|jks|keystore)")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn])+[\w+/]")


def has_secret_name(path: str) -> bool:
    return bool(_NAME.fullmatch(path.rpartition("/")[2].lower()))


def has_secret_content(head: bytes) -> bool:
    return b"PRIVATE KEY" in head and bool(_PRIVATE_KEY.search(head))
