PRAGMA application_id = 1919708531;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE changes (
    subject  TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    item     INTEGER NOT NULL,
    removed  INTEGER NOT NULL,
    token    INTEGER NOT NULL DEFAULT (random()),
    PRIMARY KEY (subject, sequence)
) WITHOUT ROWID;
INSERT INTO "changes" VALUES('documents',1,1,0,-1709837044739373205);
INSERT INTO "changes" VALUES('links',1,1,0,-7969170941174574259);
INSERT INTO "changes" VALUES('vectors',1,1,0,-7151534804650056839);
INSERT INTO "changes" VALUES('vectors',2,2,0,3408510808392173810);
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
INSERT INTO "chunks" VALUES(1,1,0,1,0,19,1,1,'Cats sleep all day.','','');
INSERT INTO "chunks" VALUES(2,1,1,2,21,37,3,3,'Dogs need walks.','

','');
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
    layout     TEXT NOT NULL
);
INSERT INTO "documents" VALUES(1,'pets','Pets','kb://pets','2027-01-01T07:39:48Z','{"year": 2027}',38,2,'ec876a4c568f9614a53250419ca45041a53fd7456a0c1ba693eea4277e86c531','["paragraph", 1000, 0]','
','[[], [], null]');
CREATE TABLE embedder (name TEXT NOT NULL, dimensions INTEGER NOT NULL);
INSERT INTO "embedder" VALUES('two',2);
CREATE TABLE vectors (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    vector BLOB NOT NULL
);
INSERT INTO "vectors" VALUES(1,X'990FAD53E0F03989A2366F43BA114272',X'E8DC723F9BE8A13E');
INSERT INTO "vectors" VALUES(2,X'335B498A70FA2A8D7E1214BED2A15BCF',X'F304353FF304353F');
CREATE INDEX documents_by_title ON documents (title);
CREATE INDEX documents_by_uri ON documents (uri);
CREATE UNIQUE INDEX chunks_by_document ON chunks (document, position);
CREATE INDEX chunks_by_vector ON chunks (vector) WHERE vector IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('documents',1);
INSERT INTO "sqlite_sequence" VALUES('chunks',2);
INSERT INTO "sqlite_sequence" VALUES('vectors',2);
COMMIT;
