package schedule

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// maxPhraseBytes is far above any way of saying a time.
const maxPhraseBytes = 200

// A phrase is a time as people say it in English, such as "tomorrow at 8pm" or "every
// weekday 7:30". Each of its words must be understood: a time that is half understood would
// be a wrong one.
type phrase struct {
	repeats bool
	// period is the "day", "week", "month" or "year" by which it repeats.
	period string
	// inDays counts from today, and is nil if the day is named otherwise or not at all.
	inDays   *int
	weekdays []time.Weekday
	// skipsToday says that the weekday is "next", and so is not today.
	skipsToday bool
	year, day  int
	month      time.Month
	clocks     []clock
	// part is the part of the day, such as "evening".
	part string
	// namesClock says that the clocks were written, and are no default.
	namesClock bool
}

// A clock is a time of day as it was written.
type clock struct {
	hour, minute int
	// half is "am", "pm" or "".
	half string
	// bare says that it is an hour alone, as in "at 8".
	bare bool
}

// partsOfDay gives the hour that each stands for when no other is named.
var partsOfDay = map[string]int{"morning": 9, "afternoon": 15, "evening": 19, "night": 21}

const (
	defaultHour = 9
	// lastDay stands for the last day of any month.
	lastDay = -1
)

var (
	fillers   = []string{"at", "on", "the", "of", "in", "and", "this", "coming", "o'clock", "from", "now", "@"}
	rewording = strings.NewReplacer(",", " ", "a.m.", "am", "p.m.", "pm", "day after tomorrow", "2 days", "last day", "lastday", "tonight", "today night",
		"everyday", "every day", "daily", "every day", "nightly", "every night", "weekly", "every week", "monthly", "every month",
		"yearly", "every year", "annually", "every year", "hourly", "every hour", "each ", "every ", "midday", "noon")
	clockWord = lazy.Regexp(`^(\d{1,2})(?:[:.](\d\d)(?::00)?)?(am|pm)?$`)
	dayWord   = lazy.Regexp(`^(\d{1,2})(st|nd|rd|th)?$`)
)

// ParseWhen reads any time that a person or a model may give: a phrase, a length of time,
// a date with a time, or a cron expression.
func ParseWhen(text string) (When, error) {
	text = strings.TrimSpace(text)
	if _, err := parseCron(text); err == nil && len(text) <= maxPhraseBytes && strings.Contains(text, "*") {
		return When{Expr: text}, nil
	}
	if _, ok := parseExact(text, time.Now()); ok {
		return When{At: text}, nil
	}
	if length, repeats := strings.CutPrefix(rewording.Replace(strings.ToLower(text)), "every "); repeats {
		if d, ok := ParseLength(length); ok {
			return When{EveryMs: d.Milliseconds()}, nil
		} else if length == "hour" || length == "minute" {
			return ParseWhen("every 1 " + length)
		}
	}
	p, err := parsePhrase(text)
	if err != nil || !p.repeats {
		return When{At: text}, err
	}
	expr, err := p.cron()
	return When{Expr: expr}, err
}

func parsePhrase(text string) (p phrase, err error) {
	if len(text) > maxPhraseBytes {
		return p, refuse("A time may take %d bytes.", maxPhraseBytes)
	}
	words := strings.Fields(strings.TrimSuffix(rewording.Replace(strings.ToLower(text)), "."))
	for previous := ""; len(words) > 0; {
		taken := p.take(previous, words)
		if taken == 0 {
			return p, notATime(text)
		}
		previous, words = words[taken-1], words[taken:]
	}
	p.namesClock = p.clocks != nil
	empty := !p.namesDay() && !p.namesClock && p.part == ""
	if empty || p.inDays != nil && p.day != 0 || p.month != 0 && p.day == 0 || p.skipsToday && p.repeats || p.day == lastDay && (p.period != "month" || p.month != 0) {
		return p, notATime(text)
	}
	return p, p.to24Hour()
}

func (p *phrase) namesDay() bool {
	return p.repeats || p.inDays != nil || p.day != 0 || p.weekdays != nil
}

func notATime(text string) error {
	return refuse(`%q is not a time. Write it like "20m", "in 2 hours", "tomorrow 8:30", "Friday 17:00", "14 March 9:00", "every Monday 7:00" or "every 3 days", in the user's own zone.`, text)
}

// take reads from the start of words, and returns how many it understood.
func (p *phrase) take(previous string, words []string) int {
	word, next := words[0], ""
	if len(words) > 1 {
		next = words[1]
	}
	if taken := p.takeNumber(previous, word, next); taken > 0 {
		return taken
	}
	singular, plural := strings.CutSuffix(word, "s")
	weekday, isWeekday := weekdayNamed(word)
	if !isWeekday && plural {
		weekday, isWeekday = weekdayNamed(singular)
		if isWeekday {
			p.repeats = true
		}
	}
	month, isMonth := monthNamed(word)
	date, notDate := time.Parse(time.DateOnly, word)
	switch {
	case slices.Contains(fillers, word):
	case word == "next":
		p.skipsToday = true
	case word == "lastday" && p.day == 0:
		p.day = lastDay
	case word == "every":
		p.repeats = true
	case isWeekday && p.weekdays != nil && p.clocks != nil: // Each day has a time of its own.
		return 0
	case isWeekday:
		p.weekdays = append(p.weekdays, weekday)
	case singular == "weekday":
		p.repeats, p.weekdays = true, append(p.weekdays, time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday)
	case singular == "weekend" && (plural || p.repeats):
		p.repeats, p.weekdays = true, append(p.weekdays, time.Saturday, time.Sunday)
	case p.repeats && slices.Contains([]string{"day", "week", "month", "year"}, word):
		p.period = word
	case word == "today" && p.inDays == nil:
		p.inDays = new(0)
	case word == "tomorrow" && p.inDays == nil:
		p.inDays = new(1)
	case partsOfDay[word] != 0 && p.part == "":
		p.part = word
	case word == "noon":
		p.clocks = append(p.clocks, clock{hour: 12})
	case word == "midnight":
		p.clocks = append(p.clocks, clock{hour: 24})
	case isMonth && p.month == 0:
		p.month = month
		if p.day == 0 && p.takeDay(next) {
			return 2
		}
	case notDate == nil && p.day == 0:
		p.year, p.month, p.day = date.Date()
	default:
		return 0
	}
	return 1
}

// takeNumber reads a word that starts with a digit. The words around it say what it counts.
func (p *phrase) takeNumber(previous, word, next string) int {
	number, notNumber := strconv.Atoi(word)
	_, beforeMonth := monthNamed(next)
	days := map[string]int{"day": 1, "week": 7}[strings.TrimSuffix(next, "s")]
	switch {
	case notNumber == nil && days > 0 && p.inDays == nil && !p.repeats && number > 0 && number < 10_000:
		p.inDays = new(number * days)
		return 2
	case notNumber == nil && len(word) == 4 && p.month != 0 && p.year == 0:
		p.year = number
		return 1
	case (beforeMonth && p.month == 0 || notNumber != nil || previous == "the") && p.takeDay(word):
		return 1
	}
	parts := clockWord().FindStringSubmatch(word)
	if parts == nil {
		return 0
	}
	c, taken := clock{half: parts[3], bare: parts[2] == ""}, 1
	c.hour, _ = strconv.Atoi(parts[1])   // The pattern has checked the digits.
	c.minute, _ = strconv.Atoi(parts[2]) // Without any it stays zero.
	if c.half == "" && (next == "am" || next == "pm") {
		c.half, taken = next, 2
	}
	// A number alone, as in "in 20", may as well count minutes.
	unexplained := c.bare && c.half == "" && (previous == "in" || previous == "on" || previous == "" && next == "")
	if unexplained || c.hour > 23 || c.minute > 59 || c.half == "am" && c.hour > 12 {
		return 0
	}
	p.clocks = append(p.clocks, c)
	return taken
}

func (p *phrase) takeDay(word string) bool {
	parts := dayWord().FindStringSubmatch(word)
	if parts == nil || p.day != 0 {
		return false
	}
	day, _ := strconv.Atoi(parts[1]) // The pattern has checked the digits.
	if day < 1 || day > 31 {
		return false
	}
	p.day = day
	return true
}

// abbreviates reports whether a word is a name, or three letters or more of its start.
func abbreviates(word, name string) bool {
	return len(word) >= 3 && strings.HasPrefix(strings.ToLower(name), word)
}

func weekdayNamed(word string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			return day, true
		}
	}
	return 0, false
}

func monthNamed(word string) (time.Month, bool) {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return month, true
		}
	}
	return 0, false
}

// to24Hour puts each time of day on the 24-hour clock. From 24 on, an hour is in the
// night that follows the day.
func (p *phrase) to24Hour() error {
	if p.clocks == nil {
		hour, named := partsOfDay[p.part]
		if !named {
			hour = defaultHour
		}
		p.clocks = []clock{{hour: hour}}
		return nil
	}
	for i := range p.clocks {
		switch c := &p.clocks[i]; {
		case c.hour > 12:
		case p.part == "night" && c.half != "pm" && c.hour%12 < 5:
			c.hour = c.hour%12 + 24
		case c.half == "am", c.half == "" && p.part == "morning":
			c.hour %= 12
		case c.half == "pm", p.part != "":
			c.hour = c.hour%12 + 12
		case c.bare && p.part == "" && c.hour > 0 && c.hour < 12:
			return refuse(`"%d" may be in the morning or the evening. Write "%[1]d:00" or "%d:00".`, c.hour, c.hour+12)
		}
	}
	return nil
}
