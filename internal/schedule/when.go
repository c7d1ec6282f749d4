package schedule

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// When says at what times a job is due.
type When struct {
	Kind string `json:"kind,omitzero"`
	// At is a time, with or without an offset, or a length of time from now.
	At       string `json:"at,omitzero"`
	EveryMs  int64  `json:"everyMs,omitzero"`
	AnchorMs int64  `json:"anchorMs,omitzero"`
	// Expr has five fields, or six with seconds first.
	Expr string `json:"expr,omitzero"`
	TZ   string `json:"tz,omitzero"`
	// StaggerMs is kept for OpenClaw's clients. A job runs on time.
	StaggerMs int64 `json:"staggerMs,omitzero"`
}

const (
	at       = "at"
	every    = "every"
	cronKind = "cron"

	longest = 100 * 365 * 24 * time.Hour
)

func parseCron(expr string) (cron.Schedule, error) {
	return cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.Extended).Parse(expr)
}

// settle makes w mean the same from now on: it gets a zone, and a time in place of
// a length of time.
func (w *When) settle(now time.Time, ownersZone *time.Location) error {
	if w.Kind = cmp.Or(w.Kind, firstSet([][2]string{{w.At, at}, {w.Expr, cronKind}})); w.Kind == "" && w.EveryMs != 0 {
		w.Kind = every
	}
	w.TZ = cmp.Or(w.TZ, zoneName(ownersZone))
	zone, err := time.LoadLocation(w.TZ)
	if err != nil {
		return refuse(`%q is not a time zone; use a name such as "Europe/Berlin".`, w.TZ)
	}
	switch w.Kind {
	case at:
		t, ok := parseTime(w.At, now.In(zone))
		if !ok {
			return refuse(`%q is not a time. Write "2027-01-31 09:00", an RFC 3339 time, or a length of time such as "20m", "2h" or "3d".`, w.At)
		}
		w.At = t.UTC().Format(time.RFC3339Nano)
	case every:
		if w.EveryMs < 1000 || w.EveryMs > longest.Milliseconds() {
			return refuse("schedule.everyMs counts milliseconds, and must be 1000 or more.")
		}
		w.AnchorMs = cmp.Or(w.AnchorMs, now.UnixMilli())
	case cronKind:
		if _, err := parseCron(w.Expr); err != nil {
			return refuse(`%q is not a cron expression (%v). "0 9 * * 1-5" is nine o'clock on weekdays.`, w.Expr, err)
		}
	default:
		return refuse(`A job needs a schedule: {"at": "20m"}, {"everyMs": 3600000} or {"expr": "0 9 * * *"}.`)
	}
	return nil
}

func parseTime(text string, now time.Time) (time.Time, bool) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, true
		}
	}
	d, ok := ParseLength(strings.TrimPrefix(strings.TrimPrefix(text, "in "), "+"))
	return now.Add(d), ok
}

// cutTime splits text after the fewest words that are a time, or else after the first.
func cutTime(text string) (when, rest string) {
	words := strings.Fields(text)
	rest = text
	for i, word := range words[:min(len(words), 3)] {
		when, rest = strings.Join(words[:i+1], " "), strings.TrimSpace(strings.TrimPrefix(rest, word))
		if _, ok := parseTime(when, time.Now()); ok {
			return when, rest
		}
	}
	when, rest, _ = strings.Cut(text, " ")
	return when, rest
}

// ParseLength reads a length of time such as "90s", "1h30m", "3d" or "20 minutes".
func ParseLength(text string) (time.Duration, bool) {
	text = strings.NewReplacer(" ", "", "seconds", "s", "second", "s", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
		"hours", "h", "hour", "h", "days", "d", "day", "d").Replace(strings.ToLower(text))
	if days, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil && strings.HasSuffix(text, "d") {
		text = fmt.Sprintf("%fh", 24*days)
	}
	d, err := time.ParseDuration(text)
	return d, err == nil && d > 0 && d <= longest
}

func (w When) zone() *time.Location {
	if zone, err := time.LoadLocation(w.TZ); err == nil {
		return zone
	}
	return time.UTC
}

// next returns the first due time after t, or the zero time.
func (w When) next(t time.Time) time.Time {
	switch w.Kind {
	case at:
		if due, err := time.Parse(time.RFC3339, w.At); err == nil && due.After(t) {
			return due
		}
	case every:
		if t.UnixMilli() < w.AnchorMs {
			return time.UnixMilli(w.AnchorMs)
		} else if w.EveryMs > 0 {
			return time.UnixMilli(t.UnixMilli() + w.EveryMs - (t.UnixMilli()-w.AnchorMs)%w.EveryMs)
		}
	case cronKind:
		if schedule, err := parseCron(w.Expr); err == nil {
			return nextOnTheClock(schedule, t.In(w.zone()))
		}
	}
	return time.Time{}
}

// nextOnTheClock runs a time of day that the clocks skip as they jump, and one that
// they repeat the first time only. A job for every hour just keeps its pace.
func nextOnTheClock(schedule cron.Schedule, t time.Time) time.Time {
	const everyHour = 1<<24 - 1
	next := schedule.Next(t)
	if spec, ok := schedule.(*cron.SpecSchedule); !ok || spec.Hour&everyHour == everyHour || next.IsZero() {
		return next
	}
	change, _ := next.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := next.Zone()
	shift := time.Duration(after-before) * time.Second
	if next.Sub(change) < -shift {
		return schedule.Next(change.Add(-shift - time.Second))
	}
	// By the old offset, does a time of the job fall in the gap?
	if skipped := schedule.Next(change.Add(-time.Second).In(time.FixedZone("", before))); skipped.Sub(change) < shift && t.Before(change) {
		return change
	}
	return next
}

// local writes a time as the job's owner reads it.
func (w When) local(ms int64) string {
	return time.UnixMilli(ms).In(w.zone()).Format("Mon 2006-01-02 15:04 MST")
}

func (w When) String() string {
	switch w.Kind {
	case every:
		text := (time.Duration(w.EveryMs) * time.Millisecond).String()
		return "every " + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
	case cronKind:
		return fmt.Sprintf("%s %s", w.Expr, w.TZ)
	}
	return "once"
}
