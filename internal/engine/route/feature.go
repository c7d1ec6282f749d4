package route

import (
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
)

// Feature returns /agent, and what holds work to the access of whoever is behind it.
func (r *Routes) Feature(roles policy.Roles) feature.Feature {
	return feature.Feature{
		Commands:   []feature.Command{r.agentCommand(roles)},
		Listeners:  []store.Listener{store.Enqueuing.On(r.confineEnqueued), store.AccessChanged.On(r.stopShutOut)},
		AroundTurn: r.refuseShutOut,
		Start:      r.reviewConfig,
	}
}
