package openclaw

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

func FuzzATranscriptIsStorableAndLosesNoMessage(f *testing.F) {
	files, _ := filepath.Glob("testdata/files/agents/work/sessions/*.jsonl")
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(f, err)
		f.Add(string(data))
	}
	f.Add(`{"type":"message","id":"a","parentId":null,"timestamp":1,"message":{"role":"user","content":"hi"}}
{"type":"message","id":"b","parentId":"a","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"ls","arguments":{}}]}}
{"type":"compaction","id":"c","summary":"s","firstKeptEntryId":"b","tokensBefore":9}
{"type":"reset","id":"d","firstKeptEntryId":"a"}
{"type":"leaf","id":"e","targetId":"c"}`)
	f.Fuzz(func(t *testing.T, lines string) {
		parsed := parseTranscript(lines)
		kept := map[string]bool{}
		for _, c := range append(parsed.conversations, parsed.abandoned) {
			messages := 0
			for _, s := range c.steps {
				kept[s.message.Text] = true
				if s.summary != "" {
					require.LessOrEqual(t, s.kept, messages)
					require.Positive(t, s.tokens)
					continue
				}
				messages++
				require.Contains(t, []llm.Role{llm.User, llm.Assistant, llm.Tool}, s.message.Role)
				_, err := codec.Marshal(s.message)
				require.NoError(t, err)
				_, err = codec.Marshal(s.time)
				require.NoError(t, err)
			}
		}
		for line := range strings.Lines(lines) {
			var e event
			if codec.Unmarshal([]byte(line), &e) == nil && e.Type == "message" && len(e.Message.Abort) == 0 {
				m, _ := e.Message.convert()
				require.True(t, m.Text == "" || kept[m.Text], line)
			}
		}
	})
}

func TestATimeThatNoCalendarHoldsIsLeftOut(t *testing.T) {
	require.Zero(t, (&event{Timestamp: codec.Raw("1767225600000000")}).time())
}
