CREATE TABLE sessions (
  key TEXT NOT NULL UNIQUE,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  transcript INTEGER NOT NULL,
  context_from INTEGER NOT NULL,
  summary INTEGER,
  label TEXT,
  options TEXT NOT NULL,
  usage TEXT,
  aborted_last_run INTEGER NOT NULL,
  last_route TEXT,
  parent TEXT,
  depth INTEGER NOT NULL,
  children TEXT NOT NULL,
  wedged INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_update ON sessions (updated_at);

CREATE TABLE archives (
  session TEXT NOT NULL,
  transcript INTEGER NOT NULL,
  closed_at INTEGER NOT NULL,
  PRIMARY KEY (session, transcript)
) STRICT, WITHOUT ROWID;

CREATE TABLE entries (
  transcript INTEGER NOT NULL,
  position INTEGER NOT NULL,
  turn INTEGER NOT NULL,
  role TEXT NOT NULL,
  source TEXT NOT NULL,
  at INTEGER NOT NULL,
  model TEXT,
  usage TEXT,
  receipt TEXT,
  blocks TEXT NOT NULL,
  UNIQUE (transcript, position)
) STRICT;

CREATE TABLE turns (
  id INTEGER PRIMARY KEY,
  run TEXT NOT NULL UNIQUE,
  session TEXT NOT NULL,
  kind TEXT NOT NULL,
  fingerprint INTEGER NOT NULL,
  claim TEXT NOT NULL,
  options TEXT NOT NULL,
  accepted_at INTEGER NOT NULL,
  stage TEXT NOT NULL,
  owner INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  started_at INTEGER,
  steps INTEGER NOT NULL,
  usage TEXT,
  hook TEXT,
  restart_safe INTEGER NOT NULL,
  scripts TEXT NOT NULL,
  restart_note TEXT,
  interrupted_at INTEGER,
  dispatch INTEGER,
  attempts INTEGER NOT NULL,
  outcome TEXT,
  transcript INTEGER NOT NULL,
  reply INTEGER,
  merged_into INTEGER
) STRICT;
CREATE INDEX turns_open ON turns (session) WHERE outcome IS NULL;

CREATE TABLE inputs (
  turn INTEGER PRIMARY KEY,
  blocks TEXT NOT NULL
) STRICT;
