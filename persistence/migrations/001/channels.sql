CREATE TABLE deliveries (
  id INTEGER PRIMARY KEY,
  outbox TEXT NOT NULL,
  accepted_at INTEGER NOT NULL,
  position INTEGER NOT NULL,
  stage TEXT NOT NULL,
  reason TEXT NOT NULL,
  not_before INTEGER,
  message TEXT NOT NULL
) STRICT;
CREATE INDEX deliveries_by_outbox ON deliveries (outbox);
CREATE INDEX deliveries_queued ON deliveries (outbox) WHERE stage = 'queued';

CREATE TABLE chunks (
  delivery INTEGER NOT NULL,
  part INTEGER NOT NULL,
  stage TEXT NOT NULL,
  key TEXT NOT NULL,
  first_tried_at INTEGER NOT NULL,
  repeated INTEGER NOT NULL,
  message_id TEXT NOT NULL,
  body TEXT NOT NULL,
  UNIQUE (delivery, part)
) STRICT;

CREATE TABLE bookmarks (
  account TEXT NOT NULL,
  place TEXT NOT NULL,
  position INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  PRIMARY KEY (account, place)
) STRICT, WITHOUT ROWID;

CREATE TABLE channel_memos (
  account TEXT NOT NULL UNIQUE,
  memo TEXT NOT NULL
) STRICT;

CREATE TABLE parked_messages (
  run TEXT NOT NULL UNIQUE,
  channel TEXT NOT NULL,
  parked_at INTEGER NOT NULL,
  conversation TEXT NOT NULL,
  sender TEXT NOT NULL,
  reason TEXT NOT NULL,
  text TEXT NOT NULL
) STRICT;

CREATE TABLE pairings (
  channel TEXT NOT NULL,
  sender TEXT NOT NULL,
  sender_name TEXT NOT NULL,
  conversation TEXT NOT NULL,
  code TEXT NOT NULL,
  requested_at INTEGER NOT NULL,
  stage TEXT NOT NULL,
  PRIMARY KEY (channel, sender)
) STRICT, WITHOUT ROWID;

CREATE TABLE revoked_chats (
  channel TEXT NOT NULL,
  conversation TEXT NOT NULL,
  PRIMARY KEY (channel, conversation)
) STRICT, WITHOUT ROWID;
