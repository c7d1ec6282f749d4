package openclaw

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/turn"
)

// unknownUser holds the sessions whose speaker is not known. They are in no one's memory search.
const unknownUser = "openclaw:unknown"

// archiveSession collects the transcripts that belong to no key.
const archiveSession = "openclaw-archive"

// A home is where a transcript goes.
type home struct {
	key  turn.SessionKey
	user string
	// mixed says that others than the session's holder wrote in it.
	mixed bool
}

// homeOf returns the session in which Chela will look for a transcript's next message.
func (im *importer) homeOf(r record) home {
	agent := strings.ToLower(r.agent)
	if r.key == "" {
		return home{turn.NewSessionKey(agent, archiveSession), unknownUser, true}
	}
	rest := strings.TrimPrefix(string(turn.ParseSessionKey(r.key, agent)), "agent:"+agent+":")
	if strings.HasPrefix(rest, turn.CronSession+":") {
		rest, _, _ = strings.Cut(rest, ":run:")
	}
	parts := strings.Split(rest, ":")
	kind := slices.IndexFunc(parts[:min(3, len(parts)-1)], func(part string) bool {
		return slices.Contains([]string{"direct", "dm", "group", "channel"}, part)
	})
	switch {
	case rest == im.mainKey:
		others := slices.ContainsFunc(im.senders, func(s sender) bool { return !im.isOwner(s.user()) })
		return home{turn.NewSessionKey(agent, turn.MainSession), hostUser, im.sharedMain && others}
	case slices.Contains([]string{"cron", "subagent", "hook", "acp", turn.APIChannel}, parts[0]):
		return home{turn.ParseSessionKey(rest, agent), unknownUser, parts[0] == "hook"}
	case kind < 0:
		return home{turn.ParseSessionKey(rest, agent), hostUser, false}
	}
	// An id may hold colons, and ends where a thread begins.
	end := len(parts)
	if end-2 > kind+1 && (parts[end-2] == "topic" || parts[end-2] == "thread") {
		parts[end-1] = r.originalCase(parts[end-1])
		end -= 2
	}
	id := r.originalCase(strings.Join(parts[kind+1:end], ":"))
	if parts[kind] == "group" || parts[kind] == "channel" {
		return home{turn.NewSessionKey(agent, slices.Concat(parts[:1], []string{"group", id}, parts[end:])...), unknownUser, true}
	}
	for name, senders := range im.ours.Session.IdentityLinks {
		if strings.EqualFold(name, id) && len(senders) > 0 {
			return home{turn.NewSessionKey(agent, slices.Concat([]string{"direct", name}, parts[end:])...), senders[0], false}
		}
	}
	service := parts[0]
	if kind == 0 {
		service = cmp.Or(r.fact(`"(?:lastChannel|channel)":\s*"([^"]+)"`), "openclaw")
	}
	return home{turn.NewSessionKey(agent, slices.Concat(parts[:kind], []string{"direct", id}, parts[end:])...), service + ":" + id, false}
}

// originalCase restores the capitals of an id, which OpenClaw's keys lose and Chela's keep.
func (r record) originalCase(id string) string {
	return cmp.Or(r.fact(`(?i)"(?:from|to|lastTo|groupId|threadId|lastThreadId)":\s*"(?:[^"]*:)?(`+regexp.QuoteMeta(id)+`)[":]`), id)
}

// fact finds a value in the entry, at whichever depth the version of OpenClaw keeps it.
func (r record) fact(pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(r.facts); match != nil {
		return match[1]
	}
	return ""
}
