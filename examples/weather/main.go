// Weather is the whole chela command, with one more tool.
package main

import (
	"context"
	"os"

	"github.com/chela-agent/chela"
)

type place struct {
	City string `json:"city" jsonschema:"such as Lisbon"`
}

func forecast(_ context.Context, p place) (string, error) {
	return "Sunny in " + p.City + ", 24 °C.", nil // ask your weather service here
}

func main() {
	chela.Init()
	bot := chela.New(chela.Options{SystemPrompt: "You help people plan their day."})
	tool := chela.NewTool("forecast", "Get today's weather.", forecast)
	tool.ReadOnly, tool.Roles = true, []string{"member"}
	bot.AddTool(tool)
	os.Exit(bot.Main(os.Args[1:]))
}
