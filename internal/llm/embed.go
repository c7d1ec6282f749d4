package llm

import "context"

// An Embedder turns texts into vectors. It is safe for concurrent use.
type Embedder interface {
	Info() Info
	// Space names the vectors' space. Those of different spaces cannot be compared.
	Space() string
	// Embed returns one vector for each text, in order, all of one length and none zero.
	Embed(ctx context.Context, purpose Purpose, texts []string) (Embeddings, error)
}

// A Purpose says which side of a search a text is on.
type Purpose int

// The purposes.
const (
	ForPassage Purpose = iota
	ForQuery
)

// Embeddings are the result of one call.
type Embeddings struct {
	Vectors [][]float32
	// Tokens is zero if the service does not count them.
	Tokens int
}
