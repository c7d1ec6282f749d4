package heartbeat

import (
	"crypto/rand"
	"strings"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// WakeMethod tells the default agent's heartbeat of an event.
var WakeMethod = rpc.Method[WakeParams, rpc.Done]{Name: "wake", Scope: rpc.Write, Summary: "Tell the heartbeat of an event"}

// WakeParams are the parameters of [WakeMethod].
type WakeParams struct {
	Text string `json:"text"`
	Mode string `json:"mode,omitzero"`
}

const maxEventBytes = 256 << 10

func (h *Heart) serveWake(table rpc.Table) {
	WakeMethod.Serve(table, feature.InTx(h.DB, func(tx *store.Tx, _ rpc.Caller, p WakeParams) (rpc.Done, error) {
		if strings.TrimSpace(p.Text) == "" {
			return rpc.Done{}, turn.Notice("Give the event as `text`.")
		} else if len(p.Text) > maxEventBytes {
			return rpc.Done{}, turn.Notice("The event is longer than 256 KiB. Put it in a file, and name that.")
		}
		return rpc.Done{OK: true}, h.Wake(tx, "wake:"+rand.Text(), h.Redact(p.Text), p.Mode != "next-heartbeat")
	}))
}
