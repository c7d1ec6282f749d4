package webhook

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A Verifier checks the signature of a body as it was sent. It returns what tells the
// delivery from others, which is the same when it is sent again.
type Verifier func(header http.Header, body []byte) (id string, err error)

const (
	// tolerance is how far a signed time may be from ours.
	tolerance = 5 * time.Minute
	// maxSignatures bounds the work on one request. A sender that changes its key sends two.
	maxSignatures = 16
)

var errSignature = errors.New("the signature does not match; give the sender and the mapping the same secret")

// verifier returns nil for a mapping that is not signed.
func (m *MappingConfig) verifier() (Verifier, error) {
	switch secret := strings.TrimSpace(string(m.Secret)); m.Signature {
	case "github":
		return gitHub(secret), nil
	case "standard":
		return standard(secret)
	}
	return nil, nil
}

func sign(key, content []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(content)
	return mac.Sum(nil)
}

// gitHub checks X-Hub-Signature-256. GitHub signs neither a time nor X-GitHub-Delivery, so
// the signature itself is the id: otherwise one overheard delivery could be replayed for ever.
func gitHub(secret string) Verifier {
	return func(header http.Header, body []byte) (string, error) {
		digits, given := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
		if !given {
			return "", errors.New("X-Hub-Signature-256 is missing; give the webhook its secret on GitHub")
		}
		signature, err := hex.DecodeString(digits)
		if err != nil || !hmac.Equal(signature, sign([]byte(secret), body)) {
			return "", errSignature
		}
		return hex.EncodeToString(signature), nil
	}
}

// standard checks a signature of the Standard Webhooks specification: v1 with a shared
// secret, or v1a with the sender's public key.
func standard(secret string) (Verifier, error) {
	encoded, public := strings.CutPrefix(secret, "whpk_")
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(encoded, "whsec_"), "="))
	if err != nil || len(key) == 0 || public && len(key) != ed25519.PublicKeySize {
		return nil, errors.New("the secret must be as the sender shows it: whsec_ and base64, or whpk_ and its public key")
	}
	return func(header http.Header, body []byte) (string, error) {
		id, stamp, signatures := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), strings.Fields(header.Get("Webhook-Signature"))
		seconds, err := strconv.ParseInt(stamp, 10, 64)
		if err != nil || id == "" || len(signatures) == 0 {
			return "", errors.New("webhook-id, webhook-timestamp in seconds and webhook-signature are all needed")
		}
		if time.Since(time.Unix(seconds, 0)).Abs() > tolerance {
			return "", errors.New("webhook-timestamp is more than 5 minutes from the gateway's time; check both clocks")
		}
		content := append([]byte(id+"."+stamp+"."), body...)
		for _, entry := range signatures[:min(len(signatures), maxSignatures)] {
			version, encoded, _ := strings.Cut(entry, ",")
			signature, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				continue
			}
			if public && version == "v1a" && ed25519.Verify(key, content, signature) || !public && version == "v1" && hmac.Equal(signature, sign(key, content)) {
				return id, nil
			}
		}
		return "", errSignature
	}, nil
}
