package logfile

import (
	"context"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
)

// TailMethod returns the end of the log, or what follows a cursor.
var TailMethod = rpc.Method[Query, Page]{Name: "logs.tail", Scope: rpc.Read, Summary: "Read the end of the log"}

// Feature returns [TailMethod].
func Feature(env *feature.Env) feature.Feature {
	return feature.Feature{Methods: func(table rpc.Table) {
		TailMethod.Serve(table, func(_ context.Context, _ rpc.Caller, q Query) (Page, error) { return Tail(Dir(env.Home), q) })
	}}
}
