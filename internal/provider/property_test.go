package provider_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chela-agent/chela/internal/data/history"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/property"
)

func anyReply(t *rapid.T) (reply fakemodel.Reply) {
	reply.Text = rapid.SampledFrom([]string{"", " \n", "words"}).Draw(t, "text")
	reply.Length = rapid.Bool().Draw(t, "length")
	thoughts := []fakemodel.Thought{{Text: "hm"}, {}, {Redacted: true}, {Text: "hm", Unsigned: true}}
	reply.Thoughts = rapid.SliceOfN(rapid.SampledFrom(thoughts), 0, 2).Draw(t, "thoughts")
	calls := []llm.Call{{Name: "read", Args: "{}"}, {ID: "same", Name: "read", Args: `{"a":1}`}, {ID: "odd id:1", Name: "read", Args: `{"a":`}}
	reply.Calls = rapid.SliceOfN(rapid.SampledFrom(calls), 0, 3).Draw(t, "calls")
	return reply
}

func TestNoMixOfModelsCutsAndLossesIsRefused(t *testing.T) {
	picture := noise(t, 2, 2)
	images := rapid.SampledFrom([][]llm.Image{nil, nil, {picture}})
	property.Check(t, func(rt *rapid.T) {
		rapid.SyncTest(rt, func(rt *rapid.T) {
			w, stop := newWorld(t)
			defer stop()
			req, stored := hello(), hello().Messages
			for range rapid.IntRange(1, 12).Draw(rt, "steps") {
				if rapid.Bool().Draw(rt, "cut") {
					w.Script(fakemodel.Reply{Text: "lost words", Cut: true})
				}
				w.Script(anyReply(rt))
				req.Messages, req.TextOnly = history.Repair(stored), rapid.IntRange(0, 5).Draw(rt, "textOnly") == 5
				req.Think = rapid.SampledFrom([]llm.Level{"", llm.ThinkOff, llm.ThinkHigh}).Draw(rt, "think")
				reply, err := w.chain(rapid.SampledFrom(services).Draw(rt, "service").ref).Generate(rt.Context(), req, func(llm.Delta) {})
				require.NoError(rt, err)
				require.Empty(rt, w.Refusals())

				stored = append(stored, reply)
				for _, call := range reply.Calls[:rapid.IntRange(0, len(reply.Calls)).Draw(rt, "results")] {
					result := call.Result("done", rapid.Bool().Draw(rt, "failed"))
					result.Images = images.Draw(rt, "images")
					stored = append(stored, result)
				}
				if len(reply.Calls) == 0 || rapid.Bool().Draw(rt, "interrupted") {
					stored = append(stored, user("go on", images.Draw(rt, "images")...))
				}
			}
		})
	})
}
