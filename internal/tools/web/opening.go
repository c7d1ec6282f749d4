package web

import (
	"net/url"
	"strings"

	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// plainPathBytes is the longest path that passes for the name of a page.
const plainPathBytes = 80

// Found reports whether a person, a page or a search gave a conversation an address.
type Found func(t *turn.Turn, address string) (bool, error)

// Opening returns the need of opening an address. An earlier visit to its host does
// not excuse a composed one that has room for data, since the page that asks for a
// file is most likely on that very host. Nor does it excuse one that holds another
// address, which would come back in the page's own links and pass for found.
func (found Found) Opening(t *turn.Turn, address *url.URL) ([]tool.Need, error) {
	need := tool.Fetching(address)
	// People write other scripts unescaped. Only the usual escapes count, since the
	// choice of what to escape could carry data.
	if written, err := url.PathUnescape(need.Address); err == nil && written != need.Address {
		if same, err := netguard.ParseURL(written); err == nil && same.String() == need.Address {
			if given, err := found(t, written); given || err != nil {
				need.Address = written
				return []tool.Need{need}, err
			}
		}
	}
	rest := address.Path + address.Fragment
	if address.RawQuery != "" || address.User != nil || len(rest) > plainPathBytes || strings.Contains(rest, "://") {
		given, err := found(t, need.Address)
		if err != nil {
			return nil, err
		}
		if !given {
			need.Address = ""
		}
	}
	return []tool.Need{need}, nil
}
