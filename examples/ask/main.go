// Ask puts its arguments to the configured agent, with no gateway, and streams the answer.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/chela-agent/chela"
)

func main() {
	chela.Init()
	ctx, assistant := context.Background(), chela.New(chela.Options{})
	_, err := assistant.Ask(ctx, chela.Message{Text: strings.Join(os.Args[1:], " "), OnText: func(text string) { fmt.Print(text) }})
	assistant.Close(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println()
}
