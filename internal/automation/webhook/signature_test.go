package webhook

import (
	"crypto/ed25519"
	"encoding/base64"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestGitHubsPublishedExample(t *testing.T) {
	verify := gitHub("It's a Secret to Everybody")
	header := http.Header{"X-Hub-Signature-256": {"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"}}
	_, err := verify(header, []byte("Hello, World!"))
	require.NoError(t, err)
	_, err = verify(header, []byte("Hello, World!\n"))
	require.ErrorIs(t, err, errSignature)
}

func TestStandardWebhooksPublishedExample(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const id, good = "msg_p5jXN8AQM9LWM0D4loKWxJek", "g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
		check := func(secret, id, signatures string) error {
			verify, err := standard(secret)
			require.NoError(t, err)
			_, err = verify(http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {"1614265330"}, "Webhook-Signature": {signatures}}, []byte(`{"test": 2432232314}`))
			return err
		}
		const secret = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
		time.Sleep(time.Until(time.Unix(1614265330-301, 0)))
		require.ErrorContains(t, check(secret, id, "v1,"+good), "5 minutes")
		time.Sleep(time.Second)
		require.NoError(t, check(secret, id, "v1,"+good))
		require.NoError(t, check(secret, id, "v1,b2xk v2,? v1,"+good))
		require.ErrorIs(t, check(secret, "other", "v1,"+good), errSignature)
		require.ErrorIs(t, check(secret, id, "v2,"+good), errSignature)

		public, private, err := ed25519.GenerateKey(nil)
		require.NoError(t, err)
		content, encode := []byte(id+`.1614265330.{"test": 2432232314}`), base64.StdEncoding.EncodeToString
		require.NoError(t, check("whpk_"+encode(public), id, "v1a,"+encode(ed25519.Sign(private, content))))
		require.ErrorIs(t, check("whpk_"+encode(public), id, "v1,"+encode(sign(public, content))), errSignature, "a public key is no secret")

		time.Sleep(601 * time.Second)
		require.ErrorContains(t, check(secret, id, "v1,"+good), "5 minutes")
	})
}
