package skill

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/textfile"
)

var runsUnseenCode = sync.OnceValue(func() *regexp.Regexp {
	const (
		source = `(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod|base64)\b`
		runner = `(?:(?:ba|z|da|k|fi)?sh|iex|invoke-expression)`
		// These run their input only when they are given no program of their own.
		interpreter = `(?:python[\d.]*|node|perl|ruby)(?:\s+-)?\s*(?:$|[;&"')` + "`" + `])`
	)
	return regexp.MustCompile(`(?i)\b` + source + `.*[^|]\|\s*(?:sudo\s+(?:-\S+\s+)*)?(?:\w+=\S*\s+)*(?:\S*/)?(?:env\s+)?(?:` + runner + `\b|` + interpreter + `)` +
		`|\b(?:` + runner + `|eval|source)\s+(?:-\w+\s+)*["']?[$<]?\(\s*` + source)
})

// Warnings finds the lines of a file that hand downloaded or encoded text to a shell.
// It catches the usual spellings, not a determined author.
func Warnings(name, text string) (warnings []string) {
	number, step := 0, ""
	for line := range strings.Lines(text) {
		number++
		line, continued := strings.CutSuffix(strings.TrimSpace(line), `\`)
		step += line
		if continued {
			continue
		}
		if strings.ContainsAny(step, "|(") && runsUnseenCode().MatchString(step) {
			warnings = append(warnings, fmt.Sprintf("%s:%d runs downloaded or encoded text as a program: %s", name, number, textfile.Excerpt(step, 160)))
		}
		step = ""
	}
	return warnings
}
