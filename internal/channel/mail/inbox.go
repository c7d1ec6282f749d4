package mail

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-message/charset"

	"github.com/chela-agent/chela/internal/chat"
)

const (
	commandTimeout  = time.Minute
	transferTimeout = 5 * time.Minute
	// idleRenewal is short enough to keep a router's mapping, and to notice a dead connection.
	idleRenewal  = 9 * time.Minute
	maxMailBytes = 40 << 20
)

// An inbox is an IMAP connection with INBOX selected.
type inbox struct {
	*imap.SelectData
	client  *imapclient.Client
	newMail chan struct{}
}

// openInbox returns a connection that lasts until ctx ends.
func (b *Box) openInbox(ctx context.Context, readOnly bool) (*inbox, error) {
	conn, err := b.dial(ctx, b.imap)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the IMAP server; check imap: %w", err)
	}
	defer time.AfterFunc(commandTimeout, func() { _ = conn.Close() }).Stop()
	in := &inbox{newMail: make(chan struct{}, 1)}
	options := &imapclient.Options{
		TLSConfig: b.tlsConfig(b.imap), WordDecoder: &mime.WordDecoder{CharsetReader: charset.Reader},
		UnilateralDataHandler: &imapclient.UnilateralDataHandler{Mailbox: func(*imapclient.UnilateralDataMailbox) {
			select {
			case in.newMail <- struct{}{}:
			default:
			}
		}},
	}
	if !b.imap.startTLS {
		in.client = imapclient.New(conn, options)
	} else if in.client, err = imapclient.NewStartTLS(conn, options); err != nil {
		return nil, fmt.Errorf("the IMAP server did not start TLS; try imaps://: %w", err)
	}
	if err := in.client.Login(b.Username, b.Password).Wait(); err != nil {
		if _, refused := errors.AsType[*imap.Error](err); refused {
			err = &chat.RetryError{After: loginPause, Err: fmt.Errorf("the IMAP server refused the login; check username and password, which may have to be an app password: %w", err)}
		}
		return nil, err
	}
	in.SelectData, err = in.client.Select("INBOX", &imap.SelectOptions{ReadOnly: readOnly}).Wait()
	return in, err
}

// within ends the connection unless the returned function is called in time.
func (in *inbox) within(limit time.Duration) func() bool {
	return time.AfterFunc(limit, func() { _ = in.client.Close() }).Stop
}

func (in *inbox) canIdle() bool { return in.client.Caps().Has(imap.CapIdle) }

type fetched struct {
	raw     []byte
	arrived time.Time
	cut     bool
}

// fetch returns nil for a mail that is gone.
func (in *inbox) fetch(which imap.NumSet, part imap.PartSpecifier) (*fetched, error) {
	defer in.within(transferTimeout)()
	section := &imap.FetchItemBodySection{Specifier: part, Peek: true, Partial: &imap.SectionPartial{Size: maxMailBytes}}
	found, err := in.client.Fetch(which, &imap.FetchOptions{InternalDate: true, RFC822Size: true, BodySection: []*imap.FetchItemBodySection{section}}).Collect()
	for _, m := range found {
		if len(m.BodySection) > 0 && err == nil {
			return &fetched{m.BodySection[0].Bytes, m.InternalDate, m.RFC822Size > maxMailBytes}, nil
		}
	}
	return nil, err
}

func (in *inbox) search(criteria imap.SearchCriteria) ([]imap.UID, error) {
	defer in.within(commandTimeout)()
	found, err := in.client.UIDSearch(&criteria, nil).Wait()
	if err != nil {
		return nil, err
	}
	return found.AllUIDs(), nil
}

func (in *inbox) markRead(uid imap.UID) error {
	defer in.within(commandTimeout)()
	return in.client.Store(imap.UIDSetNum(uid), &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagSeen}}, nil).Close()
}

// wait returns when there may be new mail.
func (in *inbox) wait() error {
	defer in.within(idleRenewal + commandTimeout)()
	pause, end := time.Minute, func() error { return in.client.Noop().Wait() }
	if in.canIdle() {
		idle, err := in.client.Idle()
		if err != nil {
			return err
		}
		pause, end = idleRenewal, func() error { return errors.Join(idle.Close(), idle.Wait()) }
	}
	select {
	case <-in.newMail:
	case <-in.client.Closed():
		_ = end()
		return errors.New("the IMAP server closed the connection")
	case <-time.After(pause):
	}
	return end()
}
