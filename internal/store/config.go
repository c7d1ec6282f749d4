package store

import (
	"errors"
	"path/filepath"

	"github.com/chela-agent/chela/internal/base/setting"
)

// Config says which database holds the truth.
type Config struct {
	Backend  string `json:"backend" enum:"sqlite,postgres"`
	Postgres struct {
		DSN setting.Secret `json:"dsn"`
	} `json:"postgres"`
	// Node names this process among those that share Postgres. Empty means the host's name.
	Node string `json:"node"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() { c.Backend = "sqlite" }

// OnPostgres reports whether the database is Postgres.
func (c *Config) OnPostgres() bool { return c.Backend == "postgres" }

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	if c.OnPostgres() && c.Postgres.DSN == "" {
		return errors.New(`the backend "postgres" needs postgres.dsn, such as "postgres://chela:${PASSWORD}@db/chela"`)
	}
	return nil
}

// Open opens the database that the config names. SQLite's is in the home folder.
func (c *Config) Open(home string) (*DB, error) {
	if c.OnPostgres() {
		return OpenPostgres(string(c.Postgres.DSN))
	}
	return Open(filepath.Join(home, FileName))
}
