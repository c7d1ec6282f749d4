-- A run keeps its job's name, which outlasts the job.
ALTER TABLE job_runs ADD COLUMN name TEXT NOT NULL DEFAULT '';

-- A reply that waits has its last error, and the time of its next try.
ALTER TABLE outbox ADD COLUMN retry_at INTEGER;
