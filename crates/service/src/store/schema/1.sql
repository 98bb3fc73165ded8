-- Format version 1. A released file of this folder never changes: a change is a further file.
-- Times are milliseconds since 1970. A `body` is JSON.

-- Each cluster that Allot schedules, with the counters that must never go back.
CREATE TABLE clusters (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  time INTEGER NOT NULL DEFAULT 0,
  latest_event INTEGER NOT NULL DEFAULT 0,
  next_app INTEGER NOT NULL DEFAULT 0
) STRICT;

-- What a cluster has one of: `config` as it is in force, `figures`, and the `seed` of its files.
CREATE TABLE documents (
  cluster INTEGER NOT NULL,
  kind TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (cluster, kind)
) STRICT;

-- What each node last said of itself.
CREATE TABLE nodes (
  cluster INTEGER NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (cluster, name)
) STRICT;

-- What admins have set, by the name of a node or a host.
CREATE TABLE overrides (
  cluster INTEGER NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (cluster, name)
) STRICT, WITHOUT ROWID;

-- `place` is the order of submission. `body` is the application, and `life` what became of it.
CREATE TABLE apps (
  cluster INTEGER NOT NULL,
  place INTEGER NOT NULL,
  body TEXT NOT NULL,
  life TEXT NOT NULL,
  PRIMARY KEY (cluster, place)
) STRICT;

-- The tasks that run.
CREATE TABLE tasks (
  cluster INTEGER NOT NULL,
  app INTEGER NOT NULL,
  number INTEGER NOT NULL,
  request INTEGER NOT NULL,
  node TEXT NOT NULL,
  name TEXT,
  started INTEGER NOT NULL,
  borrowed INTEGER NOT NULL,
  PRIMARY KEY (cluster, app, number)
) STRICT, WITHOUT ROWID;

-- `changes` is a JSON list of sentences. `config` is null if it is that of the version before.
CREATE TABLE versions (
  cluster INTEGER NOT NULL,
  number INTEGER NOT NULL,
  at INTEGER NOT NULL,
  user TEXT NOT NULL,
  comment TEXT NOT NULL,
  changes TEXT NOT NULL,
  config TEXT,
  PRIMARY KEY (cluster, number)
) STRICT;

-- The overrides that each version changed, as JSON.
CREATE TABLE version_overrides (
  cluster INTEGER NOT NULL,
  version INTEGER NOT NULL,
  name TEXT NOT NULL,
  old TEXT NOT NULL,
  new TEXT NOT NULL,
  PRIMARY KEY (cluster, version, name)
) STRICT, WITHOUT ROWID;

-- `shelf` is 0 for an admin's change, 1 for a routine one, 2 for a refusal and 3 for the refusal of
-- somebody without credentials. Each has a bound of its own.
CREATE TABLE audit (
  id INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  shelf INTEGER NOT NULL,
  user TEXT NOT NULL,
  role TEXT NOT NULL,
  address TEXT NOT NULL,
  via TEXT NOT NULL,
  action TEXT NOT NULL,
  cluster TEXT NOT NULL,
  detail TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_shelf ON audit (shelf);

-- `hash` is the SHA-256 of the secret. `groups` has one name a line.
CREATE TABLE tokens (
  hash BLOB PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  user TEXT NOT NULL,
  role TEXT NOT NULL,
  groups TEXT NOT NULL,
  comment TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  created_by TEXT NOT NULL,
  expires_at INTEGER
) STRICT, WITHOUT ROWID;

-- `token` is the hash of the token that began it, or null for the admin token.
CREATE TABLE sign_ins (
  hash BLOB PRIMARY KEY,
  token BLOB,
  expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The usage history of any cluster, by its name. Its times alone are in seconds. A frame covers
-- `width` of them from `start`, of which `seconds` were observed, between `first` and `last`.
-- `contents` is JSON: its resources, its label keys, and the sections that have lost lines.
CREATE TABLE history_frames (
  cluster TEXT NOT NULL,
  start INTEGER NOT NULL,
  width INTEGER NOT NULL,
  first INTEGER NOT NULL,
  last INTEGER NOT NULL,
  seconds INTEGER NOT NULL,
  contents TEXT NOT NULL,
  PRIMARY KEY (cluster, start)
) STRICT, WITHOUT ROWID;

-- A sorted run of one frame's lines, under the `last` of their keys. history/codec.rs has its form.
CREATE TABLE history_lines (
  cluster TEXT NOT NULL,
  start INTEGER NOT NULL,
  section INTEGER NOT NULL,
  last TEXT NOT NULL,
  body BLOB NOT NULL,
  PRIMARY KEY (cluster, start, section, last)
) STRICT;
