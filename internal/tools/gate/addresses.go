package gate

import (
	"errors"
	"net/url"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// maxPathWords is how many words a composed path may have and still pass for a page's name.
const maxPathWords = 8

// carriesNothing reports whether opening an address tells its host nothing that the conversation
// should keep. That holds for one that a person or a page gave, and for a short path of words
// that they gave, on a host where the conversation has been.
func (p *gatedCall) carriesNothing(need tool.Need) (bool, error) {
	if found, err := p.Found(p.turn, need.Address); found || err != nil {
		return found, err
	}
	address, err := url.Parse(need.Address)
	if err != nil {
		return false, nil
	}
	words := strings.FieldsFunc(address.Path+" "+address.RawQuery+" "+address.Fragment+" "+address.User.String(),
		func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	visited, err := p.granted(visit(need).Grant)
	if !visited || len(words) > maxPathWords {
		return false, err
	}
	for _, word := range words {
		if known, err := p.DB.MentionedWord(p.turn.Claim.Conversation, word, p.linkSources()); !known {
			return false, err
		}
	}
	return true, nil
}

// Found reports whether a person, a page or a search gave a conversation an address.
func (g *Gate) Found(t *turn.Turn, address string) (bool, error) {
	return g.DB.Mentioned(t.Claim.Conversation, address, g.linkSources())
}

// linkSources names the tools whose results give addresses. Those of MCP servers and plugins do
// not count, since they may echo what the model wrote.
func (g *Gate) linkSources() (names []string) {
	for _, r := range g.fixed.Tools() {
		if r.Untrusted {
			names = append(names, r.Name)
		}
	}
	return names
}

// visit is the note that a conversation has been to a host. Unlike the owner's
// grant, it opens the host to no command.
func visit(need tool.Need) tool.Need { return tool.Need{Grant: "visited:" + need.Grant} }

func (p *gatedCall) noteVisits(tx *store.Tx, needs []tool.Need) (err error) {
	for _, need := range needs {
		if need.Address != "" {
			err = errors.Join(err, tx.Keep(p.turn.Agent(), p.turn.Claim.Conversation, visit(need)))
		}
	}
	return err
}
