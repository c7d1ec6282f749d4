package logfile

import (
	"context"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
)

// TailMethod returns the end of the log, or what follows a cursor.
var TailMethod = rpc.Method[Query, Page]{Name: "logs.tail", Scope: rpc.Read, Summary: "Read the end of the log"}

// SearchMethod finds lines anywhere in the log.
var SearchMethod = rpc.Method[Filter, Matches]{Name: "logs.search", Scope: rpc.Read, Summary: "Search the whole log by words and level, newest first"}

// Feature returns the methods that read the log.
func Feature(env *feature.Env) feature.Feature {
	return feature.Feature{Methods: func(table rpc.Table) {
		SearchMethod.Serve(table, func(ctx context.Context, _ rpc.Caller, f Filter) (Matches, error) {
			return Search(ctx, Dir(env.Home), f)
		})
		TailMethod.Serve(table, func(_ context.Context, _ rpc.Caller, q Query) (Page, error) { return Tail(Dir(env.Home), q) })
	}}
}
