package memory

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	chunksPerCall = 16
	// A search waits this long for its query's vector, and embeds new chunks for
	// about as long again.
	embedTimeout = 20 * time.Second
	// chunksPerSearch bounds what one search can cost.
	chunksPerSearch = 256
	// embedCooldown is how long searches leave a failing service alone.
	embedCooldown = time.Minute
)

var errSlow = errors.New("the embedding service is too slow")

// Builtin is the embedding model that runs on this machine.
type Builtin interface {
	llm.Embedder
	Installed() bool
	// Ready reports whether it is loaded. If not, it begins to load.
	Ready() bool
}

func (m *Memory) usesBuiltin() bool { return m.Builtin != nil && m.Builtin.Installed() }

// embedder returns nil for search by keywords alone.
func (m *Memory) embedder() llm.Embedder {
	if m.usesBuiltin() {
		return m.Builtin
	}
	return m.Embedder
}

// An outage is a failure of the embedding service, as opposed to one of the index.
type outage struct {
	cause string
	since time.Time
}

func (o *outage) Error() string { return o.cause }

// Problems reports what kept the latest search from getting embeddings.
func (m *Memory) Problems() []string {
	cause := m.SetupProblem
	if o := m.outage.Load(); o != nil {
		cause = o.cause
	}
	if cause == "" {
		return nil
	}
	return []string{"memory search cannot get embeddings and falls back on keywords; check agents.defaults.memorySearch: " + cause}
}

func (m *Memory) embed(ctx context.Context, purpose llm.Purpose, texts ...string) ([][]float32, error) {
	embedder := m.embedder()
	if embedder == nil {
		return nil, &outage{"the model has been removed", time.Now()}
	}
	result, err := embedder.Embed(ctx, purpose, texts)
	if err == nil {
		m.outage.Store(nil)
		return result.Vectors, nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, context.Cause(ctx)
	}
	failure := &outage{m.Secrets.Redact(err.Error()), time.Now()}
	m.outage.Store(failure)
	m.Log.Warn("cannot get embeddings", "error", err)
	return nil, failure
}

func (m *Memory) embedPassages(ctx context.Context, chunks []index.Chunk) ([][]float32, error) {
	texts := make([]string, len(chunks))
	for i, c := range chunks {
		// A secret may have become known after the chunk was indexed.
		texts[i] = m.Secrets.Redact(c.Text)
	}
	return m.embed(ctx, llm.ForPassage, texts...)
}

// prepareVectors returns the query's vector, if it can be had, and catches up with
// new chunks. degraded says what is missing.
func (o *open) prepareVectors(ctx context.Context, query string) (vector index.Vector, degraded string, err error) {
	if vector, err = o.index.CachedQuery(query); err != nil {
		return nil, "", err
	}
	share := chunksPerSearch
	if o.usesBuiltin() && turn.From(ctx) != nil {
		// A turn waits neither for the model to load, nor for a backlog that upkeep will clear.
		if share = chunksPerCall; !o.Builtin.Ready() {
			loading := &outage{cause: "the model for search by meaning is still loading; search again if this lacks the answer"}
			return vector, cmp.Or(o.outage.Load(), loading).cause, nil
		}
	}
	if last := o.outage.Load(); last != nil && time.Since(last.since) < embedCooldown {
		return vector, last.cause, nil
	}
	if vector == nil {
		vector, err = o.embedQuery(ctx, query)
	}
	done := false
	if err == nil {
		done, err = o.embedChunks(ctx, share)
	}
	if failure, ok := errors.AsType[*outage](err); ok {
		return vector, failure.cause, nil
	}
	if !done {
		degraded = "some passages have no embedding yet; later searches or `chela memory reindex` add them"
	}
	return vector, degraded, err
}

func (o *open) embedQuery(ctx context.Context, query string) (index.Vector, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, embedTimeout, errSlow)
	defer cancel()
	vectors, err := o.embed(ctx, llm.ForQuery, query)
	if err != nil {
		return nil, err
	}
	return o.index.CacheQuery(query, vectors[0], o.CachedQueries)
}

// embedChunks does a share of the chunks that have no vector, newest first.
func (o *open) embedChunks(ctx context.Context, share int) (done bool, err error) {
	for began, count := time.Now(), 0; ; count += chunksPerCall {
		chunks, err := o.index.Unembedded(chunksPerCall)
		if err != nil || len(chunks) == 0 || count >= share || time.Since(began) > embedTimeout {
			return len(chunks) == 0, err
		}
		vectors, err := o.embedPassages(ctx, chunks)
		if err == nil {
			err = o.index.PutVectors(chunks, vectors)
		}
		if err != nil {
			return false, err
		}
	}
}
