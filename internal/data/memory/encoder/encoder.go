// Package encoder turns a text into a vector with granite-embedding-107m-multilingual, which
// is an XLM-RoBERTa of six layers. It needs no cgo and no other program, so it runs wherever
// Chela does.
package encoder

import (
	"fmt"
	"io"
	"math"
	"slices"
)

// The model's shape, as its config.json has it.
const (
	layers, heads        = 6, 12
	width, hiddenWidth   = 384, 1536
	headWidth            = width / heads
	firstPosition        = 2
	normalizationEpsilon = 1e-12
)

// Dimensions is the length of a vector.
const Dimensions = width

// maxTokens is how much of a text is read.
const maxTokens = 512

// An Encoder is the model in memory, but for the vectors of its tokens. Those are nine tenths of
// the file, and each is read when it is needed.
type Encoder struct {
	tokenizer tokenizer
	weights   *weights
	// segment is added to every token.
	segment []float32
	norm    normalization
	layers  [layers]layer
}

type layer struct {
	query, key, value, merge, widen, narrow linear
	afterAttention, afterFeedForward        normalization
}

type linear struct {
	weights matrix
	bias    []float32
}

type normalization struct{ scale, bias []float32 }

// Load takes the model's model.safetensors, which must stay open, and its tokenizer.json.
func Load(safetensors io.ReaderAt, tokenizerJSON []byte) (*Encoder, error) {
	t, err := parseTokenizer(tokenizerJSON)
	if err != nil {
		return nil, fmt.Errorf("read the tokenizer: %w", err)
	}
	w, err := openWeights(safetensors)
	if err != nil {
		return nil, fmt.Errorf("read the weights: %w", err)
	}
	dense := func(name string, in, out int) linear {
		return linear{w.matrix(name+".weight", out, in), w.vector(name+".bias", out)}
	}
	norm := func(name string) normalization {
		return normalization{w.vector(name+".LayerNorm.weight", width), w.vector(name+".LayerNorm.bias", width)}
	}
	e := &Encoder{tokenizer: t, weights: w, segment: w.vector("embeddings.token_type_embeddings.weight", width), norm: norm("embeddings")}
	for i := range e.layers {
		in := fmt.Sprintf("encoder.layer.%d.", i)
		e.layers[i] = layer{
			query: dense(in+"attention.self.query", width, width), key: dense(in+"attention.self.key", width, width),
			value: dense(in+"attention.self.value", width, width), merge: dense(in+"attention.output.dense", width, width),
			widen: dense(in+"intermediate.dense", width, hiddenWidth), narrow: dense(in+"output.dense", hiddenWidth, width),
			afterAttention: norm(in + "attention.output"), afterFeedForward: norm(in + "output"),
		}
	}
	if w.err != nil {
		return nil, fmt.Errorf("read the weights: %w", w.err)
	}
	return e, nil
}

// Encode returns the vector of a text, which is that of its first token.
func (e *Encoder) Encode(text string) ([]float32, error) {
	tokens := e.tokenizer.tokens(text, maxTokens)
	x, position := newMatrix(len(tokens), width), make([]float32, width)
	for i, token := range tokens {
		if err := e.weights.readRow("embeddings.word_embeddings.weight", int(token), x.row(i)); err != nil {
			return nil, err
		}
		if err := e.weights.readRow("embeddings.position_embeddings.weight", firstPosition+i, position); err != nil {
			return nil, err
		}
		add(x.row(i), position)
		add(x.row(i), e.segment)
		e.norm.apply(x.row(i))
	}
	for _, l := range e.layers[:layers-1] {
		x = l.apply(x, x)
	}
	// Of the last layer, only the first token is wanted.
	return slices.Clone(e.layers[layers-1].apply(x.part(1, 0, width), x).row(0)), nil
}

// apply returns the next state of some tokens, which attend to all.
func (l layer) apply(some, all matrix) matrix {
	x := l.merge.apply(attend(l.query.apply(some), l.key.apply(all), l.value.apply(all)))
	l.afterAttention.applyToSum(x, some)
	hidden := l.widen.apply(x)
	for i := range hidden.rows {
		gelu(hidden.row(i))
	}
	next := l.narrow.apply(hidden)
	l.afterFeedForward.applyToSum(next, x)
	return next
}

func attend(queries, keys, values matrix) matrix {
	result := newMatrix(queries.rows, width)
	for from := 0; from < width; from += headWidth {
		head := func(m matrix) matrix { return m.part(m.rows, from, headWidth) }
		shares := head(queries).timesTransposed(head(keys))
		for i := range shares.rows {
			softmax(shares.row(i), 1/math.Sqrt(headWidth))
		}
		mixed := shares.timesTransposed(head(values).transposed())
		for i := range mixed.rows {
			copy(result.row(i)[from:], mixed.row(i))
		}
	}
	return result
}

func (l linear) apply(x matrix) matrix {
	y := x.timesTransposed(l.weights)
	for i := range y.rows {
		add(y.row(i), l.bias)
	}
	return y
}

// applyToSum adds residual to x, and normalizes each row.
func (n normalization) applyToSum(x, residual matrix) {
	for i := range x.rows {
		add(x.row(i), residual.row(i))
		n.apply(x.row(i))
	}
}

func (n normalization) apply(row []float32) {
	var mean, variance float64
	for _, v := range row {
		mean += float64(v) / width
	}
	for _, v := range row {
		variance += (float64(v) - mean) * (float64(v) - mean) / width
	}
	factor := 1 / math.Sqrt(variance+normalizationEpsilon)
	for i, v := range row {
		row[i] = float32((float64(v)-mean)*factor)*n.scale[i] + n.bias[i]
	}
}

func add(to, values []float32) {
	for i, v := range values {
		to[i] += v
	}
}

func gelu(row []float32) {
	for i, v := range row {
		row[i] = v / 2 * float32(1+math.Erf(float64(v)/math.Sqrt2))
	}
}

func softmax(row []float32, scale float64) {
	var sum float32
	highest := slices.Max(row)
	for i, v := range row {
		row[i] = float32(math.Exp(float64(v-highest) * scale))
		sum += row[i]
	}
	for i := range row {
		row[i] /= sum
	}
}
