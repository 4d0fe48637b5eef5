"""Loops to time. Each is a Python function whose docstring is the same loop as a script.

Its parameters name the inputs that it takes, which the script gets as constants.
"""

import random
from functools import cache

_USERS = ["root", "admin", "oracle", "test", "guest", "ubuntu", "git", "pi"]
_CITIES = ["Oslo", "Lima", "Pune", "Kyiv", "Graz", "Cork", "Nara", "Faro", "Ghent", "Quito"]


@cache
def inputs(size: int) -> dict[str, list]:
    """A log, the lines of a CSV file, rows such as `sql` gives, and the words of a text."""
    chance = random.Random(0)
    log = [
        f"Dec 10 {n * 24 // size:02}:{n % 60:02}:{n * 7 % 60:02} LabSZ sshd[{n // 5}]: "
        f"{chance.choice(['Failed', 'Accepted'])} password for {chance.choice(_USERS)} "
        f"from 10.0.{n % 7}.{chance.randrange(250)} port {chance.randrange(60000)} ssh2"
        for n in range(size)
    ]
    rows = [
        {
            "id": n,
            "time": f"2024-{n % 12 + 1:02}-{n % 28 + 1:02} {n % 24:02}:{n % 60:02}:00",
            "city": chance.choice(_CITIES),
            "user": f"u{chance.randrange(2000)}",
            "qty": chance.randint(1, 9),
            "price": chance.randint(100, 9999) / 100,
            "tip": chance.choice([None, 0.5, 1.25, 2.0]),
            "paid": chance.choice(["card", "cash"]),
        }
        for n in range(size)
    ]
    csv = [",".join("" if cell is None else str(cell) for cell in row.values()) for row in rows]
    known = ["".join(chance.choices("etaoinshrdluT", k=chance.randint(2, 9))) for _ in range(3000)]
    return {"log": log, "csv": csv, "rows": rows, "words": chance.choices(known, k=size)}
