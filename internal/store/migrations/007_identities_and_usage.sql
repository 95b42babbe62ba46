-- The SHA-256 of a device's second secret. It is NULL for other credentials, and for a device that has not enrolled one yet.
ALTER TABLE credentials ADD COLUMN device_secret_hash TEXT;
CREATE UNIQUE INDEX credentials_device_secret ON credentials (device_secret_hash);

-- A user's id is the first holder's name, or NAME#N for a later holder of that name. Logs record the id.
-- name_key is the case-folded name. Earlier formats allowed only ASCII names.
ALTER TABLE people RENAME COLUMN name TO id;
ALTER TABLE people ADD COLUMN name_key TEXT NOT NULL DEFAULT '';
UPDATE people SET name_key = lower(id{{if not .SQLite}} COLLATE "C"{{end}});
CREATE INDEX people_name_key ON people (name_key);

-- Earlier formats allowed users and tokens whose names differ only in case. An agent's lists match these names exactly.
CREATE TABLE case_sensitive_names (
    name TEXT PRIMARY KEY
);
WITH names (name, name_key) AS (
    SELECT id, name_key FROM people
    UNION SELECT name, lower(name{{if not .SQLite}} COLLATE "C"{{end}}) FROM credentials WHERE kind = 'token'
)
INSERT INTO case_sensitive_names SELECT name FROM names WHERE name_key IN (SELECT name_key FROM names GROUP BY name_key HAVING count(*) > 1);

-- The number of identities that tokens with each name have had.
CREATE TABLE token_names (
    name       TEXT PRIMARY KEY,
    generation BIGINT NOT NULL
);
INSERT INTO token_names SELECT substr(person, 7), 1 FROM (
    SELECT person FROM credentials UNION SELECT owner FROM sessions UNION SELECT person FROM marks UNION SELECT person FROM uploads
) AS identities WHERE substr(person, 1, 6) = 'token:';

-- For a link that an owner created for another user: the owner's id, and the credential that the owner used.
ALTER TABLE credentials ADD COLUMN inviter TEXT;
ALTER TABLE credentials ADD COLUMN inviter_credential_id TEXT;

-- Only invitations last longer than a day. Each user keeps the latest, if the audit log shows that a current owner created it.
DELETE FROM credentials WHERE kind = 'link' AND expires_at - created_at > 86400000000 AND EXISTS (
    SELECT 1 FROM credentials later
    WHERE later.person = credentials.person AND later.kind = 'link' AND later.expires_at > credentials.expires_at
);
UPDATE credentials SET inviter = (
    SELECT {{if .SQLite}}record{{else}}record::json{{end}} ->> 'actor' FROM audit
    WHERE replace(record, '"action":"link_made","subject":"' || credentials.name || '"', '') <> record
    AND replace(record, '"actor":"' || credentials.name || '"', '') = record
    ORDER BY audit.id DESC LIMIT 1
) WHERE kind = 'link' AND expires_at - created_at > 86400000000;
UPDATE credentials SET (inviter, inviter_credential_id) = (
    SELECT token.person, token.id FROM credentials token WHERE token.kind = 'token' AND token.name = credentials.inviter
) WHERE inviter IN (SELECT name FROM credentials WHERE kind = 'token');
DELETE FROM credentials WHERE inviter IS NOT NULL AND inviter NOT IN (SELECT id FROM people WHERE role = 'owner' AND NOT removed);

-- The number of sessions deleted since SQLite's files were last erased completely. See database.Eraser.
ALTER TABLE installation ADD COLUMN unerased_deletions BIGINT NOT NULL DEFAULT 0;
{{if .SQLite}}
CREATE TRIGGER sessions_deleted AFTER DELETE ON sessions BEGIN
    UPDATE installation SET unerased_deletions = unerased_deletions + 1;
END;
-- Earlier formats left fragments of deleted sessions in the file.
UPDATE installation SET unerased_deletions = 1 WHERE EXISTS (SELECT 1 FROM audit WHERE record LIKE '%"action":"session_deleted"%');
-- Erasing each document from the full-text index is slow, so the eraser rebuilds the index instead. Until then the index has
-- the ids of deleted documents, which are not reused and which a search's join drops.
DROP TRIGGER documents_removed;
{{end}}
-- Tokens and costs, derived from the logs.
CREATE TABLE usage_periods (
    session_id    TEXT   NOT NULL REFERENCES sessions ON DELETE CASCADE,
    period_start  BIGINT NOT NULL, -- the start of a quarter of an hour
    currency      TEXT   NOT NULL, -- empty for events without a cost
    input_tokens  BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost          DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (session_id, period_start, currency)
){{if .SQLite}} WITHOUT ROWID{{end}};
CREATE INDEX usage_periods_start ON usage_periods (period_start);
ALTER TABLE sessions ADD COLUMN usage_total TEXT; -- the sum of the session's usage_periods, as JSON
-- True until database.Open has rebuilt the approval, search and usage indexes of the sessions that an earlier format stored.
ALTER TABLE installation ADD COLUMN indexes_stale BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE installation SET indexes_stale = EXISTS (SELECT 1 FROM sessions);

-- The OAuth state of MCP servers, including their tokens.
CREATE TABLE mcp_sign_ins (
    id     TEXT PRIMARY KEY, -- a digest of the agent id, the server's name, its URL and its configured client id
    record TEXT NOT NULL     -- JSON
);

-- A session and its forks share a family_id, the id of the first of them. It is NULL for a session that is not part of a fork.
ALTER TABLE sessions ADD COLUMN family_id TEXT;
CREATE INDEX events_forks ON events (session_id, seq) WHERE type = 'session_forked';
WITH RECURSIVE forks (id, origin_id) AS (
    SELECT id, origin_id FROM sessions s WHERE origin_id <> ''
    AND EXISTS (SELECT 1 FROM events WHERE session_id = s.id AND type = 'session_forked' AND seq > s.imported_through)
), members (id, family_id) AS (
    SELECT origin_id, origin_id FROM forks WHERE origin_id NOT IN (SELECT id FROM forks)
    UNION SELECT forks.id, members.family_id FROM members JOIN forks ON forks.origin_id = members.id
)
UPDATE sessions SET family_id = members.family_id FROM members WHERE members.id = sessions.id;
CREATE INDEX sessions_family ON sessions (family_id) WHERE family_id IS NOT NULL;

-- One row for each token with the runner role.
CREATE TABLE machines (
    id              TEXT PRIMARY KEY,
    token_id        TEXT NOT NULL UNIQUE REFERENCES credentials ON DELETE CASCADE,
    added_by        TEXT NOT NULL,
    node            TEXT NOT NULL DEFAULT '', -- the server that holds, or last held, the runner's connection
    instance_id     TEXT NOT NULL DEFAULT '', -- the runner process that last connected
    host_name       TEXT NOT NULL DEFAULT '',
    agents          TEXT NOT NULL DEFAULT '[]', -- the offered agents, as JSON
    last_contact_at BIGINT
);
ALTER TABLE sessions ADD COLUMN machine TEXT NOT NULL DEFAULT ''; -- the name of the machine on which the agent runs

-- Each session's latest turn on a runner. See package remoteturns.
CREATE TABLE remote_turns (
    session_id  TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    run_id      TEXT   NOT NULL,
    turn_id     TEXT   NOT NULL, -- empty once the turn has ended
    instance_id TEXT   NOT NULL,
    generation  BIGINT NOT NULL,
    start_seq   BIGINT NOT NULL,
    last_frame  BIGINT NOT NULL
);
