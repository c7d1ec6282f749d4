package localmodel

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/provider/ollama"
)

// Models lists what was downloaded. It starts nothing.
func (s *Server) Models() (models []string) {
	receipts, _ := os.ReadDir(s.receipts()) // The folder is missing until the first download.
	for _, receipt := range receipts {
		if model, err := url.QueryUnescape(receipt.Name()); err == nil {
			models = append(models, model)
		}
	}
	return models
}

// receipts lie among the models, so that removing those removes them too.
func (s *Server) receipts() string { return filepath.Join(s.modelsDir(), "ready") }

func (s *Server) receiptOf(model string) string {
	return filepath.Join(s.receipts(), url.QueryEscape(model))
}

// keep writes the receipt of a whole download, which holds what Ollama said of the model.
func (s *Server) keep(model string, shown ollama.Description) error {
	data, err := codec.Marshal(shown)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.receipts(), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.receiptOf(model), data, 0o600)
}

// Thrifty is a transport to a [Server] that describes models from their receipts while
// the child is not running, so that listing them does not start it.
type Thrifty struct{ *Server }

// RoundTrip answers /api/show in the place of a child that is not running.
func (t Thrifty) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Path != "/api/show" || t.running() {
		return t.Server.RoundTrip(req)
	}
	defer req.Body.Close()
	var asked modelRequest
	if err := json.UnmarshalRead(req.Body, &asked); err != nil {
		return nil, err
	}
	for _, model := range t.Models() {
		if strings.TrimSuffix(model, ":latest") == strings.TrimSuffix(asked.Model, ":latest") {
			data, err := os.ReadFile(t.receiptOf(model))
			if err != nil {
				return nil, err
			}
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(data))}, nil
		}
	}
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
}
