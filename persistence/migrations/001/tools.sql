CREATE TABLE calls (
  id INTEGER PRIMARY KEY,
  session TEXT NOT NULL,
  turn INTEGER NOT NULL,
  run TEXT NOT NULL,
  block_id TEXT NOT NULL,
  name TEXT NOT NULL,
  handler TEXT NOT NULL,
  effect TEXT NOT NULL,
  arguments TEXT NOT NULL,
  parent INTEGER,
  stage TEXT NOT NULL,
  leaves_traces INTEGER NOT NULL,
  evidence TEXT NOT NULL,
  approval_asked_at INTEGER,
  approval_expires_at INTEGER
) STRICT;
CREATE INDEX calls_by_session ON calls (session);

CREATE TABLE grants (
  agent TEXT NOT NULL,
  call TEXT NOT NULL,
  granted_at INTEGER NOT NULL,
  PRIMARY KEY (agent, call)
) STRICT, WITHOUT ROWID;

CREATE TABLE tasks (
  id INTEGER PRIMARY KEY,
  runtime TEXT NOT NULL,
  session TEXT NOT NULL,
  claim TEXT NOT NULL,
  title TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  child TEXT,
  run TEXT NOT NULL,
  delete_child INTEGER NOT NULL,
  asked_for_restart INTEGER NOT NULL,
  status TEXT NOT NULL,
  cancel_requested INTEGER NOT NULL,
  missing_since INTEGER,
  ended_at INTEGER,
  releasing INTEGER NOT NULL,
  output TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_open ON tasks (id) WHERE ended_at IS NULL OR releasing;
CREATE INDEX tasks_by_session ON tasks (session);

-- A task's title and output are part of its session, and go with it: at once, or when the task is over.
CREATE TRIGGER tasks_go_with_their_session AFTER DELETE ON sessions BEGIN
  DELETE FROM tasks WHERE session = old.key AND ended_at IS NOT NULL AND NOT releasing;
END;

CREATE TRIGGER tasks_follow_their_session AFTER UPDATE ON tasks
WHEN new.ended_at IS NOT NULL AND NOT new.releasing AND NOT EXISTS (SELECT 1 FROM sessions WHERE key = new.session)
BEGIN
  DELETE FROM tasks WHERE id = new.id;
END;
