-- What /model and /think chose. Empty text means the agent's own setting.
CREATE TABLE model_choices (
  session TEXT PRIMARY KEY REFERENCES sessions (key) ON DELETE CASCADE,
  model   TEXT NOT NULL,
  think   TEXT NOT NULL
);
