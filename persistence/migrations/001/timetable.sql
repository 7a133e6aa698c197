CREATE TABLE jobs (
  id TEXT NOT NULL UNIQUE,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  definition TEXT NOT NULL,
  next_due INTEGER,
  settled_until INTEGER NOT NULL,
  records INTEGER NOT NULL,
  open_run TEXT,
  last_run TEXT,
  last_request TEXT NOT NULL,
  removed_at INTEGER
) STRICT;

-- Only runs that have ended. One under way is its job's `open_run`.
CREATE TABLE job_runs (
  job TEXT NOT NULL,
  number INTEGER NOT NULL,
  run TEXT NOT NULL,
  due INTEGER NOT NULL,
  started_at INTEGER NOT NULL,
  status TEXT NOT NULL,
  ended_at INTEGER,
  session TEXT,
  route TEXT,
  detail TEXT NOT NULL,
  UNIQUE (job, number)
) STRICT;

CREATE TABLE spent_sessions (
  ended_at INTEGER NOT NULL,
  session TEXT NOT NULL,
  PRIMARY KEY (ended_at, session)
) STRICT, WITHOUT ROWID;

CREATE INDEX sessions_with_route ON sessions (updated_at) WHERE last_route IS NOT NULL;
