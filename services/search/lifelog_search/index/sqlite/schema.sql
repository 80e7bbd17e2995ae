CREATE TABLE wearers (
    number INTEGER PRIMARY KEY,
    wearer TEXT NOT NULL UNIQUE,
    -- Marks this log's cursors, since another file or wearer numbers its changes from 1 too.
    feed TEXT NOT NULL DEFAULT (hex(randomblob(6))),
    slots INTEGER NOT NULL DEFAULT 0,
    changes INTEGER NOT NULL DEFAULT 0
);

-- A deleted entry leaves its row, with only the first four columns set, for the change feed.
CREATE TABLE entries (
    -- The wearer's number in the high 32 bits and a slot in the low, so a log is one range of rows.
    row INTEGER PRIMARY KEY,
    wearer TEXT NOT NULL,
    id TEXT NOT NULL,
    change INTEGER NOT NULL,
    body INTEGER,
    status TEXT,
    capture_us INTEGER,
    local_us INTEGER,
    weekday INTEGER,
    minute INTEGER,
    device TEXT,
    state TEXT,
    expire_us INTEGER,
    space TEXT,
    baseline INTEGER,
    code BLOB,
    terms TEXT
);
CREATE UNIQUE INDEX entries_by_id ON entries (wearer, id);
CREATE INDEX entries_by_time ON entries (wearer, capture_us, id);
CREATE INDEX entries_by_change ON entries (wearer, change);
CREATE INDEX entries_due ON entries (state, expire_us, wearer, id)
    WHERE state IN ('held', 'expiring');

-- The bulk of an entry lies apart, so that neither filters nor updates have to step over it.
CREATE TABLE bodies (body INTEGER PRIMARY KEY, record TEXT NOT NULL, vector BLOB NOT NULL);

-- Only says which rows have a term. Its BM25 is not used: those statistics span all wearers.
CREATE VIRTUAL TABLE words USING fts5 (
    terms, content = entries, content_rowid = row,
    detail = none, columnsize = 0, tokenize = "ascii tokenchars '#_'"
);

CREATE TABLE notes (
    wearer TEXT NOT NULL,
    key TEXT NOT NULL,
    body TEXT NOT NULL,
    version TEXT NOT NULL DEFAULT (hex(randomblob(8))),
    PRIMARY KEY (wearer, key)
) WITHOUT ROWID;
