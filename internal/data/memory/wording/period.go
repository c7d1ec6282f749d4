package wording

import (
	"strconv"
	"strings"
	"time"
)

// A Period lasts from From until just before To.
type Period struct{ From, To time.Time }

// IsZero reports whether there is no period.
func (p Period) IsZero() bool { return p.To.IsZero() }

// A calendar counts from the day of now. Days may have 23 or 25 hours.
type calendar struct{ now time.Time }

func (c calendar) hour(days, hour int) time.Time {
	return time.Date(c.now.Year(), c.now.Month(), c.now.Day()+days, hour, 0, 0, 0, c.now.Location())
}

func (c calendar) days(first, count int) Period {
	return Period{c.hour(first, 0), c.hour(first+count, 0)}
}

// monday is how many days from now this week began.
func (c calendar) monday() int { return -(int(c.now.Weekday()) + 6) % 7 }

func (c calendar) wholeMonths(year int, first time.Month, count int) Period {
	from := time.Date(year, first, 1, 0, 0, 0, 0, c.now.Location())
	return Period{from, from.AddDate(0, count, 0)}
}

// named returns the periods that a language has phrases for.
func (c calendar) named() []Period {
	year, month := c.now.Year(), c.now.Month()
	return []Period{
		c.days(0, 1), {c.hour(0, 0), c.hour(0, 12)}, // These are today and this morning,
		c.days(-1, 1), {c.hour(-1, 17), c.hour(0, 6)}, c.days(-2, 1), // yesterday, last night and the day before,
		c.days(c.monday(), 7), c.days(c.monday()-7, 7), c.days(c.monday()-2, 2), // this week, the last and its weekend,
		c.wholeMonths(year, month, 1), c.wholeMonths(year, month-1, 1), // this month and the last,
		c.wholeMonths(year, 1, 12), c.wholeMonths(year-1, 1, 12), // this year and the last,
		c.days(-7, 8), // and lately.
	}
}

// A reader looks at words from one of them on.
type reader struct {
	*language
	calendar
	words []string
	at    int
}

// word returns the word at an offset, or one that no list has.
func (r reader) word(offset int) string {
	if i := r.at + offset; i >= 0 && i < len(r.words) {
		return r.words[i]
	}
	return "."
}

// findPeriod returns the first period that words name, and which of them do.
func (l *language) findPeriod(words []string, now time.Time) (p Period, from, to int) {
	r := reader{language: l, calendar: calendar{now}, words: words}
	for r.at = range words {
		for _, read := range []func() (Period, int, int){r.phrase, r.numericDate, r.counted, r.month, r.weekday} {
			p, from, to := read()
			if p.IsZero() || p.From.After(now) {
				continue
			}
			if l.since.has(r.word(from - 1)) {
				p.To, from = r.hour(1, 0), from-1
			}
			return p, r.at + from, r.at + to
		}
	}
	return Period{}, 0, 0
}

// phrase reads one such as "last week". Like the other readers, it returns the offsets of its words.
func (r reader) phrase() (p Period, from, to int) {
	n := longestAt(r.words[r.at:], func(phrase string) bool { return r.periods.position(phrase) >= 0 })
	if n == 0 {
		return p, 0, 0
	}
	return r.named()[r.periods.position(strings.Join(r.words[r.at:r.at+n], "_"))], 0, n
}

// numericDate reads "2026-03-05". Other orders of day and month are ambiguous.
func (r reader) numericDate() (p Period, from, to int) {
	if yearIn(r.word(0)) == 0 {
		return p, 0, 0
	}
	day, err := time.ParseInLocation(time.DateOnly, r.word(0)+"-"+r.word(1)+"-"+r.word(2), r.now.Location())
	if err != nil {
		return p, 0, 0
	}
	return calendar{day}.days(0, 1), 0, 3
}

// counted reads "three days ago" and "the last two weeks".
func (r reader) counted() (p Period, from, to int) {
	unit := r.units.position(r.word(1))
	count, err := strconv.Atoi(r.word(0))
	if err != nil {
		count = r.numbers.position(r.word(0)) + 1
	}
	if unit < 0 || count < 1 || count > 1000 {
		return p, 0, 0
	}
	days := count * []int{1, 7, 31}[unit]
	switch {
	case r.last.has(r.word(-1)):
		return r.days(-days, days+1), -1, 2
	case r.ago.has(r.word(-1)):
		from, to = -1, 2
	case r.ago.has(r.word(2)):
		from, to = 0, 3
	default:
		return p, 0, 0
	}
	// People count weeks and months roughly.
	return []Period{r.days(-days, 1), r.days(-days-3, 7), r.wholeMonths(r.now.Year(), r.now.Month()-time.Month(count), 1)}[unit], from, to
}

// month reads "in March", "March 2025", "5 March" and "March 5th". With no year, it is the latest
// that has begun. A name alone is not enough, since it may be a verb or a person.
func (r reader) month() (p Period, from, to int) {
	month := time.Month(r.months.position(r.word(0)) + 1)
	if month == 0 {
		return p, 0, 0
	}
	day, to := 0, 1
	switch {
	case dayIn(r.word(-1)) > 0:
		day, from = dayIn(r.word(-1)), -1
	case dayIn(r.word(-2)) > 0 && r.grammar.has(r.word(-1)):
		day, from = dayIn(r.word(-2)), -2
	case dayIn(r.word(1)) > 0:
		day, to = dayIn(r.word(1)), 2
	}
	if r.grammar.has(r.word(to)) && yearIn(r.word(to+1)) > 0 {
		to++
	}
	in := func(year int) Period {
		if day == 0 {
			return r.wholeMonths(year, month, 1)
		}
		return calendar{time.Date(year, month, day, 12, 0, 0, 0, r.now.Location())}.days(0, 1)
	}
	switch year := yearIn(r.word(to)); {
	case year > 0:
		return in(year), from, to + 1
	case day == 0 && !r.in.has(r.word(-1)) && !r.since.has(r.word(-1)) && !isUnspaced(r.word(0)):
		return p, 0, 0
	case r.last.has(r.word(-1)):
		from = -1
	}
	if p = in(r.now.Year()); p.From.After(r.now) || day == 0 && from < 0 && p.To.After(r.now) {
		p = in(r.now.Year() - 1)
	}
	return p, from, to
}

// weekday reads "Thursday" as the last one before today.
func (r reader) weekday() (p Period, from, to int) {
	weekday := r.weekdays.position(r.word(0))
	if weekday < 0 {
		return p, 0, 0
	}
	if r.last.has(r.word(-1)) {
		from = -1
	}
	return r.days(-1-(int(r.now.Weekday())-weekday+6)%7, 1), from, 1
}

// dayIn returns the day of the month that a word such as "5", "5th" or "1er" is, or zero.
func dayIn(word string) int {
	day, err := strconv.Atoi(strings.TrimRight(word, "dehnrst"))
	if err != nil || day > 31 {
		return 0
	}
	return day
}

func yearIn(word string) int {
	year, err := strconv.Atoi(word)
	if err != nil || year < 1990 || year > 2200 {
		return 0
	}
	return year
}
