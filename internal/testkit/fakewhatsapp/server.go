// Package fakewhatsapp stands in for Baileys and for WhatsApp's servers, for tests that cannot fetch
// the real Baileys. It delivers a message again until that is acknowledged, and gives the bot's own back to it.
package fakewhatsapp

import (
	_ "embed"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/extend/whatsapp"
)

// The linked number, as Chela and as WhatsApp write it, and its LID.
const (
	Number = "+15550000000"
	Phone  = "15550000000@s.whatsapp.net"
	LID    = "90000000000@lid"
)

//go:embed baileys.js
var standIn []byte

// Install puts the stand-in where a home folder would have Baileys.
func Install(t testing.TB, home string) {
	dir := filepath.Join(whatsapp.ProgramDir(home), "node_modules", "baileys")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"type":"module","main":"index.js"}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.js"), standIn, 0o600))
}

// Attrs are those of a stanza, such as "from", "participant" and "recipient".
type Attrs map[string]string

// A Key names a message.
type Key struct {
	ID, RemoteJID, Participant string
	FromMe                     bool
}

// Sent is a message of the bot's, as the plugin gives it to Baileys.
type Sent struct {
	ID, JID, Text, QuotedText string
	Edit, Delete, Quoted      *Key
	React                     *struct {
		Key  Key
		Text string
	}
	Data               []byte
	MIMEType, FileName string
	Image, PTT         bool
	Seconds, Expiry    int
}

type frame struct {
	Do      string          `json:"do"`
	ID      string          `json:"id"`
	JID     string          `json:"jid"`
	Online  bool            `json:"online"`
	Status  int             `json:"status"`
	Attrs   Attrs           `json:"attrs"`
	Content json.RawMessage `json:"content,omitempty"`
	Die     string          `json:"die"`
	Sent    Sent            `json:"sent"`
}

// A Server is WhatsApp for one number.
type Server struct {
	// URL is the account's webSocketUrl.
	URL string

	mu       sync.Mutex
	conn     net.Conn
	open     bool
	unlinked bool
	waiting  []*frame
	lastID   int
	refusal  string
	record   Record
}

// A Record is what the device has done.
type Record struct {
	Sent []Sent
	// Read has the ids of the messages that it has marked.
	Read              []string
	Online, LoggedOut bool
	// Unacknowledged is how many messages would come again.
	Unacknowledged int
}

// Start starts a server that ends with the test.
func Start(t testing.TB) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &Server{URL: "ws://" + listener.Addr().String()}
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return s
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Server) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	for lines := json.NewDecoder(conn); ; {
		var f frame
		if lines.Decode(&f) != nil {
			return
		}
		s.locked(func() { s.handle(conn, f) })
	}
}

func (s *Server) say(f frame) {
	if s.conn != nil {
		_ = json.NewEncoder(s.conn).Encode(f) // The device may be gone.
	}
}

func (s *Server) handle(conn net.Conn, f frame) {
	switch f.Do {
	case "hello":
		s.conn, s.open, s.record.Online = conn, f.ID != "" && !s.unlinked, f.Online
		switch {
		case f.ID == "":
			s.say(frame{Do: "code", ID: "first code"})
		case s.unlinked:
			s.say(frame{Do: "close", Status: 401})
		default:
			s.say(frame{Do: "open"})
			for _, m := range s.waiting {
				s.deliver(m)
			}
		}
	case "ack":
		s.waiting = slices.DeleteFunc(s.waiting, func(m *frame) bool { return m.Attrs["id"] == f.ID })
	case "read":
		s.record.Read = append(s.record.Read, f.ID)
	case "logout":
		s.unlinked, s.record.LoggedOut = true, true
	case "send":
		f.Sent.ID, f.Sent.JID = f.ID, f.JID
		s.say(frame{Do: "ack", Attrs: Attrs{"id": f.ID, "error": s.refusal}})
		if s.refusal == "" {
			s.record.Sent = append(s.record.Sent, f.Sent)
			s.post(Attrs{"id": f.ID, "from": LID, "recipient": f.JID}, Text(f.Sent.Text), "")
		}
		s.refusal = ""
	}
}

func (s *Server) deliver(m *frame) {
	s.say(*m)
	m.Die = ""
}

// Text is the content of a plain message.
func Text(text string) string {
	quoted, _ := json.Marshal(text) // A string can always be written.
	return `{"conversation":` + string(quoted) + `}`
}

// Post sends the device a message, whose content is the JSON of WhatsApp's protobuf, and returns its id.
func (s *Server) Post(attrs Attrs, content string) string { return s.PostAndKill(attrs, content, "") }

// PostAndKill is Post, and kills the plugin once the message is "decrypted", has its "keys stored", or is "acknowledged".
func (s *Server) PostAndKill(attrs Attrs, content, point string) (id string) {
	s.locked(func() { id = s.post(attrs, content, point) })
	return id
}

func (s *Server) post(attrs Attrs, content, die string) string {
	s.lastID++
	m := &frame{Do: "message", Content: json.RawMessage(content), Die: die, Attrs: Attrs{
		"id": "3A" + strconv.Itoa(s.lastID), "t": strconv.FormatInt(time.Now().Unix(), 10), "notify": "Ana",
	}}
	for name, value := range attrs {
		m.Attrs[name] = value
	}
	s.waiting = append(s.waiting, m)
	if s.open {
		s.deliver(m)
	}
	return m.Attrs["id"]
}

// NextCode gives a device that is being linked a new code.
func (s *Server) NextCode() { s.locked(func() { s.say(frame{Do: "code", ID: "next code"}) }) }

// Scan links the device that shows a code.
func (s *Server) Scan() {
	s.locked(func() {
		s.unlinked = false
		s.say(frame{Do: "paired", Attrs: Attrs{"id": "15550000000:3@s.whatsapp.net", "lid": "90000000000:3@lid"}})
		s.say(frame{Do: "close", Status: 515})
	})
}

// Close ends the connection with a status. With 401, the device is logged out.
func (s *Server) Close(status int) {
	s.locked(func() {
		s.open, s.unlinked = false, s.unlinked || status == 401
		s.say(frame{Do: "close", Status: status})
	})
}

// Refuse answers the next message with an error's code.
func (s *Server) Refuse(code string) { s.locked(func() { s.refusal = code }) }

// Record returns what the device has done so far.
func (s *Server) Record() (record Record) {
	s.locked(func() {
		record = s.record
		record.Unacknowledged = len(s.waiting)
	})
	return record
}
