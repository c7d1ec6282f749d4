package device

import (
	"errors"
	"strings"

	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/store"
)

// A node is a device too, to OpenClaw's clients and to the dashboard. It has no scopes.
func nodeProfile(p machine.Profile) store.DeviceProfile {
	return store.DeviceProfile{ID: p.ID, Name: p.Name, Platform: p.Platform, RemoteIP: p.RemoteIP, ClientMode: wire.Role}
}

func (list *List) addNodes(nodes *machine.Registry) error {
	waiting, waitingErr := nodes.Waiting()
	for _, p := range waiting {
		list.Pending = append(list.Pending, PendingDevice{p.Code, nodeProfile(p.Profile), wire.Role, p.Asked, strings.Join(p.Lines(), "; ")})
	}
	paired, err := nodes.Nodes()
	for _, n := range paired {
		list.Paired = append(list.Paired, PairedDevice{nodeProfile(n.Profile), wire.Role, n.Approved, n.LastSeen, false, strings.Join(n.Lines(), "; ")})
	}
	return errors.Join(waitingErr, err)
}

// meansNode reports whether a reference is to a node. One key may be both that and an operator's.
func meansNode(db store.Reader, nodes *machine.Registry, p Ref) bool {
	if p.Role != "" {
		return p.Role == wire.Role
	}
	_, noOperator := Find(db, p.ID)
	_, noNode := nodes.Find(p.ID)
	return noOperator != nil && noNode == nil
}
