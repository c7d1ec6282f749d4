package fakemodel

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/codec"
)

// Embeddings is a service for embeddings, in the protocols of OpenAI, Ollama and Gemini.
type Embeddings struct {
	mu     sync.Mutex
	vector func(model, text string) []float32
	status int
	texts  []string
}

// Respond sets the vector of each text, and ends a failure.
func (e *Embeddings) Respond(vector func(model, text string) []float32) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.vector, e.status = vector, 0
}

// Fail answers every request with a status.
func (e *Embeddings) Fail(status int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.status = status
}

// Take returns the texts that were sent since it was last called.
func (e *Embeddings) Take() (texts []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	texts, e.texts = e.texts, nil
	return texts
}

func (e *Embeddings) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	refuse := func(status int) { http.Error(w, Fail(status, http.StatusText(status)).Body, status) }
	model, texts, key, err := decodeEmbeddings(r)
	e.texts = append(e.texts, texts...)
	switch {
	case err != nil || model == "" || len(texts) == 0 || len(texts) > 100 || slices.Contains(texts, ""):
		refuse(http.StatusBadRequest)
		return
	case key != Key:
		refuse(http.StatusUnauthorized)
		return
	case e.status != 0:
		refuse(e.status)
		return
	}
	item, whole := `{"values":%[2]s}`, `{"embeddings":[%s]}`
	switch r.URL.Path {
	case "/v1/embeddings":
		item, whole = `{"index":%d,"embedding":%s}`, fmt.Sprintf(`{"data":[%%s],"usage":{"prompt_tokens":%d}}`, 10*len(texts))
	case "/api/embed":
		item = `%[2]s`
	}
	var items []string
	for i, text := range texts {
		vector, _ := codec.Marshal(e.vector(model, text))
		items = append(items, fmt.Sprintf(item, i, vector))
	}
	if r.URL.Path == "/v1/embeddings" {
		// A client must order the items by their index.
		slices.Reverse(items)
	}
	fmt.Fprintf(w, whole, strings.Join(items, ","))
}

func decodeEmbeddings(r *http.Request) (model string, texts []string, key string, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return "", nil, "", err
	}
	if r.URL.Path == "/v1/embeddings" || r.URL.Path == "/api/embed" {
		var req struct {
			Model string   `json:"model"`
			Input []string `json:"input"`
		}
		err = strict(body, &req)
		return req.Model, req.Input, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), err
	}
	var batch struct {
		Requests []struct {
			Model    string `json:"model"`
			TaskType string `json:"taskType"`
			Content  struct {
				Parts [1]struct {
					Text string `json:"text"`
				} `json:"parts"`
			} `json:"content"`
		} `json:"requests"`
	}
	err = strict(body, &batch)
	for _, req := range batch.Requests {
		if r.URL.Path != "/v1beta/"+req.Model+":batchEmbedContents" || req.TaskType != "RETRIEVAL_QUERY" && req.TaskType != "RETRIEVAL_DOCUMENT" {
			err = fmt.Errorf("%s does not serve %s for %s", r.URL.Path, req.Model, req.TaskType)
		}
		model, texts = strings.TrimPrefix(req.Model, "models/"), append(texts, req.Content.Parts[0].Text)
	}
	return model, texts, r.Header.Get("X-Goog-Api-Key"), err
}
