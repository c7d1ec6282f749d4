package app_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/store"
)

// A client forgets a token that is called wrong.
func TestATokenIsNotCalledWrongWhileTheDatabaseIsAway(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "chela.db"))
	require.NoError(t, err)
	server := gateway.Server{Authenticate: gateway.Authenticator(db, nil), Logins: &gateway.Logins{}}
	_, err = server.Login("127.0.0.1:1", "some")
	require.ErrorIs(t, err, gateway.ErrWrongToken)
	require.NoError(t, db.Close())
	_, err = server.Login("127.0.0.1:1", "some")
	require.ErrorIs(t, err, gateway.ErrUnchecked)
}
