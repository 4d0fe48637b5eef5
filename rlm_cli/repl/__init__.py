"""The REPL: `loop` reads entries, `commands` acts on them, and `conversation` holds the state."""
