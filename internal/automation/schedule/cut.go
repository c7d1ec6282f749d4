package schedule

import (
	"slices"
	"strings"
	"time"
)

// maxTimeWords is the length of a time such as "every month on the 1st at 8 am".
const maxTimeWords = 8

// cutTime splits the text of a command into the time that it starts with, and the rest. If
// that is no time, or an unclear one, when has the words that [ParseWhen] will refuse.
func cutTime(text string) (when, rest string) {
	words := strings.Fields(text)
	count := 0
	for n := 1; n <= min(len(words), maxTimeWords); n++ {
		_, err := ParseWhen(strings.Join(words[:n], " "))
		if err == nil && !slices.Contains(fillers, strings.ToLower(words[n-1])) && (count == 0 || continuesTime(words[:count], words[count:n])) {
			count = n
		}
	}
	count = max(count, min(1, len(words)))
	count += unclearHour(words[:count], words[count:])
	rest = text
	for _, word := range words[:count] {
		rest = strings.TrimSpace(strings.TrimPrefix(rest, word))
	}
	return strings.Join(words[:count], " "), rest
}

// continuesTime reports whether more words, with which a time is still a time, belong to it. In
// "tomorrow 8:30 night cream" and "20m 2 hours of piano" they do not.
func continuesTime(start, more []string) bool {
	text, next := strings.Join(start, " "), strings.ToLower(more[0])
	if next == "am" || next == "pm" {
		return true
	}
	if added, isLength := ParseLength(strings.TrimPrefix(strings.Join(more, " "), "and ")); isLength {
		now := time.Now()
		due, _ := parseExact(text, now)
		return added < due.Sub(now)
	}
	p, err := parsePhrase(text)
	switch {
	case err != nil, p.namesClock && p.namesDay():
		return next == "and" && p.repeats
	case p.namesClock:
		weekday, isWeekday := weekdayNamed(next)
		return isWeekday && strings.EqualFold(next, weekday.String()) || slices.Contains([]string{"today", "tomorrow", "tonight", "on", "in", "next", "every"}, next)
	}
	// "Friday weekly report" happens once.
	longer, _ := parsePhrase(text + " " + strings.Join(more, " "))
	return longer.repeats == p.repeats || slices.Contains(more, "every")
}

// unclearHour counts the words after a day that try to name its hour and fail, as "at 5" does.
func unclearHour(day, rest []string) int {
	if p, err := parsePhrase(strings.Join(day, " ")); err != nil || p.namesClock {
		return 0
	}
	_, isExact := parseExact(strings.Join(day, " "), time.Now())
	if len(rest) > 1 && strings.EqualFold(rest[0], "at") && clockWord().MatchString(rest[1]) {
		return 2
	} else if len(rest) > 0 && !isExact && clockWord().MatchString(rest[0]) {
		return 1
	}
	return 0
}
