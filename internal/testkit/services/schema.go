package services

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // This registers the driver.
	"github.com/stretchr/testify/require"
)

// SuiteVariable holds the DSN of a Postgres server on which a whole suite is to run.
const SuiteVariable = "CHELA_TEST_POSTGRES"

// SuiteDSN returns the address of an empty schema, or "" if the suite runs on SQLite.
func SuiteDSN(t testing.TB) string {
	dsn := os.Getenv(SuiteVariable)
	if dsn == "" {
		return ""
	}
	return NewSchema(t, dsn)
}

// NewSchema returns the address of an empty schema on a server.
func NewSchema(t testing.TB, dsn string) string {
	schema := "test_" + strings.ToLower(rand.Text())
	db, err := sql.Open("pgx", dsn)
	require.NoError(t, err)
	_, err = db.Exec("CREATE SCHEMA " + schema)
	require.NoError(t, errors.Join(err, db.Close()))
	return dsn + "&search_path=" + schema
}
