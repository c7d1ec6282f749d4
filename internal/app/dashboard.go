package app

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/dashboard"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/sandbox/checkup"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) addDashboard() error {
	a.httpRoutes["GET /{$}"] = http.HandlerFunc(dashboard.ServeFile)
	a.httpRoutes["GET /dashboard/{file}"] = http.HandlerFunc(dashboard.ServeFile)
	a.httpRoutes["POST /dashboard/sign-in"] = dashboard.SignIn(a.db)
	gateway.Tracer{DB: a.db, Price: a.price, Redact: a.secrets.Redact}.Serve(a.methods)
	gateway.DashboardLink.Serve(a.methods, a.signInLink)
	gateway.SetupChoices.Serve(a.methods, a.setupOptions)
	gateway.ChannelsCheck.Serve(a.methods, a.checkChannel)
	gateway.SandboxCheck.Serve(a.methods, a.checkSandbox)
	gateway.MemorySet.Serve(a.methods, a.setNote)
	return nil
}

func (a *App) price(ctx context.Context, reply llm.Message) store.Spend {
	author := reply.Author
	info, _ := a.providers.Describe(ctx, author.Provider+"/"+author.Model) // a model that has gone has its listed price
	info.Author = author
	return a.budget.Price(info, reply)
}

func (a *App) signInLink(context.Context, rpc.Caller, rpc.None) (gateway.SignInLink, error) {
	if !a.Serve {
		return gateway.SignInLink{}, turn.Notice("The dashboard needs a running gateway. Start one with `chela gateway`, or with `chela` in another terminal.")
	}
	scheme := "http"
	if a.Config.Gateway.TLS.Enabled {
		scheme = "https"
	}
	code, expires, err := dashboard.NewCode(a.db)
	return gateway.SignInLink{URL: fmt.Sprintf("%s://127.0.0.1:%d/#code=%s", scheme, a.publicPort, code), Expires: expires.UnixMilli()}, err
}

func (a *App) setupOptions(context.Context, rpc.Caller, rpc.None) (options gateway.SetupOptions, _ error) {
	for _, v := range provider.Vendors() {
		hasKey := a.Config.Vars.Get(v.KeyVar) != "" || a.Config.Models.Providers[v.Name].APIKey != ""
		options.Vendors = append(options.Vendors, gateway.VendorOption{Name: v.Name, Model: v.DefaultModel, HasKey: hasKey})
	}
	for _, s := range config.Services() {
		options.Channels = append(options.Channels, gateway.ChannelOption{Name: s.Name, Intro: s.Intro, Fields: convert(s.Fields, func(f channel.Field) gateway.ChannelField {
			return gateway.ChannelField{Key: f.Key, Label: f.Question, Secret: f.Var != "", Optional: f.Unless != ""}
		})})
	}
	return options, nil
}

func (a *App) checkChannel(ctx context.Context, _ rpc.Caller, p gateway.ChannelTrial) (found chat.Identity, err error) {
	services := config.Services()
	i := slices.IndexFunc(services, func(s channel.Service) bool { return s.Name == p.Channel })
	if i < 0 {
		return found, turn.Notice(fmt.Sprintf("There is no channel %q. setup.options lists them.", p.Channel))
	}
	prefix := "CHELA__channels__" + p.Channel + "__"
	environ := append(a.Config.Vars.Environ(), prefix+"enabled=true")
	for key, value := range p.Values {
		j := slices.IndexFunc(services[i].Fields, func(f channel.Field) bool { return f.Key == key })
		if j < 0 {
			return found, turn.Notice(fmt.Sprintf("%s has no field %q. setup.options lists them.", p.Channel, key))
		} else if services[i].Fields[j].Var != "" {
			a.secrets.Add(value)
		}
		environ = append(environ, prefix+strings.ReplaceAll(key, ".", "__")+"="+value)
	}
	if found, err = tryService(ctx, services[i], a.Config.Home, environ); err != nil {
		return found, turn.Notice(a.secrets.Redact(err.Error()))
	}
	return found, nil
}

func tryService(ctx context.Context, s channel.Service, home string, environ []string) (found chat.Identity, err error) {
	c, err := config.Load(home, environ)
	if err != nil {
		return found, err
	}
	accounts := c.Accounts(s)
	i := slices.IndexFunc(accounts, func(account channel.AccountConfig) bool { return account.ID == chat.DefaultAccount })
	if i < 0 {
		return found, fmt.Errorf("%s has only named accounts; use `chela channels add %[1]s --account NAME`", s.Name)
	}
	adapter, err := accounts[i].Try(c.Host)
	if checker, ok := adapter.(chat.Checker); ok && err == nil {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		return checker.Check(ctx)
	}
	return found, err
}

func (a *App) checkSandbox(ctx context.Context, _ rpc.Caller, _ rpc.None) (checkup.Report, error) {
	if a.Dial == nil {
		return checkup.Report{}, turn.Notice("This program cannot try its sandbox. Run `chela doctor` with the same home folder.")
	}
	return checkup.Run(ctx, Sandbox(a.Config).Options, a.Dial)
}

func (a *App) setNote(_ context.Context, caller rpc.Caller, p gateway.NoteEdit) (gateway.Done, error) {
	shelf, err := shelves{a, a.memory}.named(caller, p.MemoryShelf)
	if err != nil {
		return gateway.Done{}, err
	}
	if err := a.memory.SetNote(shelf, p.Path, p.Base, p.Text); err != nil {
		return gateway.Done{}, turn.Notice(err.Error())
	}
	return gateway.Done{OK: true}, a.db.Update(func(tx *store.Tx) error {
		return tx.Audit(store.AuditRecord{Kind: "memory.changed", Who: caller.User(), What: p.Path + " of " + shelf.Agent})
	})
}
