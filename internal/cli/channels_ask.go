package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
)

// ask fills in the fields that neither the flags nor the config give.
func (a *accountSetup) ask(ctx context.Context, c *config.Config) error {
	if i := slices.IndexFunc(a.Fields, func(f channel.Field) bool { return f.Var != "" }); i >= 0 && a.token != "" {
		a.values[a.Fields[i].Key] = strings.TrimSpace(a.token)
	}
	a.values["enabled"] = "true"
	if _, err := a.config(); err != nil {
		return err
	}
	given := func(key string) bool { return a.values[key] != "" || c.IsSet(strings.Join(a.path(key), ".")) }
	for _, f := range a.Fields {
		if f.Var != "" {
			a.values[f.Key] = cmp.Or(a.values[f.Key], c.Vars.Get(a.variable(f)))
		}
		if a.values[f.Key] == "" {
			delete(a.values, f.Key)
		}
		if f.Optional || given(f.Key) || f.Unless != "" && given(f.Unless) {
			continue
		}
		if len(a.typed) == 0 {
			fmt.Fprintln(a.console, a.Intro)
		}
		a.typed = append(a.typed, f)
		if err := a.askField(ctx, f, fmt.Errorf("%s is needed; type it when asked, or give --set %[1]s=VALUE", f.Key)); err != nil {
			return err
		}
	}
	return nil
}

// askField asks until the config takes the answer. An empty one keeps the field's value. If nobody
// is there to answer, it returns the last thing that was wrong, which is problem at first.
func (a *accountSetup) askField(ctx context.Context, f channel.Field, problem error) error {
	for earlier := a.values[f.Key]; ; fmt.Fprintln(a.console, problem) {
		answer, err := a.console.Ask(ctx, f.Question+": ", f.Var != "")
		if errors.Is(err, io.EOF) {
			return problem
		} else if err != nil {
			return err
		}
		if a.values[f.Key] = cmp.Or(answer, earlier); a.values[f.Key] == "" {
			continue
		}
		if _, problem = a.config(); problem == nil {
			return nil
		}
	}
}

// connectOrAskAgain lets whoever has typed the account's fields correct them until they work.
func (a *accountSetup) connectOrAskAgain(ctx context.Context) (chat.Channel, chat.Identity, error) {
	for {
		values, owner, fields := maps.Clone(a.values), a.owner, a.Fields
		adapter, found, failure := a.connect(ctx)
		if failure == nil || len(a.typed) == 0 || errors.Is(failure, errInterrupted) {
			return adapter, found, failure
		}
		// What the guide has made of the earlier answers goes with them.
		a.values, a.owner, a.Fields = values, owner, fields
		fmt.Fprintf(a.console, "That did not work: %v\nTry again. Enter keeps an answer, and Ctrl-C gives up.\n", failure)
		for _, f := range a.typed {
			if err := a.askField(ctx, f, failure); err != nil {
				return nil, found, err
			}
		}
	}
}
