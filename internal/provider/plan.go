package provider

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

const (
	// minReplyTokens is the shortest reply that is worth asking for.
	minReplyTokens = 512
	// planLimitLasts is how long a limit is believed, since the owner may change plans.
	planLimitLasts = 24 * time.Hour
)

// A planLimit is the most tokens that an account's plan lets one request take. A service
// that counts the reply's limit against its allowance for a minute refuses a larger
// request however long one waits.
type planLimit struct {
	tokens int
	// outputOnly says that the prompt does not count.
	outputOnly bool
	// scale turns Chela's estimate of a prompt into the service's count.
	scale   float64
	expires time.Time
}

// An allowance that is only used up for now is worded "Limit 8000, Used 7000, Requested 2000".
var limitAndRequested = lazy.Regexp(`(?i)limit:? (\d+), requested:? (\d+)`)

// planLimitIn returns the limit that a refusal of req states, or nil.
func planLimitIn(refusal *llm.Error, e *wire.Endpoint, req *llm.Request) *planLimit {
	said := strings.ToLower(refusal.Detail)
	match := limitAndRequested().FindStringSubmatch(said)
	if match == nil || refusal.Status != http.StatusRequestEntityTooLarge && !strings.Contains(said, "tokens per") {
		return nil
	}
	limit, limitErr := strconv.Atoi(match[1])
	requested, requestedErr := strconv.Atoi(match[2])
	if limitErr != nil || requestedErr != nil || limit == 0 || requested <= limit {
		return nil
	}
	p := &planLimit{tokens: limit, outputOnly: strings.Contains(said, "output tokens per"), scale: 1, expires: time.Now().Add(planLimitLasts)}
	if !e.Quirks.Has(wire.NoMaxTokens) {
		// No tokenizer counts more than three times the estimate.
		p.scale = min(max(float64(requested-e.MaxTokens(req))/float64(req.Tokens()), 1), 3)
	}
	return p
}

func (p *planLimit) holds() bool { return p != nil && time.Now().Before(p.expires) }

// lower describes the model as the plan serves it, so that history is shortened in time.
// A reply gets no more than its usual share, which leaves room for the minute's next call.
func (p *planLimit) lower(info *llm.Info) {
	switch {
	case !p.holds():
	case p.outputOnly:
		info.MaxTokens = min(info.MaxTokens, p.tokens)
	default:
		info.Window, info.MaxTokens = min(info.Window, p.tokens), min(info.MaxTokens, p.tokens/4)
	}
}

func (p *planLimit) promptTokens(req *llm.Request) int { return int(p.scale * float64(req.Tokens())) }

// replyRoom is the longest reply that fits beside req, less a margin for the estimate.
func (p *planLimit) replyRoom(req *llm.Request) int {
	if p.outputOnly {
		return p.tokens
	}
	return p.tokens - p.tokens/50 - p.promptTokens(req)
}

// fit lowers the endpoint's limit on the reply to req, and reports whether req then fits.
func (p *planLimit) fit(e *wire.Endpoint, req *llm.Request) bool {
	if !p.holds() {
		return true
	}
	room := p.replyRoom(req)
	p.lower(&e.Model)
	e.Model.MaxTokens = min(e.Model.MaxTokens, max(room, minReplyTokens))
	return room >= minReplyTokens
}

// leavesRoomFor reports whether req would fit if it had no history.
func (p *planLimit) leavesRoomFor(req *llm.Request) bool {
	return p.replyRoom(&llm.Request{System: req.System, Tools: req.Tools}) >= minReplyTokens
}

// explain returns the failure of a request that a shorter reply does not save. It is an
// overflow if a shorter history may.
func (p *planLimit) explain(refusal *llm.Error, req *llm.Request) *llm.Error {
	failure := *refusal
	failure.Kind, failure.OfPlan, failure.RetryAfter = llm.Overflow, true, 0
	fix := "Send /new to start afresh, or choose a larger plan or another model."
	if p.outputOnly || !p.leavesRoomFor(req) {
		failure.Kind, fix = llm.BadRequest, "Choose a larger plan or another model."
	}
	failure.Advice = fmt.Sprintf("On this account's plan, %s takes at most %d tokens in a request, which is too few for this one. %s", refusal.Model.Ref(), p.tokens, fix)
	return &failure
}
