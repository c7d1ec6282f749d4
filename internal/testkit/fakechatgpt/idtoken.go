package fakechatgpt

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
)

// An IDToken is the header and the claims of an ID token.
type IDToken struct {
	Algorithm string `json:"-"`
	KeyID     string `json:"-"`
	// Forged has the signature be that of other claims.
	Forged bool `json:"-"`

	Issuer  string `json:"iss"`
	Subject string `json:"sub"`
	// Audience is a string or a list of strings.
	Audience codec.Raw `json:"aud"`
	Expiry   int64     `json:"exp"`
	Nonce    string    `json:"nonce"`
	Email    string    `json:"email"`
}

var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

var encode = base64.RawURLEncoding.EncodeToString

// publishKeys lists the signing key after one of another type.
func publishKeys(w http.ResponseWriter) {
	fmt.Fprintf(w, `{"keys":[{"kty":"EC","kid":"other","crv":"P-256"},{"kty":"RSA","kid":"current","use":"sig","alg":"RS256","n":%q,"e":"AQAB"}]}`,
		encode(signingKey().N.Bytes()))
}

func (s *Server) idToken(issuer string, granted *authorization) string {
	token := IDToken{
		Algorithm: "RS256", KeyID: "current", Issuer: issuer, Subject: granted.user, Audience: mustMarshal([]string{granted.clientID}),
		Expiry: time.Now().Add(time.Hour).Unix(), Nonce: granted.request.Get("nonce"), Email: Email,
	}
	if s.behavior.EditIDToken != nil {
		s.behavior.EditIDToken(&token)
	}
	signed := encode(mustMarshal(map[string]string{"alg": token.Algorithm, "kid": token.KeyID})) + "." + encode(mustMarshal(token))
	digest := sha256.Sum256([]byte(signed))
	if token.Forged {
		digest[0]++
	}
	signature, err := rsa.SignPKCS1v15(nil, signingKey(), crypto.SHA256, digest[:])
	if err != nil {
		panic(err)
	}
	return signed + "." + encode(signature)
}
