package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/licensecheck"
)

// allowed has CC-BY-4.0 for the cities of GeoNames, and for the MCP SDK, whose licence file names it for its documentation.
var allowed = []string{
	"Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CC-BY-4.0", "FTL", "GooglePatentsFile", "ICU", "IJG", "ISC", "MIT", "MPL-2.0", "Unlicense", "Zlib",
}

var (
	noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)|-license\.html$`)
	// ownName is a work's own licence, which must be recognized. The other files say whose work it holds in turn.
	ownName = regexp.MustCompile(`(?i)^(licen[cs]e|copying)(\.md|\.txt)?$`)
)

type licence struct {
	name string
	text []byte
}

func (p part) licences() (found []licence, err error) {
	dirs := []string{p.root}
	for _, dir := range p.packages {
		for ; len(dir) > len(p.root); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeName.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			found = append(found, licence{filepath.ToSlash(path[len(p.root)+1:]), text})
		}
	}
	return found, nil
}

// check passes a work that has a known licence, and none that is not allowed.
func check(files []licence) error {
	licensed := false
	for _, f := range files {
		matches := licensecheck.Scan(f.text).Match
		if len(matches) == 0 && ownName.MatchString(filepath.Base(f.name)) {
			return fmt.Errorf("%s is an unknown licence: read it, and drop the dependency unless it is permissive", f.name)
		}
		for _, m := range matches {
			if !slices.Contains(allowed, m.ID) {
				return fmt.Errorf("%s has %s, which a release may not hold: drop the dependency, or if that is permissive, allow it in scripts/notices", f.name, m.ID)
			}
			licensed = licensed || m.ID != "GooglePatentsFile"
		}
	}
	if !licensed {
		return errors.New("it has no known licence: drop the dependency")
	}
	return nil
}
