-- A run keeps its job's name, which outlasts the job.
ALTER TABLE job_runs ADD COLUMN name TEXT NOT NULL DEFAULT '';
