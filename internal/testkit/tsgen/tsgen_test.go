package tsgen

import (
	"reflect"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
)

type (
	colour string
	base   struct {
		ID     int `json:"id"`
		Hidden int `json:"name"`
	}
	extra struct {
		Note string `json:"note"`
	}
	node struct {
		base
		*extra
		Name    string            `json:"name"`
		Colour  colour            `json:"colour,omitzero"`
		Count   int               `json:"count,omitempty"`
		Tags    []string          `json:"tags,omitempty"`
		Parent  *node             `json:"parent"`
		Next    *node             `json:"next,omitzero"`
		Items   []*node           `json:"items"`
		Data    []byte            `json:"data"`
		Raw     codec.Raw         `json:"raw"`
		Times   map[int]time.Time `json:"by-id"`
		Skipped bool              `json:"-"`
	}
	marshals struct{}
)

func (marshals) MarshalJSON() ([]byte, error) { return []byte("1"), nil }

func TestTypesFollowTheJSON(t *testing.T) {
	data, err := codec.Marshal(node{})
	require.NoError(t, err)
	require.JSONEq(t, `{"id":0,"name":"","count":0,"parent":null,"items":[],"data":"","raw":null,"by-id":{}}`, string(data))

	g := New()
	require.NoError(t, g.Enums(fstest.MapFS{
		"a.go":      {Data: []byte(`package tsgen; const (red colour = "red"; other = "other")`)},
		"b/b.go":    {Data: []byte(`package b; const blue tsgen.colour = "blue"; const green = tsgen.colour("green")`)},
		"a_test.go": {Data: []byte(`package tsgen; const pink colour = "pink"`)},
	}, reflect.TypeFor[colour]()))
	require.Equal(t, "TsgenNode", g.Type(reflect.TypeFor[node]()))
	text, err := g.Declarations()
	require.NoError(t, err)
	require.Contains(t, text, `export type TsgenColour = "blue" | "green" | "red";`)
	require.Contains(t, text, `export type TsgenNode = {
  id: number;
  note?: string;
  name: string;
  colour?: TsgenColour;
  count: number;
  tags?: string[];
  parent: TsgenNode | null;
  next?: TsgenNode;
  items: (TsgenNode | null)[];
  data: string;
  raw: Json;
  "by-id": { [key: string]: string };
};`)
}

func TestAMarshallerIsNotGuessedAt(t *testing.T) {
	g := New()
	g.Type(reflect.TypeFor[[]marshals]())
	_, err := g.Declarations()
	require.ErrorContains(t, err, "tsgen.marshals is not encoded as its kind is")
}
