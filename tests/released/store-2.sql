PRAGMA application_id = 1919708531;
PRAGMA user_version = 2;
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
INSERT INTO "changes" VALUES('documents',1,1,0,-7991076060533690311);
INSERT INTO "changes" VALUES('documents',2,2,0,-7059712725058383821);
INSERT INTO "changes" VALUES('documents',3,3,0,-3144438845838241940);
INSERT INTO "changes" VALUES('links',1,2,0,7536473015450527623);
INSERT INTO "changes" VALUES('vectors',1,1,0,-1112080879354457006);
INSERT INTO "changes" VALUES('vectors',2,2,0,-4815191726294541998);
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
INSERT INTO "chunks" VALUES(3,2,0,NULL,0,7,1,2,'one
two','','');
INSERT INTO "chunks" VALUES(4,3,0,NULL,0,18,1,3,'# Note

Fish swim.','','[[], ["Note"]]');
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
INSERT INTO "documents" VALUES(1,'pets','pets','kb://pets','2027-01-02T05:50:03Z','{"year": 2027}',38,2,'ec876a4c568f9614a53250419ca45041a53fd7456a0c1ba693eea4277e86c531','["paragraph", 1000, 0]','
','[[], [], null]','','');
INSERT INTO "documents" VALUES(2,'/notes/cut.log.gz','cut.log.gz','/notes/cut.log.gz','2027-01-02T05:50:03Z','{}',8,1,'c3f9c8c283a2b1f2f1896f27a01cbe3cddc0c9d93f752e4639035a0f5b36f6e8','["paragraph", 2000, 0]','
','[[], [], null]','','[[], [["cut.log.gz", "partly read", "cut.log.gz is cut short, and only the text before that was read"]], []]');
INSERT INTO "documents" VALUES(3,'/notes/page.html','Note','/notes/page.html','2027-01-02T05:50:03Z','{}',19,1,'db55c8667498a97588450df5883e96d6e1d69d2e21a82aae18ca45827861ef25','["paragraph", 2000, 0]','
','[[], [[0, 1, "Note"]], {"tables": [], "pictures": [], "headings": [{"text": "Note", "level": 1, "page": null}]}]','html-2:6a0a9a5343d5573354b17164be6f9b25ea07ada7decfde4164d99c8ec09d548d','');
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
INSERT INTO "sqlite_sequence" VALUES('documents',3);
INSERT INTO "sqlite_sequence" VALUES('chunks',4);
INSERT INTO "sqlite_sequence" VALUES('vectors',2);
COMMIT;
