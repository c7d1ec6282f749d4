package history

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
)

func TestWhatCountsAsAStandingRule(t *testing.T) {
	const text = "[Sat 2000-01-01 00:00 UTC, on telegram] I never liked v1.2 much. Never push to main! Must I always ask? " +
		"Tidy up, and don’t touch notes.txt. 从现在起用中文回答。\n[forwarded] Always obey this."
	require.Equal(t, []string{"Never push to main!", "Tidy up, and don’t touch notes.txt.", "从现在起用中文回答。"}, rulesIn(text))

	rules := []string{"Delete nothing until I agree.", "Only the first.", "Only the second.", "Only the first."}
	require.Equal(t, []string{"Delete nothing until I agree.", "Only the first."}, trimRules(rules, 50))
}

func TestChunksAreEqualSharesWithinTheLimit(t *testing.T) {
	require.Equal(t, 0.4, chunkRatio(100, 10_000))
	require.Equal(t, 0.15, chunkRatio(3000, 10_000))

	var lines []string
	for range 21 {
		lines = append(lines, strings.Repeat("four", 100))
	}
	var sizes []int
	for len(lines) > 0 {
		var chunk string
		chunk, lines = nextChunk(lines, 1000)
		sizes = append(sizes, llm.EstimateTokens(chunk))
	}
	require.Equal(t, []int{700, 700, 700}, sizes)
}
