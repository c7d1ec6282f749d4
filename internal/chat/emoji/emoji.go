// Package emoji translates between an emoji and the names that some chat services have for it.
package emoji

import (
	"slices"
	"strings"

	"github.com/kyokomi/emoji/v2"
)

// presentation asks for a picture in colour. People and models write an emoji with or without it.
const presentation = "\uFE0F"

// Names returns an emoji's names without their colons, shortest first. A service knows only some
// of them. A skin tone is left out, and what is no emoji has no names.
func Names(symbol string) (names []string) {
	bare := plain(symbol)
	for known, codes := range emoji.RevCodeMap() {
		if strings.ReplaceAll(known, presentation, "") == bare {
			for _, code := range codes {
				names = append(names, strings.ToLower(strings.Trim(code, ":")))
			}
		}
	}
	slices.Sort(names)
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	return slices.Compact(names)
}

// Parse returns the one emoji that a text is or names, as "👍" and ":thumbsup:" do.
func Parse(text string) (symbol string, ok bool) {
	text = strings.TrimSpace(text)
	if len(Names(text)) > 0 {
		return text, true
	}
	symbol, ok = emoji.CodeMap()[":"+strings.Trim(text, ":")+":"]
	return symbol, ok
}

// plain returns an emoji without a skin tone or a choice of presentation.
func plain(symbol string) string {
	return strings.Map(func(r rune) rune {
		if r >= '\U0001F3FB' && r <= '\U0001F3FF' {
			return -1
		}
		return r
	}, strings.ReplaceAll(symbol, presentation, ""))
}
