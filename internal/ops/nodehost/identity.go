package nodehost

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/machine/wire"
)

const identityFile = "identity.json"

// An identity is the node's key, and the token that each gateway has given it.
type identity struct {
	Seed []byte `json:"key"`
	// Tokens are by address, so that none is shown to another gateway.
	Tokens map[string]string `json:"tokens"`
}

func loadIdentity(file string) (identity, error) {
	id := identity{Tokens: map[string]string{}}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		id.Seed = make([]byte, ed25519.SeedSize)
		_, _ = rand.Read(id.Seed) // It does not fail.
		return id, writeJSON(file, id)
	} else if err != nil {
		return id, err
	}
	if codec.Unmarshal(data, &id) != nil || len(id.Seed) != ed25519.SeedSize || id.Tokens == nil {
		return id, fmt.Errorf("%s is damaged; delete it, and pair this node again", file)
	}
	// A copy from a backup may be open to others.
	return id, os.Chmod(file, 0o600)
}

// prove answers a gateway's challenge.
func (id identity) prove(token, nonce string) device.Proof {
	key := ed25519.NewKeyFromSeed(id.Seed)
	public := key.Public().(ed25519.PublicKey)
	p := device.Proof{
		ID: fmt.Sprintf("%x", sha256.Sum256(public)), PublicKey: base64.RawURLEncoding.EncodeToString(public), SignedAt: time.Now().UnixMilli(), Nonce: nonce,
	}
	signed := strings.Join([]string{"v2", p.ID, clientID, wire.Role, wire.Role, "", strconv.FormatInt(p.SignedAt, 10), token, nonce}, "|")
	p.Signature = base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, []byte(signed)))
	return p
}
