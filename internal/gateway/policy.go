package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// PolicyExplain says which tools a turn would have.
var PolicyExplain = rpc.Method[PolicyQuery, PolicyReport]{Name: "policy.explain", Scope: rpc.Read, Summary: "Say which tools a sender has, and what removed the others"}

// PolicyQuery describes a turn: by its sender, or else by its role.
type PolicyQuery struct {
	Channel string    `json:"channel,omitzero"`
	Sender  string    `json:"sender,omitzero"`
	Group   string    `json:"group,omitzero"`
	Role    turn.Role `json:"role,omitzero"`
	Agent   string    `json:"agent,omitzero"`
	Model   string    `json:"model,omitzero"`
}

// PolicyReport says which tools such a turn has. Role is empty if it is not let in.
type PolicyReport struct {
	Role  turn.Role     `json:"role"`
	Agent string        `json:"agent"`
	Model string        `json:"model"`
	Tools []ToolVerdict `json:"tools"`
}

// A ToolVerdict is what policy makes of one tool.
type ToolVerdict struct {
	Name      string          `json:"name"`
	RemovedBy *policy.Removal `json:"removedBy,omitzero"`
}

// explainPolicy puts an imagined message through the same routing and checks as a real one.
func (s *Server) explainPolicy(_ context.Context, _ rpc.Caller, p PolicyQuery) (report PolicyReport, err error) {
	t := &turn.Turn{Request: turn.Request{Authority: turn.Authority{Role: turn.Owner}}}
	if p.Sender != "" {
		i := slices.IndexFunc(s.Intake.Accounts, func(account *channel.Account) bool { return p.Channel == "" || account.Service == p.Channel })
		if i < 0 {
			return report, turn.Notice("That channel is not set up. See `chela status`, or ask about a role instead of a sender.")
		}
		account := s.Intake.Accounts[i]
		req, err := s.Intake.Route(s.db().Reader, account, chat.Message{
			Address: chat.Address{Channel: account.Service, Account: account.ID, Chat: p.Group},
			Sender:  chat.Sender{ID: p.Sender}, Group: p.Group != "", Mentioned: true,
		})
		t.Request = *req
		if err != nil || req.Role == "" {
			return report, err
		}
	}
	if p.Role != "" {
		t.Role = p.Role
	}
	if p.Agent != "" || t.Session == "" {
		t.Session = turn.ParseSessionKey("", cmp.Or(p.Agent, s.Intake.Agents[0]))
	}
	if s.Intake.CheckAgent(t.Agent()) != nil {
		return report, turn.Notice(fmt.Sprintf("There is no agent %q. See `chela status`.", p.Agent))
	}
	t.Model = p.Model
	model, err := s.Models.ForTurn(t)
	if err = errors.Join(s.Policy.Roles.Check(t.Role), err); err != nil {
		return report, err
	}
	t.Answerer = model.Info().Author
	report = PolicyReport{Role: t.Role, Agent: t.Agent(), Model: t.Answerer.Ref()}
	for _, name := range s.Tools.Names(t) {
		report.Tools = append(report.Tools, ToolVerdict{Name: name, RemovedBy: s.Policy.Check(t, name)})
	}
	return report, nil
}
