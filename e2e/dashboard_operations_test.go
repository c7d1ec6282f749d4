package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
)

// seedOperations writes a skill that every agent has, and a file of the log that has been rotated.
func seedOperations(in *install) {
	in.write("skills/laundry/SKILL.md", "---\nname: laundry\ndescription: Sorts the washing\n---\nAsk for the colours.\n")
	const line = `{"time":"2020-01-01T00:00:00Z","level":%q,"msg":"long ago %v"}` + "\n"
	var log strings.Builder
	fmt.Fprintf(&log, line, "ERROR", "it broke")
	for i := range 1200 {
		fmt.Fprintf(&log, line, "INFO", i)
	}
	in.write(fmt.Sprintf("logs/chela-%015d.log", log.Len()), log.String())
}

// controlOperations adds what settings.spec.ts and operations.spec.ts ask for.
func controlOperations(on func(string, func(string) string), in, fresh *install) {
	on("write", func(body string) string {
		name, text, _ := strings.Cut(body, "\n")
		in.write(name, text)
		return ""
	})
	on("fresh-owner", func(text string) string { return fresh.telegram.Say(owner, text).JSON() })
	on("node", func(address string) string {
		laptop := newLaptop(in.t)
		laptop.startNode(address, "--name", "laptop", "--read", filepath.Join(laptop.home, "..", "docs"))
		return ""
	})
}
