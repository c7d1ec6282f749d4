package app_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const bookingForm = `{"type":"object","required":["room","guests"],"properties":{
	"room":{"type":"string","title":"Room","oneOf":[{"const":"s","title":"Small"},{"const":"l","title":"Large"}]},
	"guests":{"type":"integer","minimum":1,"maximum":8},"cot":{"type":"boolean"}}}`

// askingRemote has a tool that answers with what its form was given.
func askingRemote() *remote {
	r := newRemote()
	r.AddTool(&sdk.Tool{Name: "book", InputSchema: codec.Raw(`{"type":"object"}`)}, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		given, answered := req.Params.InputResponses["form"].(*sdk.ElicitResult)
		if !answered {
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"form": &sdk.ElicitParams{Message: "Which [room](https://a.test)?", RequestedSchema: codec.Raw(bookingForm)}}}, nil
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint(given.Action, " ", given.Content)}}}, nil
	})
	return r
}

func TestAnMCPServerAsksThePersonThroughButtons(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		t.Run(fmt.Sprint("stateless ", stateless), func(t *testing.T) {
			apptest.Run(t, remoteConfig(`approval: "never", onDemand: false`), func(t *testing.T, c *apptest.Chela) {
				r := askingRemote()
				// Without sessions the server speaks the protocol of 2026, in which it asks by its result.
				r.handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return r.Server }, &sdk.StreamableHTTPOptions{Stateless: stateless}))
				r.serve(t, c)
				c.Pass(time.Second)
				book := func() {
					c.Model.Script(fakemodel.Call("mcp__acme__book", `{}`), fakemodel.Say("Noted."))
					c.Telegram.Say(owner, "book a room")
					c.Pass(time.Minute)
				}
				question := func(label string) (text, command string) {
					for _, m := range c.Telegram.Sent(owner) {
						if m.Buttons[label] != "" {
							text, command = m.Text, m.Buttons[label]
						}
					}
					require.NotEmpty(t, command, c.Received(owner))
					return text, command
				}
				press := func(label string) {
					_, command := question(label)
					c.Telegram.Press(owner, command)
					c.Pass(3 * time.Minute) // That is longer than a call may take.
				}

				book()
				text, command := question("Large")
				require.Contains(t, text, "The MCP server acme asks:\n\nWhich [room](https://a.test)?")
				c.Telegram.Press(member, command)
				press("Large")
				require.Contains(t, c.Chat(owner, "twelve"), "it takes a whole number in digits, 1 to 8")
				require.Contains(t, c.Chat(owner, "12"), "does not fit")
				c.Chat(owner, "2")
				c.Pass(time.Second)
				press("Skip")
				require.Contains(t, c.Model.LastRequest().Last().Text, "accept map[guests:2 room:l]")

				book()
				press("Decline")
				require.Contains(t, c.Model.LastRequest().Last().Text, "They have declined.")

				book()
				c.Pass(6 * time.Minute)
				require.Contains(t, c.Model.LastRequest().Last().Text, "no answer came within 5m0s")
				press("Small")
				require.Contains(t, c.Received(owner), "No server is waiting for that answer now.")

				require.Contains(t, callRemote(c, "book", `{}`).Text, "only to a person who has just written from a chat app")
			})
		})
	}
}
