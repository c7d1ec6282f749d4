package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/mailtest"
	"github.com/chela-agent/chela/internal/testkit/services"
)

func TestMailIsAnsweredOnceAndOnlyToPeople(t *testing.T) {
	const ana = "ana@example.test"
	in := newInstall(t, "")
	box := mailtest.New(t, services.Start(t, "dovecot"))
	in.env = append(in.env, "SSL_CERT_FILE="+box.CertFile)
	add := []string{
		"channels", "add", "mail", "--owner", ana, "--set", "address=" + box.Address, "--set", "imap=" + box.IMAP, "--set", "smtp=" + box.SMTP,
		"--set", "authServer=" + mailtest.AuthServer, "--token",
	}
	require.Contains(t, in.fail(append(add, "not-the-password")...), "check username and password")
	in.run(append(add, mailtest.Password)...)
	require.NotContains(t, in.read("chela.json"), mailtest.Password)

	gateway := in.gateway()
	in.await("a first answer", func() bool {
		// Mail that is already there at the first start is skipped, so it is sent until one is answered.
		box.Deliver(box.Genuine(ana) + "Message-ID: <one@example.test>\n\none\n")
		return len(box.Sent()) > 0
	})
	gateway.kill()
	box.Deliver("From: " + ana + "\nTo: " + box.Address + "\n\nforged\n")
	box.Deliver("From: victim@example.test\nTo: " + box.Address + "\n\nforged\n")
	box.Deliver(box.Genuine(ana) + "Auto-Submitted: auto-replied\n\nI am away\n")
	box.Deliver(box.Genuine("stranger@example.test") + "\nhello\n")
	box.Deliver(box.Genuine(ana) + "In-Reply-To: <one@example.test>\n\ntwo\n")
	in.gateway()
	var got []string
	in.await("both answers", func() bool {
		got = nil
		for _, m := range box.Sent() {
			if text, _, _ := strings.Cut(m.Plain, "."); !strings.HasPrefix(text, "(possible repeat)") {
				got = append(got, m.To+" "+text)
			}
		}
		return len(got) >= 3
	})
	require.ElementsMatch(t, []string{ana + " echo: one", "stranger@example.test I do not know you yet", ana + " echo: two"}, got)
}
