package store

import (
	"context"
	"database/sql"
	"sync"

	"github.com/jackc/pgx/v5/stdlib"
)

// A Side is a way into Postgres for tables that can be built again. It takes no part in
// the store's lock and has connections of its own, so bulk work there holds up no turn.
// Its queries are in Postgres's own words.
type Side struct {
	pg   *postgres
	once sync.Once
	pool *sql.DB
}

// Side returns nil on SQLite.
func (db *DB) Side() *Side {
	if p, ok := db.engine.(*postgres); ok {
		return &p.side
	}
	return nil
}

// Do runs f, and runs it again if the connection was lost.
func (s *Side) Do(f func(context.Context, *sql.DB) error) error {
	s.once.Do(func() {
		config := s.pg.config.Copy()
		// How common a word is decides the plan, and an index is always there to use.
		config.RuntimeParams["plan_cache_mode"], config.RuntimeParams["enable_seqscan"], config.RuntimeParams["jit"] = "force_custom_plan", "off", "off"
		s.pool = stdlib.OpenDB(*config)
		s.pool.SetMaxOpenConns(4)
	})
	if s.pool == nil {
		return ErrClosed
	}
	return s.pg.persist(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
		defer cancel()
		return f(ctx, s.pool)
	})
}

func (s *Side) close() error {
	s.once.Do(func() {})
	if s.pool == nil {
		return nil
	}
	return s.pool.Close()
}
