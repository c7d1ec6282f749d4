package sessions

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func TestTheIndexFindsWhatReadingEveryMessageFinds(t *testing.T) {
	path := filepath.Join(t.TempDir(), store.FileName)
	db, err := store.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	k, key := &Keeper{DB: db}, turn.NewSessionKey("main", "main")
	say := func(texts ...string) {
		require.NoError(t, db.Update(func(tx *store.Tx) error {
			id, err := tx.OpenConversation(key, "api:owner")
			for _, text := range texts {
				if err == nil {
					_, err = tx.Append(id, "", llm.Message{Role: llm.User, Text: text})
				}
			}
			return err
		}))
	}
	search := func(text string, session turn.SessionKey) (found []string) {
		hits, err := k.Search(t.Context(), text, session, "", 3)
		require.NoError(t, err, text)
		for _, hit := range hits {
			found = append(found, hit.Excerpt)
		}
		return found
	}
	require.Empty(t, search("anything", ""))
	const passport, port, ticket, greek, code = "Renew the Passport", "a report on the port", "明天买火车票", "ΟΔΟΣ Ερμού", `c++ "NEAR" a*b -> x_y`
	say(passport, port, ticket, greek, code)
	say(slices.Repeat([]string{"the renew filler"}, 1100)...)
	for text, want := range map[string][]string{
		"pass": {passport}, "port": {port}, "ort": nil, "RENEW THE p": {passport}, "passport the": nil,
		"火车": {ticket}, "车火": nil, "οδος ερ": {greek}, "c++": {code}, `"near"`: {code}, "a*b": {code}, "->": {code}, "x_y": {code}, `" OR "`: nil,
		"filler": slices.Repeat([]string{"the renew filler"}, 3),
	} {
		require.Equal(t, want, search(text, ""), text)
		require.Equal(t, want, search(text, key), text)
	}
	say("fillers")
	require.NotContains(t, search("filler", ""), "fillers", "whole words come first")
	require.Contains(t, search("fill", ""), "fillers")
	for i := range 2 {
		say(fmt.Sprint("later ", i))
		require.Len(t, search("later", ""), i+1)
	}

	require.NoError(t, db.Update(func(tx *store.Tx) error {
		c, err := tx.CurrentConversation(key)
		return errors.Join(err, tx.DeleteConversation(c))
	}))
	require.NoError(t, store.Snapshot(path, path+".copy"))
	backup, err := os.ReadFile(path + ".copy")
	require.NoError(t, err)
	require.False(t, bytes.Contains(backup, []byte("assport")), "a deleted conversation leaves no word behind")
}
