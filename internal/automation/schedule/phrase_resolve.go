package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// after returns the first time from now on that fits a phrase which does not repeat.
func (p phrase) after(now time.Time) (time.Time, error) {
	if p.repeats {
		return time.Time{}, refuse(`A time that repeats needs a cron expression, such as "0 9 * * 1-5".`)
	}
	if len(p.clocks) > 1 || len(p.weekdays) > 1 {
		return time.Time{}, refuse("That names several times. Schedule each by itself.")
	}
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, p.clocks[0].hour, p.clocks[0].minute, 0, 0, now.Location())
	}
	first, last := 0, 8*366 // The 29th of February comes within eight years.
	if p.inDays != nil {
		first, last = *p.inDays, *p.inDays
	} else if p.year != 0 {
		first = int(time.Date(p.year, p.month, p.day, 0, 0, 0, 0, time.UTC).Sub(dateOf(now)) / (24 * time.Hour))
		last = first
	}
	for days := first; days <= last; days++ {
		date := dateOf(now).AddDate(0, 0, days)
		due := on(date.Date())
		switch {
		case p.day != 0 && date.Day() != p.day, p.month != 0 && date.Month() != p.month, first < last && !due.After(now):
		case days == 0 && p.skipsToday && first < last:
		case p.weekdays == nil, date.Weekday() == p.weekdays[0]:
			return due, nil
		case p.day != 0 || p.inDays != nil:
			return time.Time{}, refuse("%s is a %s, not a %s. Give only the date or only the weekday.", date.Format(time.DateOnly), date.Weekday(), p.weekdays[0])
		}
	}
	return time.Time{}, refuse("There is no %d %s.", p.day, p.month)
}

// dateOf returns the day that t's own clock shows, in a zone where all days are equally long.
func dateOf(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

// cron returns a phrase that repeats as a cron expression.
func (p phrase) cron() (string, error) {
	day, month, weekdays := "*", "*", "*"
	switch {
	case p.inDays != nil || p.year != 0 || p.weekdays != nil && (p.day != 0 || p.period == "month" || p.period == "year"):
		return "", refuse(`Say only how it repeats, as in "every day 8:00", "every Monday 8:00" or "every month on the 1st 8:00".`)
	case p.weekdays != nil:
		weekdays = joinNumbers(p.weekdays)
	case p.month != 0:
		day, month = strconv.Itoa(p.day), strconv.Itoa(int(p.month))
	case p.day == lastDay:
		day = "L"
	case p.day > 28 && p.period == "month":
		return "", refuse(`Not every month has a day %d. Write "the last day of every month", or an earlier day.`, p.day)
	case p.day != 0 && p.period == "month":
		day = strconv.Itoa(p.day)
	case p.day != 0 || p.period != "day" && (p.period != "" || p.part == ""):
		return "", refuse(`Say on which days, as in "every day 8:00", "every Monday 8:00" or "every month on the 1st 8:00".`)
	}
	var hours []int
	for _, c := range p.clocks {
		if c.minute != p.clocks[0].minute {
			return "", refuse("That names several times. Schedule each by itself.")
		} else if c.hour >= 24 && day+weekdays != "**" {
			return "", refuse(`Name the day on which that hour falls, as in "every Saturday 0:30".`)
		}
		hours = append(hours, c.hour%24)
	}
	return fmt.Sprintf("%d %s %s %s %s", p.clocks[0].minute, joinNumbers(hours), day, month, weekdays), nil
}

func joinNumbers[N ~int](numbers []N) string {
	var texts []string
	for _, n := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		texts = append(texts, strconv.Itoa(int(n)))
	}
	return strings.Join(texts, ",")
}
