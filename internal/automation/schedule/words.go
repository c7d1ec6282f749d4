package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// plainCron matches the expressions that a phrase makes: a minute, hours, and days.
var plainCron = lazy.Regexp(`^(\d\d?) ([\d,]+) (\*|L|\d\d?) (\*|\d\d?) (\*|1-5|[0-7](?:,[0-7])*)$`)

// inWords says a cron expression as people do, such as "every Mon, Thu at 18:00". It reports
// false for one that has no short wording.
func inWords(expr string) (string, bool) {
	fields := plainCron().FindStringSubmatch(expr)
	if fields == nil {
		return "", false
	}
	minute, hours, day, month, weekdays := fields[1], fields[2], fields[3], fields[4], fields[5]
	var days string
	switch {
	case weekdays != "*" && day+month != "**", month != "*" && (day == "*" || day == "L"):
		return "", false
	case weekdays == "1-5", weekdays == "1,2,3,4,5":
		days = "every weekday"
	case weekdays != "*":
		days = "every " + eachOf(weekdays, func(n int) string { return time.Weekday(n % 7).String()[:3] })
	case month != "*":
		days = fmt.Sprintf("every year on %s %s", day, eachOf(month, func(n int) string { return time.Month(n).String() }))
	case day == "L":
		days = "on the last day of every month"
	case day != "*":
		days = "every month on day " + day
	default:
		days = "every day"
	}
	return days + " at " + eachOf(hours, func(hour int) string { return fmt.Sprintf("%d:%02s", hour, minute) }), true
}

// eachOf words each number of a list that commas separate.
func eachOf(list string, word func(int) string) string {
	var words []string
	for number := range strings.SplitSeq(list, ",") {
		n, _ := strconv.Atoi(number) // The expression was checked when the job was stored.
		words = append(words, word(n))
	}
	return strings.Join(words, ", ")
}
