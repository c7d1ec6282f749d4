package checkup

import (
	"slices"

	"github.com/chela-agent/chela/internal/base/paths"
)

// A Share is a folder that the config grants to the owners' commands and file tools.
type Share struct {
	Path     string `json:"path"`
	Writable bool   `json:"writable"`
}

// Shares lists the granted folders, each once.
func Shares(read, write []string) (shares []Share) {
	for _, path := range slices.Concat(write, read) {
		if !slices.ContainsFunc(shares, func(s Share) bool { return s.Path == path }) {
			shares = append(shares, Share{path, slices.Contains(write, path)})
		}
	}
	return shares
}

const (
	homeHidden    = "the user's home is hidden"
	outsideFrozen = "files outside cannot be changed"
)

// qualified returns a check with what the shares take from it. Its trial has run without them.
func qualified(check Check, shares []Share, userHome string) Check {
	if !check.OK || check.Name != homeHidden && check.Name != outsideFrozen {
		return check
	}
	home, partly := paths.Resolve(userHome), false
	for _, share := range shares {
		dir := paths.Resolve(share.Path)
		switch {
		case check.Name == outsideFrozen:
			partly = partly || share.Writable
		case paths.Within(dir, home):
			return Check{
				Name: check.Name, Detail: "tools.exec.folders shares all of it with the owners' commands, through " + share.Path + ".",
				Fix: "Name only the folders that they need there.",
			}
		default:
			partly = partly || paths.Within(home, dir)
		}
	}
	if partly {
		check.Name += ", but for the shared folders"
	}
	return check
}
