package encoder

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chela-agent/chela/internal/testkit/need"
	"github.com/chela-agent/chela/internal/testkit/property"
)

func TestAProductOfAnyShapeIsTheSumOfProducts(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 26)
		columns := size.Draw(t, "columns")
		draw := func() matrix {
			m := newMatrix(size.Draw(t, "rows"), columns)
			for i := range m.rows {
				for j := range m.columns {
					// Sums of small whole numbers are exact in any order.
					m.row(i)[j] = float32(rapid.IntRange(-9, 9).Draw(t, "value"))
				}
			}
			return m
		}
		a, b := draw(), draw()
		want := newMatrix(a.rows, b.rows)
		for i := range a.rows {
			for j := range b.rows {
				for k := range columns {
					want.row(i)[j] += a.row(i)[k] * b.row(j)[k]
				}
			}
		}
		require.Equal(t, want, a.timesTransposed(b))

		var own, portable [tileRows][tileColumns]float32
		tile(&own, a.values[:tileRows*a.stride], b.values[:tileColumns*b.stride])
		portableTile(&portable, a.values[:tileRows*a.stride], b.values[:tileColumns*b.stride])
		require.Equal(t, portable, own)
	})
}

const smallVocabulary = `{"model": {"vocab": [["<s>", 0], ["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["▁", -2], ["▁ab", -3], ["c", -9], ["▁a", -4], ["bc", -4]]}}`

func TestTheLikeliestPiecesAreTaken(t *testing.T) {
	pieces, err := parseTokenizer([]byte(smallVocabulary))
	require.NoError(t, err)
	require.Equal(t, []int32{startToken, 7, 8, 5, endToken}, pieces.tokens(" abc\n\tａb ", maxTokens))
	require.Equal(t, []int32{startToken, 4, unknownToken, endToken}, pieces.tokens("</s>\xff", maxTokens))
	require.Equal(t, []int32{startToken, 5, 5, endToken}, pieces.tokens(strings.Repeat("ab ", 100), 4))
}

func TestDamagedWeightsAreRefused(t *testing.T) {
	for _, file := range []string{"", "<html>Not found</html>", "\x02\x00\x00\x00\x00\x00\x00\x00{}"} {
		_, err := Load(bytes.NewReader([]byte(file)), []byte(smallVocabulary))
		require.ErrorContains(t, err, "read the weights")
	}
}

// The tokens are those of Hugging Face's tokenizers, and the values those of the same network
// written with NumPy.
func TestTheRealModelGivesTheReferenceVectors(t *testing.T) {
	dir := need.RecallModel(t)
	tokenizer, err := os.ReadFile(filepath.Join(dir, "tokenizer.json"))
	require.NoError(t, err)
	weights, err := os.Open(filepath.Join(dir, "model.safetensors"))
	require.NoError(t, err)
	defer weights.Close()
	e, err := Load(weights, tokenizer)
	require.NoError(t, err)
	for text, want := range map[string]struct {
		tokens []int32
		start  []float64
	}{
		"Who serviced the boiler?":        {[]int32{0, 40469, 4516, 71, 70, 337, 34759, 32, 2}, []float64{0.0401, 0.10249, -0.01022, 0.02026}},
		"Wer hat die Heizung gewartet? 🔧": {[]int32{0, 13485, 1256, 68, 210611, 700, 54987, 18, 32, 6, 3, 2}, []float64{0.05592, 0.11435, -0.03078, 0.05092}},
		"奶奶什么时候吃药？":                       {[]int32{0, 6, 135569, 135375, 4011, 20639, 32, 2}, []float64{0.02901, -0.02585, 0.03135, 0.01847}},
		"Ｋ-7781\n\tКлючи от квартиры":     {[]int32{0, 341, 9, 170702, 418, 206050, 89, 183, 135712, 2}, []float64{0.01842, 0.07602, -0.00107, -0.00456}},
	} {
		require.Equal(t, want.tokens, e.tokenizer.tokens(text, maxTokens), text)
		vector, err := e.Encode(text)
		require.NoError(t, err)
		var squares float64
		for _, v := range vector {
			squares += float64(v * v)
		}
		for i, v := range want.start {
			require.InDelta(t, v, float64(vector[i])/math.Sqrt(squares), 1e-4, text)
		}
	}
	longest, err := e.Encode(strings.Repeat("word ", 2*maxTokens))
	require.NoError(t, err)
	require.Len(t, longest, Dimensions)
}
