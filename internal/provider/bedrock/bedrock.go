// Package bedrock speaks Amazon Bedrock's Converse protocol.
package bedrock

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

// API is the protocol's name in config.
const API = "bedrock-converse-stream"

type model struct{ *wire.Endpoint }

// New returns the model behind an endpoint, which has a Bedrock API key or a [Signer].
func New(e *wire.Endpoint) llm.Model { return model{e} }

func (m model) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	// The protocol cannot forbid calls, and refuses past ones unless it has tools.
	if req.TextOnly || len(req.Tools) == 0 {
		req = wire.WithoutTools(req)
	}
	r := reply{Draft: wire.Draft{Endpoint: m.Endpoint, Stream: stream}, calls: map[int]*wire.OpenCall{}, thoughtIndex: -1}
	// An id may be an ARN, whose colons and slashes are escaped alike.
	return r.Finish(m.Post(ctx, "/model/"+url.QueryEscape(m.Model.Model)+"/converse-stream", m.Bearer(), m.encode(req), r.read))
}

// Signer returns a function that signs requests with an access key.
func Signer(region, keyID, secret, sessionToken string) func(*http.Request, []byte) error {
	signer := v4.NewSigner()
	credentials := aws.Credentials{AccessKeyID: keyID, SecretAccessKey: secret, SessionToken: sessionToken}
	return func(req *http.Request, body []byte) error {
		sum := sha256.Sum256(body)
		return signer.SignHTTP(req.Context(), credentials, req, hex.EncodeToString(sum[:]), "bedrock", region, time.Now())
	}
}

// Region returns the region that one of Amazon's addresses names, or "".
func Region(baseURL string) string {
	_, rest, _ := strings.Cut(baseURL, "bedrock-runtime.")
	region, _, _ := strings.Cut(rest, ".")
	return region
}
