"""The names of levels, and the one spelling of each."""

_SPELLINGS = {
    "TRACE": "TRC VERBOSE VRB FINEST FINER TRCE",
    "DEBUG": "DBG FINE DBUG",
    "INFO": "INF INFORMATION INFORMATIONAL LOG NOTE CONFIG",
    "NOTICE": "",
    "WARN": "WARNING WRN",
    "ERROR": "ERR SEVERE ERRO EROR",
    "CRITICAL": "CRIT CRT ALERT",
    "FATAL": "FTL FATA PANIC EMERG EMERGENCY",
}

LEVELS = tuple(_SPELLINGS)
"""From the mildest to the gravest."""

BY_NAME = {name: level for level, others in _SPELLINGS.items() for name in (level, *others.split())}
ALSO_WORDS = {"LOG": "LOG:", "NOTE": "[Note]", "CONFIG": "[CONFIG]"}
"""These are levels only as PostgreSQL, MySQL and Java write them."""
NAMES = "|".join(name for name in BY_NAME if name not in ALSO_WORDS)
BY_LETTER = {"V": "TRACE", "D": "DEBUG", "I": "INFO", "W": "WARN", "E": "ERROR", "F": "FATAL"}
BY_SEVERITY = ("FATAL", "CRITICAL", "CRITICAL", "ERROR", "WARN", "NOTICE", "INFO", "DEBUG")
"""Syslog's numbers (RFC 5424), which journald and GELF use too."""
BY_TENS = {10: "TRACE", 20: "DEBUG", 30: "INFO", 40: "WARN", 50: "ERROR", 60: "FATAL"}
"""The numbers of pino and Bunyan."""
