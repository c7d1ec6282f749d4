// Package whatsapp connects to WhatsApp as a linked device. The protocol is spoken by Baileys, which
// links GPL code and so is no part of Chela: it is fetched when an account is linked, and runs with
// the plugin of sidecar/whatsapp in a process of its own.
package whatsapp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/extend/plugin"
)

// Folder is where a home folder keeps Baileys and the accounts' keys.
const Folder = "whatsapp"

// A Device is one account's [chat.Channel].
type Device struct {
	config *Config
	link   channel.Link
	// dir has the account's keys, and the messages that Chela has not stored yet.
	dir string
	// session is set while it listens.
	session atomic.Pointer[session]
	// listenedWith is the link as it was when Listen last began.
	listenedWith atomic.Pointer[linkRecord]
}

// A session is the plugin while it runs.
type session struct {
	*plugin.Channel
	host *plugin.Host
	end  context.CancelCauseFunc
}

// New returns an account's adapter.
func New(c *Config, l channel.Link) *Device {
	return &Device{config: c, link: l, dir: filepath.Join(l.Home, Folder, "accounts", l.Account)}
}

// addCommand returns the command that links the account.
func (d *Device) addCommand() string {
	if d.link.Account == chat.DefaultAccount {
		return "`chela channels add whatsapp`"
	}
	return "`chela channels add whatsapp --account " + d.link.Account + "`"
}

// Check implements [chat.Checker]. It does not connect, as that would cut a running gateway off.
func (d *Device) Check(context.Context) (chat.Identity, error) {
	record := d.record()
	return chat.Identity{Name: record.Number}, d.usable(record)
}

func (d *Device) usable(record linkRecord) error {
	switch {
	case record.Number == "":
		return fmt.Errorf("WhatsApp is not linked on this machine; run %s, or link it in the dashboard", d.addCommand())
	case !d.installed():
		return fmt.Errorf("this version of Chela needs Baileys %s; run %s, which fetches it and keeps the link", baileysVersion, d.addCommand())
	case record.SelfChat && !d.config.selfChat():
		return fmt.Errorf("%s was linked as your own number, whose contacts must get no answers; if it is the bot's alone, run %s", record.Number, d.addCommand())
	}
	return nil
}

// Listen implements [chat.Channel].
func (d *Device) Listen(ctx context.Context, receive chat.Receiver) error {
	record := d.record()
	d.listenedWith.Store(&record)
	if err := d.usable(record); err != nil && record.Number == "" && d.link.Shared {
		return chat.ElsewhereError(err.Error())
	} else if err != nil {
		return &chat.PermanentError{Err: err}
	}
	err := d.run(ctx, func(ctx context.Context, s *session) error {
		d.session.Store(s)
		defer d.session.Store(nil)
		return s.Listen(ctx, func(ctx context.Context, m chat.Message) error {
			if err := d.preferKnownID(ctx, s, &m); err != nil {
				return err
			}
			return receive(ctx, m)
		})
	})
	if _, permanent := errors.AsType[*chat.PermanentError](err); permanent {
		return &chat.PermanentError{Err: fmt.Errorf("%w. To connect again, run %s, or use the dashboard", err, d.addCommand())}
	}
	return err
}

// preferKnownID names a sender by their LID if only that is let in: they may have been listed or
// paired before WhatsApp told their number.
func (d *Device) preferKnownID(ctx context.Context, s *session, m *chat.Message) error {
	var group, lid string
	if m.Group {
		group = m.Address.Chat
	}
	if known, err := d.link.Admits(m.Sender.ID, group, false); known || err != nil {
		return err
	}
	err := s.call(ctx, "lid", struct {
		User string `json:"user"`
	}{m.Sender.ID}, &lid)
	if lid == "" || err != nil {
		return err
	}
	known, err := d.link.Admits(lid, group, false)
	if known {
		m.Sender.ID = lid
		if !m.Group {
			m.Address.Chat = lid
		}
	}
	return err
}

// call calls one of the plugin's methods.
func (s *session) call(ctx context.Context, method string, params, result any) error {
	encoded, err := codec.Marshal(params)
	if err != nil {
		return err
	}
	answer, err := s.host.Method(ctx, pluginID, method, encoded)
	if err != nil {
		return err
	}
	return codec.Unmarshal(answer, result)
}
