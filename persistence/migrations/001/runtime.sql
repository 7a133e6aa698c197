CREATE TABLE boots (
  id INTEGER PRIMARY KEY,
  started_at INTEGER NOT NULL,
  seen_at INTEGER NOT NULL,
  unclean INTEGER NOT NULL,
  stopped_by TEXT
) STRICT;

-- Subjects are serials, so new rows land near the end and the oldest are the first.
CREATE TABLE journal (
  subject INTEGER NOT NULL,
  id INTEGER NOT NULL,
  at INTEGER NOT NULL,
  event TEXT NOT NULL,
  detail TEXT NOT NULL,
  recovery TEXT,
  session TEXT,
  PRIMARY KEY (subject, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX journal_recovery ON journal (id) WHERE recovery IS NOT NULL;

CREATE TABLE handoffs (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  id INTEGER NOT NULL,
  payload TEXT NOT NULL,
  UNIQUE (kind, name, id)
) STRICT;
