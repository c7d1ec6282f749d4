-- A run keeps its job's name and user, which outlast the job.
ALTER TABLE job_runs ADD COLUMN user_id TEXT NOT NULL DEFAULT '';
ALTER TABLE job_runs ADD COLUMN name TEXT NOT NULL DEFAULT '';

-- A reply that waits has its last error, and the time of its next try.
ALTER TABLE outbox ADD COLUMN retry_at INTEGER;
