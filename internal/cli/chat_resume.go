package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// searchedSessions is how many of the sessions last used are looked through for the terminal's.
	searchedSessions = 200
	// replayedMessages is how much of a resumed conversation is shown again, each up to replayedBytes.
	replayedMessages = 6
	replayedBytes    = 4000
)

type earlier struct {
	sessions.Summary
	session turn.SessionKey
}

// sessionName returns what follows the agent in a key.
func sessionName(key turn.SessionKey) string {
	return strings.TrimPrefix(string(key), "agent:"+key.Agent()+":")
}

// earlierConversations lists those of this session and, outside a project, of the agent's other
// sessions with a plain name. Those of chat apps, jobs and other projects stay where they belong.
func (c *terminalChat) earlierConversations(ctx context.Context, client *rpc.Client) (all []earlier, err error) {
	own := c.news.following()
	var keys []turn.SessionKey
	described, err := gateway.SessionsDescribe.Call(ctx, client, gateway.SessionRef{Key: string(own)})
	if err != nil {
		return nil, err
	} else if described.Session != nil {
		keys = append(keys, own)
	}
	if c.params.Project == "" {
		query := gateway.SessionQuery{Agent: own.Agent()}
		query.Limit = searchedSessions
		list, err := gateway.SessionsList.Call(ctx, client, query)
		if err != nil {
			return nil, err
		}
		for _, s := range list.Sessions {
			if s.Key != own && !strings.Contains(sessionName(s.Key), ":") && !sessions.Recurs(s.Key) {
				keys = append(keys, s.Key)
			}
		}
	}
	for _, key := range keys {
		list, err := gateway.SessionsConversations.Call(ctx, client, gateway.SessionRef{Key: string(key)})
		if err != nil {
			return nil, err
		}
		for _, one := range list {
			all = append(all, earlier{one, key})
		}
	}
	slices.SortStableFunc(all, func(a, b earlier) int { return b.Started.Compare(a.Started) })
	return all, nil
}

// resumeOne lets the person pick a conversation, with filter typed already, and goes on with it.
func (c *terminalChat) resumeOne(ctx context.Context, client *rpc.Client, filter string) error {
	all, err := c.earlierConversations(ctx, client)
	if err != nil {
		return err
	} else if len(all) == 0 {
		fmt.Fprintln(c.console, "There is no earlier conversation here.")
		return nil
	}
	var items []string
	for _, one := range all {
		item := one.Started.Local().Format("Jan 02 15:04 ")
		if one.session != c.news.following() {
			item += "[" + sessionName(one.session) + "] "
		} else if one.Current {
			item += "(this one) "
		}
		items = append(items, item+one.Opening+" · "+count(one.Messages, "message"))
	}
	i, err := c.console.pick(ctx, items, filter)
	if errors.Is(err, errInterrupted) || err == nil && i < 0 {
		return nil
	} else if err != nil {
		return err
	}
	ref := gateway.SessionRef{Key: string(all[i].session)}
	if _, err := gateway.SessionsResume.Call(ctx, client, gateway.SessionResume{SessionRef: ref, Conversation: all[i].ID}); err != nil {
		return err
	}
	c.params.Session = ref.Key
	c.news.switchTo(all[i].session)
	c.spent, _, _ = c.spentToday(ctx, client) // The footer does without.
	return c.replay(ctx, client, ref)
}

// replay shows how a conversation ended.
func (c *terminalChat) replay(ctx context.Context, client *rpc.Client, ref gateway.SessionRef) error {
	history, err := gateway.SessionsHistory.Call(ctx, client, gateway.HistoryQuery{SessionRef: ref})
	if err != nil {
		return err
	}
	var said []string
	for _, entry := range history.Entries {
		text := entry.Shown.Text
		for _, file := range entry.Shown.Files {
			text = strings.TrimSpace(text + " [" + file.Name + "]")
		}
		if len(text) > replayedBytes {
			text = textfile.Head(text, replayedBytes) + "…"
		}
		switch role := entry.Message.Role; {
		case text == "":
		case role == llm.User:
			said = append(said, styled(bold, "> "+oneLine(text, 3*widthOf(c.stderr)))+"\n")
		case role == llm.Assistant:
			said = append(said, rendered(c.stderr, text)+"\n")
		}
	}
	paint(c.stderr, rule("Resumed", widthOf(c.stderr))+"\n"+strings.TrimRight(strings.Join(said[max(0, len(said)-replayedMessages):], ""), "\n")+"\n")
	return nil
}
