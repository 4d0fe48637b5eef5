-- Format 2; docs/store.md describes it. AUTOINCREMENT keeps a number from ever being used twice.

CREATE TABLE documents (
    number     INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    title      TEXT NOT NULL,
    uri        TEXT,
    created_at TEXT NOT NULL,
    metadata   TEXT NOT NULL,
    bytes      INTEGER NOT NULL DEFAULT 0,
    chunks     INTEGER NOT NULL DEFAULT 0,
    digest     TEXT NOT NULL DEFAULT '',
    chunker    TEXT NOT NULL,
    tail       TEXT NOT NULL DEFAULT '',
    layout     TEXT NOT NULL,
    origin     TEXT NOT NULL DEFAULT '',
    omissions  TEXT NOT NULL DEFAULT ''
);
CREATE INDEX documents_by_title ON documents (title);
CREATE INDEX documents_by_uri ON documents (uri);

CREATE TABLE chunks (
    number     INTEGER PRIMARY KEY AUTOINCREMENT,
    document   INTEGER NOT NULL,
    position   INTEGER NOT NULL,
    vector     INTEGER,
    start_byte INTEGER NOT NULL,
    end_byte   INTEGER NOT NULL,
    first_line INTEGER NOT NULL,
    last_line  INTEGER NOT NULL,
    text       TEXT NOT NULL,
    gap        TEXT NOT NULL,
    place      TEXT NOT NULL
);
CREATE UNIQUE INDEX chunks_by_document ON chunks (document, position);
CREATE INDEX chunks_by_vector ON chunks (vector) WHERE vector IS NOT NULL;

CREATE TABLE vectors (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    vector BLOB NOT NULL
);

CREATE TABLE embedder (name TEXT NOT NULL, dimensions INTEGER NOT NULL);

-- What the indexes catch up from. The token tells this history from that of a copy which went its own way.
CREATE TABLE changes (
    subject  TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    item     INTEGER NOT NULL,
    removed  INTEGER NOT NULL,
    token    INTEGER NOT NULL DEFAULT (random()),
    PRIMARY KEY (subject, sequence)
) WITHOUT ROWID;
