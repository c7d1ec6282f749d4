package index

import "errors"

// cosine returns an expression for the cosine of the column vector and $1, which is NULL
// where there is none. Vectors are stored as arrays, so pgvector may be added at any time.
func (p *Postgres) cosine(vector Vector) (string, error) {
	expression := `(SELECT sum(a * b) / nullif(sqrt(sum(a * a) * sum(b * b)), 0) FROM (SELECT unnest(vector)::float8, unnest($1::real[])::float8) AS v (a, b))`
	if vector != nil && p.pgvector.Load() == nil {
		// This fails where the extension is absent or takes a superuser.
		_ = p.exec(`CREATE EXTENSION IF NOT EXISTS vector`)
		found, err := list(p, scalar[string], `
			SELECT coalesce((SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector' AND has_schema_privilege(extnamespace, 'USAGE')), '')`)
		if err != nil {
			return "", err
		}
		p.pgvector.Store(&found[0])
	}
	if schema := p.pgvector.Load(); schema != nil && *schema != "" {
		expression = `nullif(1 - ` + *schema + `.cosine_distance(vector::` + *schema + `.vector, $1::real[]::` + *schema + `.vector), 'NaN')`
	}
	return `CASE WHEN cardinality(vector) = cardinality($1::real[]) THEN ` + expression + ` END`, nil
}

func (x *postgresIndex) UseSpace(space string) error {
	if space == x.space {
		return nil
	}
	err := x.transact(func(t *transaction) {
		t.scan([]any{new(int64)}, `UPDATE memory_indexes SET space = $2 WHERE id = $1 AND space <> $2 RETURNING id`, x.id, space)
		x.dropVectors(t)
	})
	if err == nil {
		x.space = space
	}
	return err
}

func (x *postgresIndex) dropVectors(t *transaction) {
	t.exec(`UPDATE memory_vectors SET vector = NULL WHERE home = $1 AND vector IS NOT NULL`, x.id)
	t.exec(`DELETE FROM memory_queries WHERE home = $1`, x.id)
}

// withVectors runs f to store vectors of a length. It heeds no revision, since a chunk's
// id is never used again, and embeddings have been paid for.
func (x *postgresIndex) withVectors(dimensions int, f func(*transaction)) error {
	return x.transact(func(t *transaction) {
		var current int
		t.scan([]any{&current}, `SELECT dimensions FROM memory_indexes WHERE id = $1 AND space = $2 FOR NO KEY UPDATE`, x.id, x.space)
		if errors.Is(t.err, errConcurrentUpdate) {
			t.err = errors.New("another node has just rebuilt this memory's index, or uses another embedding model; try again, with the same config on all nodes")
		}
		if current != dimensions {
			x.dropVectors(t)
			t.exec(`UPDATE memory_indexes SET dimensions = $2 WHERE id = $1`, x.id, dimensions)
		}
		f(t)
	})
}

func (x *postgresIndex) Unembedded(n int) ([]Chunk, error) {
	return list(x, chunkColumns, `
		SELECT `+chunkFields+` FROM memory_chunks c
		WHERE home = $1 AND id = ANY (ARRAY (SELECT id FROM memory_vectors WHERE home = $1 AND vector IS NULL ORDER BY id DESC LIMIT $2)) ORDER BY id DESC`, x.id, n)
}

func (x *postgresIndex) PutVectors(chunks []Chunk, vectors [][]float32) error {
	return x.withVectors(len(vectors[0]), func(t *transaction) {
		for i, c := range chunks {
			t.exec(`UPDATE memory_vectors SET vector = $3 WHERE home = $1 AND id = $2`, x.id, c.ID, vectors[i])
		}
	})
}

func (x *postgresIndex) VectorOf(id int64) (Vector, error) {
	values, err := list(x, scalar[float32], `SELECT unnest(vector) FROM memory_vectors WHERE home = $1 AND id = $2`, x.id, id)
	return Pack(values), err
}

func (x *postgresIndex) cachedQuery(digest []byte) (Vector, error) {
	found, err := list(x, scalar[[]byte], `SELECT vector FROM memory_queries WHERE home = $1 AND digest = $2`, x.id, digest)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

func (x *postgresIndex) cacheQuery(digest []byte, vector Vector, keep int) error {
	return x.withVectors(len(vector)/4, func(t *transaction) {
		t.exec(`INSERT INTO memory_queries (home, digest, vector) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, x.id, digest, []byte(vector))
		t.exec(`DELETE FROM memory_queries WHERE home = $1 AND id <= (SELECT id FROM memory_queries WHERE home = $1 ORDER BY id DESC OFFSET $2 LIMIT 1)`, x.id, keep)
	})
}
