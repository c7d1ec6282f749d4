package index

import "time"

// Written is when a chunk was written: the day that a note is named after, the instant of a
// message, or nothing. It is stored as text, which sorts by time among those of one length.
type Written string

// OnDay takes a date of the form 2006-01-02, or "".
func OnDay(date string) Written { return Written(date) }

// At takes an instant.
func At(t time.Time) Written { return Written(t.UTC().Format(time.RFC3339)) }

// In returns the instant, or the start of the day, in a zone. It is zero if there is none.
func (w Written) In(zone *time.Location) time.Time {
	if t, err := time.Parse(time.RFC3339, string(w)); err == nil {
		return t.In(zone)
	}
	// What has no date gives the zero time.
	day, _ := time.ParseInLocation(time.DateOnly, string(w), zone)
	return day
}

// Day returns the date in a zone, or "".
func (w Written) Day(zone *time.Location) string {
	if w == "" {
		return ""
	}
	return w.In(zone).Format(time.DateOnly)
}

// Between returns the chunks that were written from one time until just before another, in the
// order of their indexing. A note counts if any of its day does, in the zone of those times.
func (x *Index) Between(from, to time.Time) ([]int64, error) {
	last := to.Add(-time.Second)
	return x.between([2]Written{OnDay(from.Format(time.DateOnly)), OnDay(last.Format(time.DateOnly))}, [2]Written{At(from), At(last)})
}
