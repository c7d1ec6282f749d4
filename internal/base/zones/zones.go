// Package zones finds a time zone by its name, by a city or by a position.
package zones

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// A Place is a zone, and the city by which it was found if there is one.
type Place struct {
	Zone *time.Location
	City string
}

// loaded holds each zone that has been read, by its name.
var loaded sync.Map

// Load is [time.LoadLocation], which reads a file each time, with a memory.
func Load(name string) (*time.Location, error) {
	if zone, ok := loaded.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		loaded.Store(name, zone)
	}
	return zone, err
}

// Name returns a name that means the same zone on another machine, if the host has one.
func Name(zone *time.Location) string {
	if zone.String() != "Local" {
		return zone.String()
	}
	// A host without this link leaves the name empty.
	link, _ := os.Readlink("/etc/localtime")
	name := strings.TrimPrefix(cmp.Or(os.Getenv("TZ"), link), ":")
	if _, short, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = short
	}
	if _, err := Load(name); err != nil || name == "" {
		return zone.String()
	}
	return name
}

// SameClocks reports whether two zones show the same time throughout the coming year.
func SameClocks(a, b *time.Location) bool {
	for week, now := 0, time.Now(); week <= 52; week++ {
		t := now.AddDate(0, 0, 7*week)
		_, offsetA := t.In(a).Zone()
		_, offsetB := t.In(b).Zone()
		if offsetA != offsetB {
			return false
		}
	}
	return true
}

const (
	maxNameBytes = 200
	// clearLead is how many times larger a city must be than one of its name with other clocks.
	clearLead = 5
	// maxOffered is how many cities an error names.
	maxOffered = 5
	// maxKilometres is how far from a city a position still takes its zone.
	maxKilometres = 300
)

// fixedOffset matches an offset or an abbreviation, which say nothing of summer time.
var fixedOffset = lazy.Regexp(`^(?i:(?:utc|gmt)? ?[+−-] ?\d[\d:.]*|gmt|[cemp][sd]?t|[cew]es?t|[bijk]st|a[cew][sd]t)$`)

// Find returns the zone that a person means by a name such as "Europe/Berlin", "münchen",
// "Portland, Maine" or "Japan". Its error is for that person.
func Find(text string) (Place, error) {
	text = strings.Trim(text, " \t\r\n\"'`.!")
	switch {
	case text == "" || len(text) > maxNameBytes:
		return Place{}, errors.New("name a city, such as Berlin, or a zone, such as America/New_York")
	case strings.EqualFold(text, "UTC"):
		return Place{Zone: time.UTC}, nil
	case fixedOffset().MatchString(text):
		return Place{}, fmt.Errorf("%q does not say when your clocks change; name a city near you", text)
	case strings.Contains(text, "/"):
		return byName(text)
	}
	return byCity(text)
}

func byName(text string) (Place, error) {
	name := strings.ReplaceAll(text, " ", "_")
	for c := range cities() {
		if strings.EqualFold(c.zone, name) {
			name = c.zone
			break
		}
	}
	if zone, err := Load(name); err == nil {
		return Place{Zone: zone}, nil
	}
	// People write a zone for a city that has none of its own, such as Europe/Munich.
	return byCity(text[strings.LastIndex(text, "/")+1:])
}

// byCity takes the largest city that fits, unless one with other clocks could be meant as well.
func byCity(text string) (Place, error) {
	wanted := fold(text)
	var fitting []city
	var theirZones []*time.Location
	for c := range cities() {
		if !c.fits(wanted) {
			continue
		}
		if len(fitting) > 0 && c.thousands*clearLead < fitting[0].thousands {
			break
		}
		zone, err := Load(c.zone)
		if err == nil && !slices.ContainsFunc(theirZones, func(other *time.Location) bool { return SameClocks(zone, other) }) {
			fitting, theirZones = append(fitting, c), append(theirZones, zone)
		}
	}
	switch len(fitting) {
	case 0:
		return Place{}, fmt.Errorf("no city or zone is known as %q; name a larger city near you, or a zone such as America/New_York", text)
	case 1:
		return Place{Zone: theirZones[0], City: fitting[0].String()}, nil
	}
	var offered []string
	for _, c := range fitting[:min(len(fitting), maxOffered)] {
		offered = append(offered, fmt.Sprintf("%q", c.String()))
	}
	return Place{}, fmt.Errorf("%q fits places with different clocks; name one, such as %s", text, strings.Join(offered, " or "))
}

// countryWords are what people call a country besides its name and its code.
var countryWords = map[string][]string{"US": {"usa"}, "GB": {"uk", "england", "scotland", "wales"}, "NL": {"netherlands"}}

// fits reports whether a folded text names the city, its state or its country, or the city and then one of those.
func (c city) fits(wanted string) bool {
	regions := append([]string{fold(c.state), fold(c.country)}, countryWords[c.countryCode]...)
	if wanted == "" || slices.Contains(regions, wanted) {
		return wanted != ""
	}
	regions = append(regions, strings.ToLower(c.stateCode), strings.ToLower(c.countryCode))
	for name := range strings.SplitSeq(c.name+"|"+c.otherNames, "|") {
		rest, found := strings.CutPrefix(wanted+" ", fold(name)+" ")
		if rest = strings.TrimSpace(rest); found && name != "" && (rest == "" || slices.Contains(regions, rest)) {
			return true
		}
	}
	return false
}

// fold leaves out case, accents and punctuation.
func fold(text string) string {
	plain := strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Mn, r):
			return -1
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return ' '
	}, norm.NFD.String(text))
	return strings.Join(strings.Fields(plain), " ")
}

// At returns the zone of the city nearest to a position, and false if none is near.
func At(latitude, longitude float64) (Place, bool) {
	nearest, distance := city{}, float64(maxKilometres)
	for c := range cities() {
		if d := c.kilometresTo(latitude, longitude); d < distance {
			nearest, distance = c, d
		}
	}
	zone, err := Load(nearest.zone)
	return Place{Zone: zone, City: nearest.String()}, err == nil && nearest.zone != ""
}
