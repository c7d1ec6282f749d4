package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const gplHeader = `This program is free software: you can redistribute it and/or modify it under the terms of
the GNU General Public License as published by the Free Software Foundation, either version 3 of the
License, or (at your option) any later version.`

func TestOnlyKnownPermissiveLicencesPass(t *testing.T) {
	apache, err := os.ReadFile("../../LICENSE")
	require.NoError(t, err)
	for name, c := range map[string]struct {
		files map[string]string
		fault string
	}{
		"permissive":              {map[string]string{"LICENSE": string(apache), "used/NOTICE": "Thanks to all.", "unused/COPYING": gplHeader}, ""},
		"GPL":                     {map[string]string{"COPYING": gplHeader}, "COPYING has GPL-3.0"},
		"GPL in a linked package": {map[string]string{"LICENSE": string(apache), "used/LICENSE.md": gplHeader}, "used/LICENSE.md has GPL-3.0"},
		"unknown":                 {map[string]string{"LICENSE": "All rights reserved.", "NOTICE": string(apache)}, "LICENSE is an unknown licence"},
		"none":                    {map[string]string{"NOTICE": "Thanks to all."}, "it has no known licence"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			for _, dir := range []string{"used/deep", "unused"} {
				require.NoError(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
			}
			for file, text := range c.files {
				require.NoError(t, os.WriteFile(filepath.Join(root, file), []byte(text), 0o600))
			}
			text, err := notices([]part{{"example.org/m@v1", root, []string{filepath.Join(root, "used/deep")}}})
			if c.fault != "" {
				require.ErrorContains(t, err, "example.org/m@v1: "+c.fault)
				return
			}
			require.NoError(t, err)
			require.Contains(t, string(text), strings.TrimSpace(string(apache)))
			require.Contains(t, string(text), "example.org/m@v1: used/NOTICE ========\n\nThanks to all.")
		})
	}
}

func TestTheTargetsAreThoseOfARelease(t *testing.T) {
	var release struct {
		Builds []struct{ Goos, Goarch []string }
	}
	data, err := os.ReadFile("../../.goreleaser.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(data, &release))
	var built []string
	for _, build := range release.Builds {
		for _, system := range build.Goos {
			for _, arch := range build.Goarch {
				built = append(built, system+"/"+arch)
			}
		}
	}
	require.ElementsMatch(t, built, targets)
}
