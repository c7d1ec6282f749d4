package memory

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/need"
)

// BenchmarkLargeMemory times whole searches, with opening the index and checking every
// file for edits, over 1,000 notes of 100 chunks. A chunk has 60 of 50,000 words, drawn
// by Zipf's law, so the commonest are in nearly all. None is a stop word.
func BenchmarkLargeMemory(b *testing.B) {
	f, random := newFixture(b), rand.New(rand.NewPCG(1, 1))
	f.ChunkTokens = 400 // A section is then one passage.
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
			reportPercentiles(b, times)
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

// BenchmarkRecall times what recall adds to a turn. The small memory is the hard set, and the
// large one has 50 more copies of its notes and conversations as notes.
func BenchmarkRecall(b *testing.B) {
	measure := func(b *testing.B, f *fixture, name string, finds bool, texts ...string) {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			f.recalled(texts[0])
			for i := 0; b.Loop(); i++ {
				began := time.Now()
				found := f.recalled(texts[i%len(texts)]) != ""
				if took := time.Since(began); found == finds {
					times = append(times, took)
				}
			}
			reportPercentiles(b, times)
		})
	}
	measure(b, newFixture(b), "empty", false, "Tell me a joke about penguins")
	for _, size := range []string{"small", "large"} {
		f := newFixture(b)
		questions, _ := f.loadHardSet()
		set, _, _ := strings.Cut(f.content("testdata/recall_hard.txt"), "\n@ questions")
		_, set, _ = strings.Cut(set, "\n@ ")
		for i := 0; size == "large" && i < 50; i++ {
			f.write(fmt.Sprintf("memory/copy%d.md", i), strings.ReplaceAll(set, "\n", "\n\n"))
		}
		for i := range 40 {
			// An index grows turn by turn.
			f.chat("daily", noon, fmt.Sprint("message ", i))
			require.NoError(b, f.keepUp(b.Context(), chore{}))
		}
		// Notes that have just been written are read again at each search.
		require.NoError(b, filepath.WalkDir(f.scope.Dir, func(path string, _ fs.DirEntry, _ error) error {
			return os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))
		}))
		var texts []string
		for _, q := range questions {
			if q.kind != "time" {
				texts = append(texts, q.text)
			}
		}
		status, err := f.Status(b.Context(), f.scope)
		require.NoError(b, err)
		b.Logf("the %s memory has %d passages", size, status.Chunks)
		measure(b, f, size+"/keywords/nothing", false, texts...)
		measure(b, f, size+"/keywords/something", true, texts...)
		if need.Full() {
			f.useRealModel()
			measure(b, f, size+"/meaning/nothing", false, texts...)
			measure(b, f, size+"/meaning/something", true, texts...)
		}
	}
}

func reportPercentiles(b *testing.B, times []time.Duration) {
	require.NotEmpty(b, times)
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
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
