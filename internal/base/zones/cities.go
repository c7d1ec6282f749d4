package zones

import (
	"bufio"
	"bytes"
	"compress/gzip"
	_ "embed"
	"iter"
	"math"
	"strconv"
	"strings"
)

// citiesFile has the places of 15,000 people or more from GeoNames (geonames.org, CC BY 4.0),
// largest first. Its columns are the fields of [city]. Those of 250,000 or more have other names.
//
//go:embed cities.tsv.gz
var citiesFile []byte

type city struct {
	name, state, stateCode, country, countryCode string
	latitude, longitude                          float64
	zone                                         string
	thousands                                    int
	// otherNames are joined by "|".
	otherNames string
}

// cities reads the file anew each time, so that it takes no memory between two look-ups.
func cities() iter.Seq[city] {
	return func(yield func(city) bool) {
		// The file is part of the program, and a test reads all of it.
		unpacked, _ := gzip.NewReader(bytes.NewReader(citiesFile))
		for lines := bufio.NewScanner(unpacked); lines.Scan(); {
			f := strings.Split(lines.Text(), "\t")
			c := city{name: f[0], state: f[1], stateCode: f[2], country: f[3], countryCode: f[4], zone: f[7], otherNames: f[9]}
			c.latitude, _ = strconv.ParseFloat(f[5], 64)
			c.longitude, _ = strconv.ParseFloat(f[6], 64)
			c.thousands, _ = strconv.Atoi(f[8])
			if !yield(c) {
				return
			}
		}
	}
}

func (c city) String() string {
	if c.state != "" {
		return c.name + ", " + c.state
	}
	return c.name + ", " + c.country
}

// kilometresTo returns the distance along the earth's surface.
func (c city) kilometresTo(latitude, longitude float64) float64 {
	const earthRadius, radians = 6371, math.Pi / 180
	a, b := c.latitude*radians, latitude*radians
	cosine := math.Sin(a)*math.Sin(b) + math.Cos(a)*math.Cos(b)*math.Cos((c.longitude-longitude)*radians)
	return earthRadius * math.Acos(max(-1, min(1, cosine)))
}
