package index

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
)

// A Vector is an embedding as sqlite-vec reads it.
type Vector []byte

func pack(values []float32) (v Vector) {
	for _, value := range values {
		v = binary.LittleEndian.AppendUint32(v, math.Float32bits(value))
	}
	return v
}

// UseSpace names the model of all vectors from now on, and drops those of another.
func (x *Index) UseSpace(space string) error {
	var current string
	if err := x.db.QueryRow(`SELECT space FROM summary`).Scan(&current); err != nil || current == space {
		return err
	}
	return x.atomically(func() error { return errors.Join(x.dropVectors(), x.exec(`UPDATE summary SET space = ?`, space)) })
}

// useDimensions notices a model that was swapped behind its name.
func (x *Index) useDimensions(n int) error {
	var current int
	if err := x.db.QueryRow(`SELECT dimensions FROM summary`).Scan(&current); err != nil || current == n {
		return err
	}
	return errors.Join(x.dropVectors(), x.exec(`UPDATE summary SET dimensions = ?`, n))
}

func (x *Index) dropVectors() error {
	return x.exec(`DELETE FROM vectors; DELETE FROM queries; UPDATE chunks SET embedded = 0 WHERE embedded`)
}

// Unembedded returns the newest n chunks that have no vector.
func (x *Index) Unembedded(n int) ([]Chunk, error) {
	return list(x, chunkColumns, `SELECT `+chunkFields+` FROM chunks c WHERE embedded = 0 ORDER BY id DESC LIMIT ?`, n)
}

// PutVectors stores a vector for each chunk.
func (x *Index) PutVectors(chunks []Chunk, vectors [][]float32) error {
	return x.atomically(func() error {
		err := x.useDimensions(len(vectors[0]))
		for i, c := range chunks {
			err = errors.Join(err,
				x.exec(`INSERT OR REPLACE INTO vectors VALUES (?, ?)`, c.ID, []byte(pack(vectors[i]))),
				x.exec(`UPDATE chunks SET embedded = 1 WHERE id = ?`, c.ID))
		}
		return err
	})
}

// CachedQuery returns the vector of an earlier query, or nil.
func (x *Index) CachedQuery(query string) (Vector, error) {
	digest := sha256.Sum256([]byte(query))
	found, err := list(x, scalar[[]byte], `SELECT vector FROM queries WHERE digest = ?`, digest[:])
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// CacheQuery stores a query's vector among the newest keep, and returns it.
func (x *Index) CacheQuery(query string, values []float32, keep int) (Vector, error) {
	digest, vector := sha256.Sum256([]byte(query)), pack(values)
	return vector, x.atomically(func() error {
		return errors.Join(
			x.useDimensions(len(values)),
			x.exec(`INSERT OR REPLACE INTO queries (digest, vector) VALUES (?, ?)`, digest[:], []byte(vector)),
			x.exec(`DELETE FROM queries WHERE id <= (SELECT max(id) FROM queries) - ?`, keep))
	})
}
