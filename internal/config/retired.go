package config

// retired holds the keys that a config may have though they mean nothing here, each
// with the reason. They draw a warning, and never stop a start.
var retired = map[string]string{
	"meta":                   "Chela keeps no notes in its config",
	"wizard":                 "Chela keeps no notes in its config",
	"update":                 "Chela does not update itself",
	"discovery":              "the gateway does not announce itself on the network",
	"gateway.reload":         "edits always apply at once",
	"session.store":          "sessions are in the database",
	"cron.store":             "jobs are in the database",
	"cron.maxConcurrentRuns": "jobs count towards agents.defaults.maxConcurrent",
}
