CREATE TABLE erasures (
  id INTEGER PRIMARY KEY,
  session TEXT NOT NULL,
  at INTEGER NOT NULL,
  cause TEXT NOT NULL
) STRICT;

CREATE TABLE loose_attachments (
  erasure INTEGER NOT NULL,
  digest TEXT NOT NULL,
  last_sent INTEGER NOT NULL,
  PRIMARY KEY (erasure, digest)
) STRICT, WITHOUT ROWID;

-- An erasure is written just before its session's entries go, and only they say which files it had.
CREATE TRIGGER erasures_list_their_attachments AFTER INSERT ON erasures BEGIN
  INSERT INTO loose_attachments
  SELECT new.id, part.atom, max(entries.at) FROM entries, json_tree(entries.blocks) AS part
  WHERE entries.transcript IN (
      SELECT transcript FROM sessions WHERE key = new.session
      UNION SELECT transcript FROM archives WHERE session = new.session)
    AND instr(entries.blocks, '"digest"') AND part.key = 'digest'
  GROUP BY part.atom;
END;
