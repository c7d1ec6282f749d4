package index

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
)

// A Vector is an embedding as sqlite-vec reads it.
type Vector []byte

// Pack returns a vector of values.
func Pack(values []float32) (v Vector) {
	for _, value := range values {
		v = binary.LittleEndian.AppendUint32(v, math.Float32bits(value))
	}
	return v
}

func (v Vector) unpack() (values []float32) {
	for ; len(v) >= 4; v = v[4:] {
		values = append(values, math.Float32frombits(binary.LittleEndian.Uint32(v)))
	}
	return values
}

// CachedQuery returns the vector of an earlier query, or nil.
func (x *Index) CachedQuery(query string) (Vector, error) {
	digest := sha256.Sum256([]byte(query))
	return x.cachedQuery(digest[:])
}

// CacheQuery stores a query's vector among the newest keep, and returns it.
func (x *Index) CacheQuery(query string, values []float32, keep int) (Vector, error) {
	digest, vector := sha256.Sum256([]byte(query)), Pack(values)
	return vector, x.cacheQuery(digest[:], vector, keep)
}
