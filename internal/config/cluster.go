package config

import "errors"

// Checkpointer says which database holds the truth.
type Checkpointer struct {
	Backend  string `json:"backend" enum:"sqlite,postgres"`
	Postgres struct {
		DSN Secret `json:"dsn"`
	} `json:"postgres"`
	// Node names this process among those that share Postgres. Empty means the host's name.
	Node string `json:"node"`
}

func (c *Checkpointer) defaults() { c.Backend = "sqlite" }

// OnPostgres reports whether the database is Postgres.
func (c *Checkpointer) OnPostgres() bool { return c.Backend == "postgres" }

func (c *Checkpointer) check() error {
	if c.OnPostgres() && c.Postgres.DSN == "" {
		return errors.New(`the backend "postgres" needs postgres.dsn, such as "postgres://chela:${PASSWORD}@db/chela"`)
	}
	return nil
}
