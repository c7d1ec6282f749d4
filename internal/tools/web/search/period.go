package search

import (
	"errors"
	"strings"
	"time"
)

// A Period limits the age of results, by Last or by dates. Its zero value does not.
type Period struct {
	// Last is "day", "week", "month" or "year".
	Last string
	// From and To are written as 2006-01-02.
	From, To string
}

// ParsePeriod reads a word such as "week", or Brave's "pw" or "2026-01-01to2026-02-01".
func ParsePeriod(text string) (Period, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" {
		return Period{}, nil
	}
	for _, word := range []string{"day", "week", "month", "year"} {
		if text == word || text == "p"+word[:1] {
			return Period{Last: word}, nil
		}
	}
	from, to, _ := strings.Cut(text, "to")
	if reformat(from, time.DateOnly) == "" || reformat(to, time.DateOnly) == "" || from > to {
		return Period{}, errors.New("freshness must be day, week, month, year, or dates such as 2026-01-01to2026-02-01")
	}
	return Period{From: from, To: to}, nil
}

// code spells the period as a prefix and Last's initial, or as the dates around a separator.
func (p Period) code(prefix, separator string) string {
	switch {
	case p.Last != "":
		return prefix + p.Last[:1]
	case p.From != "":
		return p.From + separator + p.To
	}
	return ""
}

// reformat returns "" for what is not a date.
func reformat(date, layout string) string {
	day, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return ""
	}
	return day.Format(layout)
}
