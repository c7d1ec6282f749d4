// Package setting has the types that config sections are written with. Each feature
// defines its own section as a struct, and the config package reads them all.
//
// A field's `json` tag is its key. The tags `enum`, `min`, `max` and `format` constrain
// its value.
package setting

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A Defaulter is a section that fills itself in before it is read.
type Defaulter interface{ SetDefaults() }

// A Validator is a section or a value that checks itself after it is read.
type Validator interface{ Validate() error }

// A Shorthander is a section that may be written as the value of one of its keys.
type Shorthander interface {
	// Shorthand returns that key.
	Shorthand() string
}

// A Secret is a string that must never reach a model, a log or a chat. Config gives
// it as a string, or as an object that says where to get it.
type Secret string

// A Duration is written as "30d", "12h" or "90m".
type Duration time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	spelled := strings.ToLower(strings.TrimSpace(string(text)))
	if days, err := strconv.ParseFloat(strings.TrimSuffix(spelled, "d"), 64); err == nil && strings.HasSuffix(spelled, "d") {
		spelled = fmt.Sprintf("%fh", 24*days)
	}
	parsed, err := time.ParseDuration(spelled)
	*d = Duration(parsed)
	if err != nil || parsed < 0 {
		return fmt.Errorf(`%q is not a length of time; write it as "30d", "12h" or "90m"`, text)
	}
	return nil
}

// Bytes is written as a number, or as "500mb".
type Bytes int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Bytes) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	*b = Bytes(size)
	if err != nil || *b < 0 || strings.Contains(string(text), ",") {
		return fmt.Errorf(`%q is not a size; write it as "500mb" or "1.5gb"`, text)
	}
	return nil
}

// A TimeOfDay is written as "08:30", and counts minutes from midnight.
type TimeOfDay int

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *TimeOfDay) UnmarshalText(text []byte) error {
	parsed, err := time.Parse("15:04", strings.Replace(string(text), "24:00", "00:00", 1))
	*t = TimeOfDay(60*parsed.Hour() + parsed.Minute())
	if err != nil {
		return fmt.Errorf(`%q is not a time of day; write it as "08:30" or "22:00"`, text)
	}
	return nil
}
