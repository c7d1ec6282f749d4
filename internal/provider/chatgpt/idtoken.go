package chatgpt

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
)

// clockSkew is how far this machine's clock may be ahead of the server's.
const clockSkew = 5 * time.Minute

// claims are what an ID token says.
type claims struct {
	Issuer   string   `json:"iss"`
	Subject  string   `json:"sub"`
	Audience audience `json:"aud"`
	Expiry   float64  `json:"exp"`
	Nonce    string   `json:"nonce"`
	Email    string   `json:"email"`
}

// An audience is written as one string or as a list.
type audience []string

func (a *audience) UnmarshalJSON(data []byte) error {
	var one string
	if codec.Unmarshal(data, &one) == nil {
		*a = audience{one}
		return nil
	}
	return codec.Unmarshal(data, (*[]string)(a))
}

// verifyIDToken returns the claims of a token that the server signed for this client
// and this sign-in.
func (a *Account) verifyIDToken(ctx context.Context, token, clientID, nonce string) (claims, error) {
	var header struct {
		Algorithm string `json:"alg"`
		KeyID     string `json:"kid"`
	}
	var c claims
	parts := strings.Split(token, ".")
	if len(parts) != 3 || decodeSegment(parts[0], &header) != nil || decodeSegment(parts[1], &c) != nil {
		return claims{}, errors.New("the ID token is missing or malformed")
	}
	if header.Algorithm != "RS256" {
		return claims{}, errors.New("the ID token is not signed with RS256")
	}
	key, err := a.signingKey(ctx, header.KeyID)
	if err != nil {
		return claims{}, err
	}
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	signature, err := base64.RawURLEncoding.DecodeString(parts[2])
	switch {
	case err != nil || rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) != nil:
		return claims{}, errors.New("the ID token's signature is wrong")
	case strings.TrimSuffix(c.Issuer, "/") != a.AuthURL:
		return claims{}, errors.New("the ID token is from another issuer")
	case !slices.Contains(c.Audience, clientID):
		return claims{}, errors.New("the ID token is for another client")
	case c.Nonce != nonce:
		return claims{}, errors.New("the ID token is for another sign-in")
	case c.Subject == "":
		return claims{}, errors.New("the ID token names no user")
	case time.Since(time.Unix(int64(c.Expiry), 0)) > clockSkew:
		return claims{}, errors.New("the ID token has expired; check this machine's clock")
	}
	return c, nil
}

func decodeSegment(segment string, v any) error {
	data, err := base64.RawURLEncoding.DecodeString(segment)
	if err != nil {
		return err
	}
	return codec.Unmarshal(data, v)
}

// signingKey fetches one of the server's published keys.
func (a *Account) signingKey(ctx context.Context, id string) (*rsa.PublicKey, error) {
	var set struct {
		Keys []struct {
			Type     string `json:"kty"`
			ID       string `json:"kid"`
			Modulus  string `json:"n"`
			Exponent string `json:"e"`
		} `json:"keys"`
	}
	if err := a.get(ctx, a.AuthURL+keysPath, "", &set); err != nil {
		return nil, fmt.Errorf("fetch OpenAI's signing keys: %w", err)
	}
	for _, key := range set.Keys {
		if key.Type != "RSA" || key.ID != id {
			continue
		}
		modulus, modulusErr := base64.RawURLEncoding.DecodeString(key.Modulus)
		exponent, exponentErr := base64.RawURLEncoding.DecodeString(key.Exponent)
		if err := errors.Join(modulusErr, exponentErr); err != nil {
			return nil, fmt.Errorf("read OpenAI's signing key: %w", err)
		}
		return &rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: int(new(big.Int).SetBytes(exponent).Int64())}, nil
	}
	return nil, errors.New("the ID token is signed with a key that OpenAI does not publish")
}
