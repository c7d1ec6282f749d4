package encoder

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/chela-agent/chela/internal/base/codec"
)

// maxHeaderBytes is far above what the list of a model's tensors takes.
const maxHeaderBytes = 1 << 20

// weights are a file of safetensors with 16-bit "brain" floats.
type weights struct {
	file    io.ReaderAt
	tensors map[string]tensor
	// start is where the values begin.
	start int64
	// err is the first failure of [weights.matrix].
	err error
}

type tensor struct {
	Type    string   `json:"dtype"`
	Offsets [2]int64 `json:"data_offsets"`
}

func openWeights(file io.ReaderAt) (*weights, error) {
	var length uint64
	if err := binary.Read(io.NewSectionReader(file, 0, 8), binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	header := make([]byte, min(length, maxHeaderBytes))
	if _, err := file.ReadAt(header, 8); err != nil {
		return nil, err
	}
	w := &weights{file: file, start: 8 + int64(len(header))}
	return w, codec.Unmarshal(header, &w.tensors)
}

// readRow fills values with one row of a tensor.
func (w *weights) readRow(name string, row int, values []float32) error {
	t, raw := w.tensors[name], make([]byte, 2*len(values))
	offset := t.Offsets[0] + int64(row*len(raw))
	if t.Type != "BF16" || offset+int64(len(raw)) > t.Offsets[1] {
		return fmt.Errorf("the tensor %s is missing, or of another type or size", name)
	}
	_, err := w.file.ReadAt(raw, w.start+offset)
	for i := range values {
		values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(raw[2*i:])) << 16)
	}
	return err
}

// matrix reads the first rows of a tensor. Its columns must need no padding.
func (w *weights) matrix(name string, rows, columns int) matrix {
	m := newMatrix(rows, columns)
	w.err = cmp.Or(w.err, w.readRow(name, 0, m.values[:rows*columns]))
	return m
}

func (w *weights) vector(name string, length int) []float32 {
	values := make([]float32, length)
	w.err = cmp.Or(w.err, w.readRow(name, 0, values))
	return values
}
