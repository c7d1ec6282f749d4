package setup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the methods with which the dashboard sets Chela up.
type (
	// Options are what a first run can choose from.
	Options struct {
		Vendors  []VendorOption  `json:"vendors"`
		Channels []ChannelOption `json:"channels"`
	}
	// A VendorOption is a provider that needs only a key.
	VendorOption struct {
		Name   string `json:"name"`
		Model  string `json:"model"`
		HasKey bool   `json:"hasKey"`
	}
	// A ChannelOption is a chat service, with the keys that an account needs.
	ChannelOption struct {
		Name   string         `json:"name"`
		Intro  string         `json:"intro"`
		Fields []ChannelField `json:"fields"`
		// Scan is set for a service that is linked by a QR code, and says where to scan it.
		Scan string `json:"scan,omitzero"`
	}
	// A ChannelField has a dotted path below the account as its key.
	ChannelField struct {
		Key      string `json:"key"`
		Label    string `json:"label"`
		Secret   bool   `json:"secret"`
		Optional bool   `json:"optional"`
	}
	// ChannelTrial has values for a service's fields, by key.
	ChannelTrial struct {
		Channel string            `json:"channel"`
		Values  map[string]string `json:"values"`
	}
)

// The methods of set-up.
var (
	OptionsMethod = rpc.Method[rpc.None, Options]{Name: "setup.options", Scope: rpc.Read, Summary: "List the model vendors and chat services that can be set up"}
	ChannelsCheck = rpc.Method[ChannelTrial, chat.Identity]{Name: "channels.check", Summary: "Try a chat service's credentials without saving them"}
)

// Feature returns the methods of set-up.
func Feature(env *feature.Env, editor config.Editor) feature.Feature {
	m := methods{editor.Config, env.Secrets, editor}
	under := feature.Reuse(env, "accounts that are being added", nil, newAdditions)
	links := feature.Reuse(env, "links by QR code", nil, newLogins)
	return feature.Feature{Methods: func(table rpc.Table) {
		ModelMethod.Serve(table, m.chooseModel)
		m.serveAccounts(table, under)
		OptionsMethod.Serve(table, m.setupOptions)
		ChannelsCheck.Serve(table, m.checkChannel)
		links.serve(table, m.config)
	}}
}

type methods struct {
	config  *config.Config
	secrets *secret.Redactor
	editor  config.Editor
}

// without returns an error's text without the secrets that were being tried. The gateway is not
// told of them, since what has been refused may be an everyday word.
func (m methods) without(err error, tried ...string) string {
	var own secret.Redactor
	own.Add(tried...)
	return m.secrets.Redact(own.Redact(err.Error()))
}

func (m methods) setupOptions(context.Context, rpc.Caller, rpc.None) (options Options, _ error) {
	for _, v := range provider.Vendors() {
		hasKey := m.config.Vars.Get(v.KeyVar) != "" || m.config.Models.Providers[v.Name].APIKey != ""
		options.Vendors = append(options.Vendors, VendorOption{Name: v.Name, Model: v.DefaultModel, HasKey: hasKey})
	}
	for _, s := range config.Services() {
		option := ChannelOption{Name: s.Name, Intro: s.Intro, Scan: s.Scan}
		for _, f := range s.Fields {
			option.Fields = append(option.Fields, ChannelField{Key: f.Key, Label: f.Question, Secret: f.Var != "", Optional: f.Unless != "" || f.Optional})
		}
		options.Channels = append(options.Channels, option)
	}
	return options, nil
}

func (m methods) checkChannel(ctx context.Context, _ rpc.Caller, p ChannelTrial) (found chat.Identity, err error) {
	services := config.Services()
	i := slices.IndexFunc(services, func(s channel.Service) bool { return s.Name == p.Channel })
	if i < 0 {
		return found, turn.Notice(fmt.Sprintf("There is no channel %q. setup.options lists them.", p.Channel))
	}
	prefix := "CHELA__channels__" + p.Channel + "__"
	environ := append(m.config.Vars.Environ(), prefix+"enabled=true")
	var tried []string
	for key, value := range p.Values {
		j := slices.IndexFunc(services[i].Fields, func(f channel.Field) bool { return f.Key == key })
		if j < 0 {
			return found, turn.Notice(fmt.Sprintf("%s has no field %q. setup.options lists them.", p.Channel, key))
		} else if services[i].Fields[j].Var != "" {
			tried = append(tried, value)
		}
		environ = append(environ, prefix+strings.ReplaceAll(key, ".", "__")+"="+value)
	}
	if found, err = tryService(ctx, services[i], m.config.Home, environ); err != nil {
		return found, turn.Notice(m.without(err, tried...))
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
	if checker, ok := chat.As[chat.Checker](adapter); ok && err == nil {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		return checker.Check(ctx)
	}
	return found, err
}
