package schedule

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/chela-agent/chela/internal/base/zones"
)

// When says at what times a job is due.
type When struct {
	Kind string `json:"kind,omitzero"`
	// At is a time, with or without an offset, a length of time from now, or a [phrase].
	At       string `json:"at,omitzero"`
	EveryMs  int64  `json:"everyMs,omitzero"`
	AnchorMs int64  `json:"anchorMs,omitzero"`
	// Expr has five fields, or six with seconds first.
	Expr string `json:"expr,omitzero"`
	TZ   string `json:"tz,omitzero"`
	// StaggerMs is kept for OpenClaw's clients. A job runs on time.
	StaggerMs int64 `json:"staggerMs,omitzero"`
	// Source, Match and Words are those of an [Awaited] event.
	Source string `json:"source,omitzero"`
	Match  string `json:"match,omitzero"`
	Words  string `json:"words,omitzero"`
}

const (
	at       = "at"
	every    = "every"
	cronKind = "cron"
	onEvent  = "event"

	longest = 100 * 365 * 24 * time.Hour
)

func parseCron(expr string) (cron.Schedule, error) {
	return cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.Extended).Parse(expr)
}

// kind returns the kind that a schedule names, or else the one that its fields imply.
func (w When) kind() string {
	kind := cmp.Or(w.Kind, firstSet([][2]string{{w.At, at}, {w.Expr, cronKind}}))
	if kind == "" && w.EveryMs != 0 {
		return every
	}
	return kind
}

// settle makes w mean the same from now on: it gets a zone, and a time in place of
// a length of time.
func (w *When) settle(now time.Time, readersZone *time.Location) error {
	w.Kind, w.TZ = w.kind(), cmp.Or(w.TZ, zones.Name(readersZone))
	zone, err := time.LoadLocation(w.TZ)
	if err != nil {
		return refuse(`%q is not a time zone; use a name such as "Europe/Berlin".`, w.TZ)
	}
	switch w.Kind {
	case at:
		t, err := parseTime(w.At, now.In(zone))
		if err != nil {
			return err
		}
		w.At = formatTime(t)
	case every:
		if w.EveryMs < 1000 || w.EveryMs > longest.Milliseconds() {
			return refuse("schedule.everyMs counts milliseconds, and must be 1000 or more.")
		}
		w.AnchorMs = cmp.Or(w.AnchorMs, now.UnixMilli())
	case cronKind:
		if _, err := parseCron(w.Expr); err != nil {
			return refuse(`%q is not a cron expression (%v). "0 9 * * 1-5" is nine o'clock on weekdays.`, w.Expr, err)
		}
	case onEvent:
	default:
		return refuse(`A job needs a schedule: {"at": "20m"}, {"everyMs": 3600000} or {"expr": "0 9 * * *"}.`)
	}
	return nil
}

func formatTime(t time.Time) string {
	return t.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
}

// parseTime reads a time that does not repeat, in the zone of now.
func parseTime(text string, now time.Time) (time.Time, error) {
	if t, ok := parseExact(text, now); ok {
		return t, nil
	}
	p, err := parsePhrase(text)
	if err != nil {
		return time.Time{}, err
	}
	return p.after(now)
}

// parseExact reads a date with a time, or a length of time from now.
func parseExact(text string, now time.Time) (time.Time, bool) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, true
		}
	}
	length := strings.TrimSuffix(strings.ToLower(text), " from now")
	for _, prefix := range []string{"in ", "after ", "+"} {
		length = strings.TrimPrefix(length, prefix)
	}
	d, ok := ParseLength(length)
	return now.Add(d), ok
}

// ParseLength reads a length of time such as "90s", "1h30m", "3d" or "an hour and 20 minutes".
func ParseLength(text string) (time.Duration, bool) {
	text = lengthWords.Replace(strings.ToLower(text))
	for unit, hours := range map[string]float64{"d": 24, "w": 7 * 24} {
		if count, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64); err == nil && strings.HasSuffix(text, unit) {
			text = fmt.Sprintf("%fh", hours*count)
		}
	}
	if _, minutes, _ := strings.Cut(text, "h"); len(minutes) == 2 && strings.Trim(minutes, "0123456789") == "" {
		text += "m" // It is written like "1h30".
	}
	d, err := time.ParseDuration(text)
	return d, err == nil && d > 0 && d <= longest
}

var lengthWords = strings.NewReplacer("half an hour", "30m", " and ", "", "an ", "1", "a ", "1", "one ", "1", " ", "",
	"seconds", "s", "second", "s", "secs", "s", "sec", "s", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
	"hours", "h", "hour", "h", "hrs", "h", "hr", "h", "days", "d", "day", "d", "weeks", "w", "week", "w")

func (w When) zone() *time.Location {
	if zone, err := zones.Load(w.TZ); err == nil {
		return zone
	}
	return time.UTC
}

// Next returns the first due time after t, or the zero time. Due times are stored in
// milliseconds, so they are compared in milliseconds.
func (w When) Next(t time.Time) time.Time {
	switch w.Kind {
	case at:
		if due, err := time.Parse(time.RFC3339, w.At); err == nil && due.UnixMilli() > t.UnixMilli() {
			return due.Truncate(time.Millisecond)
		}
	case every:
		if t.UnixMilli() < w.AnchorMs {
			return time.UnixMilli(w.AnchorMs)
		} else if w.EveryMs > 0 {
			return time.UnixMilli(t.UnixMilli() + w.EveryMs - (t.UnixMilli()-w.AnchorMs)%w.EveryMs)
		}
	case cronKind:
		if schedule, err := parseCron(w.Expr); err == nil {
			return nextWallClockTime(schedule, t.In(w.zone()))
		}
	}
	return time.Time{}
}

// nextWallClockTime runs a time of day that the clocks skip as they jump, and one that
// they repeat the first time only. A job for every hour just keeps its pace.
func nextWallClockTime(schedule cron.Schedule, t time.Time) time.Time {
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
	case onEvent:
		return w.Words
	}
	return "once"
}
