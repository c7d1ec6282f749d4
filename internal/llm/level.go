package llm

import (
	"fmt"
	"slices"
	"strings"
)

// A Level says how hard a model reasons before it answers.
type Level string

// The levels of reasoning, lowest first.
const (
	ThinkOff     Level = "off"
	ThinkMinimal Level = "minimal"
	ThinkLow     Level = "low"
	ThinkMedium  Level = "medium"
	ThinkHigh    Level = "high"
	ThinkXHigh   Level = "xhigh"
)

// ParseLevel reads a level in any letter case. Empty text is the zero level.
func ParseLevel(text string) (Level, error) {
	level := Level(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains([]Level{"", ThinkOff, ThinkMinimal, ThinkLow, ThinkMedium, ThinkHigh, ThinkXHigh}, level) {
		return "", fmt.Errorf("%q is not a level of reasoning; use off, minimal, low, medium, high or xhigh", text)
	}
	return level, nil
}

// On reports whether l asks for reasoning.
func (l Level) On() bool { return l != "" && l != ThinkOff }

// Budget is the level in tokens, for services that count so. It leaves half of
// maxTokens for the answer.
func (l Level) Budget(maxTokens int) int {
	budgets := map[Level]int{ThinkMinimal: 1024, ThinkLow: 2048, ThinkMedium: 8192, ThinkHigh: 16384, ThinkXHigh: 32768}
	return min(budgets[l], maxTokens/2)
}
