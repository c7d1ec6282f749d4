package gateway

import (
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/sandbox/checkup"
)

// The parameters and results of the methods that the dashboard needs.
type (
	// A SignInLink opens the dashboard once.
	SignInLink struct {
		URL     string `json:"url"`
		Expires int64  `json:"expiresAtMs"`
	}
	// SetupOptions are what a first run can choose from.
	SetupOptions struct {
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
	// NoteEdit replaces a note. Base is the text as it was read, or empty for a new note.
	NoteEdit struct {
		MemoryShelf
		Path string `json:"path"`
		Base string `json:"base"`
		Text string `json:"text"`
	}
)

// The methods that the dashboard needs.
var (
	DashboardLink = rpc.Method[rpc.None, SignInLink]{Name: "dashboard.link", Summary: "Make a link that signs a browser in as an owner, once"}
	SetupChoices  = rpc.Method[rpc.None, SetupOptions]{Name: "setup.options", Scope: rpc.Read, Summary: "List the model vendors and chat services that can be set up"}
	ChannelsCheck = rpc.Method[ChannelTrial, chat.Identity]{Name: "channels.check", Summary: "Try a chat service's credentials without saving them"}
	SandboxCheck  = rpc.Method[rpc.None, checkup.Report]{Name: "sandbox.check", Summary: "Try what the sandbox enforces, as `chela doctor` does"}
	MemorySet     = rpc.Method[NoteEdit, Done]{Name: "memory.set", Summary: "Replace a note, unless it has changed since it was read"}
)
