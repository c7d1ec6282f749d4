package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

// newLaptop is another machine, with a folder of documents and a desktop that notes what it is to show.
func newLaptop(t *testing.T) *install {
	laptop := bareInstall(t)
	user := filepath.Dir(laptop.home)
	laptop.env = append(laptop.env, "PATH="+user+"/bin:"+os.Getenv("PATH"))
	laptop.write("../docs/notes.txt", "notes")
	laptop.write("../bin/notify-send", "#!/bin/sh\necho \"$@\" >> \"$HOME/notified\"\n")
	require.NoError(t, os.Chmod(user+"/bin/notify-send", 0o700))
	return laptop
}

func (in *install) startNode(args ...string) *process {
	p := &process{Cmd: in.command(append([]string{"node"}, args...)...)}
	p.Stderr = in.t.Output()
	require.NoError(in.t, p.Start())
	in.t.Cleanup(p.kill)
	return p
}

// approveNode presses the button of the request that waits, and returns its question.
func (in *install) approveNode(name string) string {
	in.t.Helper()
	var asked faketelegram.Message
	in.await("the question about the node", func() bool {
		for _, m := range in.telegram.Sent(owner) {
			if code, ok := strings.CutPrefix(m.Buttons["Approve"], "/nodes approve "); ok && strings.Contains(in.run("nodes"), code) {
				asked = m
			}
		}
		return asked.ID != 0
	})
	before := len(in.telegram.Sent(owner))
	in.telegram.Press(owner, asked.Buttons["Approve"])
	in.await("the approval", func() bool {
		return strings.Contains(strings.Join(faketelegram.Texts(in.telegram.Sent(owner)[before:]), ""), "is approved")
	})
	in.awaitNode(name)
	return asked.Text
}

func (in *install) awaitNode(name string) {
	in.t.Helper()
	in.await("the node to connect", func() bool { return strings.Contains(in.run("nodes", "describe", name, "--json"), `"connected": true`) })
}
