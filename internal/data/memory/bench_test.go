package memory

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkLargeMemory times whole searches, with opening the index and checking every
// file for edits, over 1,000 notes of 100 chunks. A chunk has 60 of 50,000 words, drawn
// by Zipf's law, so the commonest are in nearly all. None is a stop word.
func BenchmarkLargeMemory(b *testing.B) {
	f, random := newFixture(b), rand.New(rand.NewPCG(1, 1))
	zipf := rand.NewZipf(random, 1.05, 1, 49_999)
	words := func(n int, rank func() uint64) string {
		var text strings.Builder
		for range n {
			fmt.Fprintf(&text, "w%d ", rank())
		}
		return text.String()
	}
	section := func() string { return "# " + words(3, zipf.Uint64) + "\n" + words(57, zipf.Uint64) + "\n" }
	write := func(n int, sections []string) {
		name, past := fmt.Sprintf("memory/%d.md", n), time.Now().Add(-time.Hour)
		f.write(name, strings.Join(sections, ""))
		require.NoError(b, os.Chtimes(f.path(name), past, past))
	}
	notes := make([][]string, 1000)
	for n := range notes {
		for range 100 {
			notes[n] = append(notes[n], section())
		}
		write(n, notes[n])
	}
	began := time.Now()
	status, err := f.Status(b.Context(), f.scope)
	require.NoError(b, err)
	require.Equal(b, 100_000, status.Chunks)
	b.Logf("first indexing took %s", time.Since(began))

	// measure times what prepare returns.
	measure := func(name string, prepare func() func()) {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				run := prepare()
				began := time.Now()
				run()
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
		})
	}
	search := func(rank func() uint64) func() func() {
		return func() func() {
			query := words(1+random.IntN(6), rank)
			return func() { require.NotEmpty(b, f.search(query).Hits, query) }
		}
	}
	measure("search/natural", search(zipf.Uint64))
	measure("search/commonest", search(func() uint64 { return random.Uint64N(10) }))
	measure("search/common", search(func() uint64 { return 10 + random.Uint64N(490) }))
	edit := func(sections int) func() func() {
		return func() func() {
			n := random.IntN(len(notes))
			for _, i := range random.Perm(100)[:sections] {
				notes[n][i] = section()
			}
			write(n, notes[n])
			return func() { require.NoError(b, f.with(b.Context(), f.scope, func(*open) error { return nil })) }
		}
	}
	measure("reindex/one-section", edit(1))
	measure("reindex/whole-file", edit(100))
}

// BenchmarkVectors times whole searches of 10,000 passages with 384 dimensions.
func BenchmarkVectors(b *testing.B) {
	f := newFixture(b)
	f.Embedder = &scattering{dimensions: 384}
	var text strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&text, "# passage\nw%d\n", i)
	}
	f.write("memory/a.md", text.String())
	status, err := f.Reindex(b.Context(), f.scope, false)
	require.NoError(b, err)
	require.Equal(b, 10_000, status.Embedded)
	for b.Loop() {
		require.NotEmpty(b, f.search("w7").Hits)
	}
}
