// Notices writes the licences of all that a release's binaries hold, and fails on one
// that a release may not have. It runs in the repository's top:
//
//	go run ./scripts/notices FILE
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: notices FILE")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(file string) error {
	parts, err := allParts()
	if err != nil {
		return err
	}
	text, err := notices(parts)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o644)
}

const preface = `Chela's binaries hold the following work of others, unmodified. Not every system's
binary holds all of it. The source of each Go module, also of those under MPL-2.0, is
what "go mod download NAME@VERSION" fetches, and is shown at https://NAME.
`

func notices(parts []part) ([]byte, error) {
	out := bytes.NewBufferString(preface)
	var faults []error
	for _, p := range parts {
		files, err := p.licences()
		if err == nil {
			err = check(files)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", p.name, err))
		}
		for _, f := range files {
			fmt.Fprintf(out, "\n\n======== %s: %s ========\n\n%s\n", p.name, f.name, bytes.TrimSpace(f.text))
		}
	}
	return out.Bytes(), errors.Join(faults...)
}
