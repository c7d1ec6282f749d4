// Package device recognizes the owner's devices by their keys, and pairs new ones.
package device

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"time"
)

// maxSkew is how far a device's clock may be from the gateway's.
const maxSkew = 2 * time.Minute

// A Proof is a device's answer to a challenge. Key and signature are in unpadded base64url.
type Proof struct {
	ID        string `json:"id"`
	PublicKey string `json:"publicKey"`
	Signature string `json:"signature"`
	SignedAt  int64  `json:"signedAt"`
	Nonce     string `json:"nonce"`
}

// A Claim is what a proof vouches for.
type Claim struct {
	ClientID, ClientMode, Role string
	Scopes                     []string
	Token                      string
	Platform, Family           string
}

// A Flaw is why a proof fails, with OpenClaw's code for it.
type Flaw struct{ Reason, Text string }

// Verify checks a proof against the nonce that its connection was given.
func (p Proof) Verify(c Claim, nonce string) *Flaw {
	key, err := base64.RawURLEncoding.DecodeString(p.PublicKey)
	// A signature that does not decode fails to verify.
	signature, _ := base64.RawURLEncoding.DecodeString(p.Signature)
	id := sha256.Sum256(key)
	signed := strings.Join([]string{p.ID, c.ClientID, c.ClientMode, c.Role, strings.Join(c.Scopes, ","), strconv.FormatInt(p.SignedAt, 10), c.Token, p.Nonce}, "|")
	platform := strings.ToLower("|" + strings.TrimSpace(c.Platform) + "|" + strings.TrimSpace(c.Family))
	switch {
	case err != nil || len(key) != ed25519.PublicKeySize:
		return &Flaw{"device-public-key", "device public key invalid; send the 32 bytes of an Ed25519 key in unpadded base64url"}
	case p.ID != hex.EncodeToString(id[:]):
		return &Flaw{"device-id-mismatch", "device identity mismatch; the id is the SHA-256 of the key, in hex"}
	case time.Since(time.UnixMilli(p.SignedAt)).Abs() > maxSkew:
		return &Flaw{"device-signature-stale", "device signature expired; set the device's clock"}
	case p.Nonce != nonce:
		return &Flaw{"device-nonce-mismatch", "device nonce mismatch; sign the nonce of this connection's challenge"}
	case !ed25519.Verify(key, []byte("v3|"+signed+platform), signature) && !ed25519.Verify(key, []byte("v2|"+signed), signature):
		return &Flaw{"device-signature", "device signature invalid; docs/api.md says what is signed"}
	}
	return nil
}
