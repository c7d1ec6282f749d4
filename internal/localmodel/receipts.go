package localmodel

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/codec"
)

// A receipt is kept for each whole download. It holds what Ollama said of the model.
type receipt struct {
	Capabilities []string  `json:"capabilities"`
	Facts        codec.Raw `json:"model_info,omitzero"`
}

// Models lists what was downloaded. It starts nothing.
func (s *Server) Models() (models []string) {
	receipts, _ := os.ReadDir(s.receipts()) // absent until the first download
	for _, receipt := range receipts {
		if model, err := url.QueryUnescape(receipt.Name()); err == nil {
			models = append(models, model)
		}
	}
	return models
}

// receipts lie among the models, so that removing those removes them too.
func (s *Server) receipts() string { return filepath.Join(s.Dir, "models", "ready") }

func (s *Server) receiptOf(model string) string {
	return filepath.Join(s.receipts(), url.QueryEscape(model))
}

func (s *Server) keep(model string, r receipt) error {
	data, err := codec.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.receipts(), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.receiptOf(model), data, 0o600)
}

// Thrifty is a transport to a [Server] that describes a downloaded model from its
// receipt, so that listing models does not start the child.
type Thrifty struct{ *Server }

// RoundTrip answers /api/show if it can, and passes all else on.
func (t Thrifty) RoundTrip(req *http.Request) (*http.Response, error) {
	var asked modelRequest
	if req.URL.Path == "/api/show" && req.GetBody != nil {
		if body, err := req.GetBody(); err == nil && json.UnmarshalRead(body, &asked) == nil {
			if data, _ := os.ReadFile(t.receiptOf(asked.Model)); len(data) > 0 {
				return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(data)), Request: req}, req.Body.Close()
			}
		}
	}
	return t.Server.RoundTrip(req)
}
