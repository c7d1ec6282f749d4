package provider

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/gemini"
	"github.com/chela-agent/chela/internal/provider/ollama"
	"github.com/chela-agent/chela/internal/provider/openai"
	"github.com/chela-agent/chela/internal/provider/responses"
	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/turn"
)

// Embedder returns the embedding model named "provider/model". It contacts no one.
// There is no failover, since another model's vectors would be of no use.
func (r *Registry) Embedder(ref string) (llm.Embedder, error) {
	m, err := r.model(ref)
	if err != nil {
		return nil, err
	}
	e := &embedder{Endpoint: m.endpoint}
	e.Key = m.keys[0]
	e.Timeouts = wire.Timeouts{FirstByte: 2 * time.Minute, Idle: time.Minute, Total: 3 * time.Minute}
	switch e.Model.API {
	case openai.API, responses.API:
		e.call = e.callOpenAI
	case ollama.API:
		e.call = e.callOllama
	case gemini.API:
		e.call = e.callGemini
	default:
		return nil, turn.Notice(fmt.Sprintf("The provider %s serves no embeddings. Name an OpenAI-compatible one, ollama or google.", e.Model.Provider))
	}
	return e, nil
}

type embedder struct {
	wire.Endpoint
	call func(context.Context, llm.Purpose, []string) (llm.Embeddings, error)
}

func (e *embedder) Space() string { return e.BaseURL + " " + e.Model.Model }

func (e *embedder) Embed(ctx context.Context, purpose llm.Purpose, texts []string) (llm.Embeddings, error) {
	result, err := e.call(ctx, purpose, texts)
	if err != nil {
		return llm.Embeddings{}, err
	}
	unusable := func(v []float32) bool {
		return len(v) != len(result.Vectors[0]) || !slices.ContainsFunc(v, func(x float32) bool { return x != 0 })
	}
	if len(result.Vectors) != len(texts) || slices.ContainsFunc(result.Vectors, unusable) {
		return llm.Embeddings{}, e.Fail(llm.BadRequest, "it did not return one vector for each text; check that it is an embedding model")
	}
	return result, nil
}

type embedRequest struct {
	Model string   `json:"model"`
	Input []string `json:"input"`
}

func (e *embedder) callOpenAI(ctx context.Context, _ llm.Purpose, texts []string) (llm.Embeddings, error) {
	type item struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	}
	var reply struct {
		Data  []item `json:"data"`
		Usage struct {
			Tokens int `json:"prompt_tokens"`
		} `json:"usage"`
	}
	err := e.Query(ctx, "/embeddings", embedRequest{e.Model.Model, texts}, &reply)
	slices.SortStableFunc(reply.Data, func(a, b item) int { return a.Index - b.Index })
	result := llm.Embeddings{Tokens: reply.Usage.Tokens}
	for _, item := range reply.Data {
		result.Vectors = append(result.Vectors, item.Embedding)
	}
	return result, err
}

func (e *embedder) callOllama(ctx context.Context, _ llm.Purpose, texts []string) (llm.Embeddings, error) {
	var reply struct {
		Vectors [][]float32 `json:"embeddings"`
		Tokens  int         `json:"prompt_eval_count"`
	}
	err := e.Query(ctx, "/api/embed", embedRequest{e.Model.Model, texts}, &reply)
	return llm.Embeddings(reply), err
}

func (e *embedder) callGemini(ctx context.Context, purpose llm.Purpose, texts []string) (result llm.Embeddings, err error) {
	type part struct {
		Text string `json:"text"`
	}
	type content struct {
		Parts []part `json:"parts"`
	}
	type request struct {
		Model    string  `json:"model"`
		Content  content `json:"content"`
		TaskType string  `json:"taskType"`
	}
	var batch struct {
		Requests []request `json:"requests"`
	}
	id, task := strings.TrimPrefix(e.Model.Model, "models/"), "RETRIEVAL_DOCUMENT"
	if purpose == llm.ForQuery {
		task = "RETRIEVAL_QUERY"
	}
	for _, text := range texts {
		batch.Requests = append(batch.Requests, request{"models/" + id, content{[]part{{text}}}, task})
	}
	var reply struct {
		Embeddings []struct {
			Values []float32 `json:"values"`
		} `json:"embeddings"`
	}
	err = e.Post(ctx, "/models/"+url.PathEscape(id)+":batchEmbedContents", e.KeyHeader("X-Goog-Api-Key", ""), batch, func(resp *http.Response) error {
		return json.UnmarshalRead(resp.Body, &reply)
	})
	for _, embedding := range reply.Embeddings {
		result.Vectors = append(result.Vectors, embedding.Values)
	}
	return result, err
}
