// Chela is a self-hosted AI assistant that connects chat apps to any model.
package main

import (
	"os"

	"github.com/chela-agent/chela"
)

func main() {
	chela.Init()
	os.Exit(chela.New(chela.Options{}).Main(os.Args[1:]))
}
