// Chela is a self-hosted AI assistant that connects chat apps to any model.
package main

import (
	"os"
	_ "time/tzdata" // for hosts that have no time zones of their own

	"github.com/chela-agent/chela/internal/cli"
	"github.com/chela-agent/chela/internal/sandbox"
	"github.com/chela-agent/chela/internal/script"
)

func main() {
	sandbox.Init()
	script.Init()
	os.Exit(cli.Main(os.Args[1:]))
}
