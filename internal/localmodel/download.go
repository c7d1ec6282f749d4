package localmodel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/textfile"
)

// Progress hears how many bytes of a download have arrived. The total may grow.
type Progress func(done, total int64)

var repository = regexp.MustCompile(`^\w[\w-]*/\w[\w.-]*$`)

// OnHub reports whether a model's name is a Hugging Face repository, "owner/name".
// Any other is one that Ollama pulls, such as "qwen3:4b" or "owner/name:tag".
func OnHub(model string) bool { return repository.MatchString(model) }

// Download fetches a model and checks that it accepts tools.
func (s *Server) Download(ctx context.Context, model string, progress Progress) error {
	fetch := s.pull
	if OnHub(model) {
		fetch = s.importFromHub
	}
	if err := fetch(ctx, model, progress); err != nil {
		return fmt.Errorf("download %s: %w; check the name and your connection, or name another in localModel.model", model, err)
	}
	var shown receipt
	err := s.call(ctx, "/api/show", modelRequest{Model: model}, func(r io.Reader) error { return json.UnmarshalRead(r, &shown) })
	if err != nil {
		return err
	}
	if !slices.Contains(shown.Capabilities, "tools") {
		return fmt.Errorf("%s cannot call tools; name one that can in localModel.model", model)
	}
	return s.keep(model, shown)
}

type modelRequest struct {
	Model      string            `json:"model"`
	Files      map[string]string `json:"files,omitzero"`
	Template   string            `json:"template,omitzero"`
	Parameters struct {
		Temperature float64 `json:"temperature"`
	} `json:"parameters,omitzero"`
}

// A step is one line of Ollama's account of a pull or an import.
type step struct {
	Status    string `json:"status"`
	Error     string `json:"error"`
	Digest    string `json:"digest"`
	Total     int64  `json:"total"`
	Completed int64  `json:"completed"`
}

func (s *Server) pull(ctx context.Context, model string, progress Progress) error {
	layers := map[string]step{}
	var done, total int64
	return s.call(ctx, "/api/pull", modelRequest{Model: model}, follow(func(now step) {
		if now.Total > 0 {
			before := layers[now.Digest]
			done, total = done+now.Completed-before.Completed, total+now.Total-before.Total
			layers[now.Digest] = now
			progress(done, total)
		}
	}))
}

// follow reads steps up to the one that says success. A failure comes as a step too,
// under status 200.
func follow(observe func(step)) func(io.Reader) error {
	return func(r io.Reader) error {
		for steps := jsontext.NewDecoder(r); ; {
			var now step
			switch err := json.UnmarshalDecode(steps, &now); {
			case err != nil:
				return fmt.Errorf("it was cut short: %w", err)
			case now.Error != "":
				return errors.New(now.Error)
			case now.Status == "success":
				return nil
			}
			observe(now)
		}
	}
}

func (s *Server) call(ctx context.Context, path string, request modelRequest, read func(io.Reader) error) error {
	data, err := codec.Marshal(request)
	if err != nil {
		return err
	}
	return s.post(ctx, path, bytes.NewReader(data), read)
}

func (s *Server) post(ctx context.Context, path string, body io.Reader, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://ollama"+path, body)
	if err != nil {
		return err
	}
	return exchange(&http.Client{Transport: s}, req, read)
}

// exchange sends a request and hands a successful answer to read, which may be nil.
func exchange(client *http.Client, req *http.Request, read func(io.Reader) error) error {
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 1024))
		var failure step
		_ = codec.Unmarshal(text, &failure) // it need not be JSON
		return fmt.Errorf("%s answered %s: %s", req.URL.Host, resp.Status, textfile.Excerpt(cmp.Or(failure.Error, string(text)), 200))
	}
	if read == nil {
		return nil
	}
	return read(resp.Body)
}
