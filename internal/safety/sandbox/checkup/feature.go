package checkup

import (
	"context"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/turn"
)

// CheckMethod tries what the sandbox enforces.
var CheckMethod = rpc.Method[rpc.None, Report]{Name: "sandbox.check", Summary: "Try what the sandbox enforces, as `chela doctor` does"}

// Feature returns [CheckMethod]. dial is as for [Run], or nil in a program that has no such command.
func Feature(o sandbox.Options, shares []Share, dial []string) feature.Feature {
	return feature.Feature{Methods: func(table rpc.Table) {
		CheckMethod.Serve(table, func(ctx context.Context, _ rpc.Caller, _ rpc.None) (Report, error) {
			if dial == nil {
				return Report{}, turn.Notice("This program cannot try its sandbox. Run `chela doctor` with the same home folder.")
			}
			return Run(ctx, o, shares, dial)
		})
	}}
}
