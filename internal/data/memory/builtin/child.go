package builtin

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/data/memory/encoder"
)

const (
	childMemory = 400 << 20
	// maxTextBytes is more than the model reads.
	maxTextBytes = 8 << 10
)

// The child writes one byte once it has loaded the model in a folder. It then answers each text,
// which comes after its length, with a vector. It ends with its input, and so with its parent.
var child = reexec.Register(reexec.Role{Name: "chela-embed", Main: func(args []string) int {
	go reexec.Limit(childMemory, math.MaxInt64)
	if len(args) != 1 {
		reexec.Quit(errors.New("give the model's folder"))
	}
	e, err := load(args[0])
	if err != nil {
		reexec.Quit(err)
	}
	// Parsing has left more garbage than the model takes.
	debug.FreeOSMemory()
	debug.SetGCPercent(25)
	if err := serve(e.Encode, bufio.NewReader(os.Stdin), os.Stdout); !errors.Is(err, io.EOF) {
		reexec.Quit(err)
	}
	return 0
}})

// load leaves the weights open for as long as the process lives.
func load(dir string) (*encoder.Encoder, error) {
	tokenizer, err := os.ReadFile(filepath.Join(dir, tokenizerFile))
	if err != nil {
		return nil, err
	}
	weights, err := os.Open(filepath.Join(dir, weightsFile))
	if err != nil {
		return nil, err
	}
	return encoder.Load(weights, tokenizer)
}

func serve(encode func(string) ([]float32, error), in io.Reader, out io.Writer) error {
	if _, err := out.Write([]byte{1}); err != nil {
		return err
	}
	for {
		var length uint16
		if err := binary.Read(in, binary.LittleEndian, &length); err != nil {
			return err
		}
		text := make([]byte, length)
		if _, err := io.ReadFull(in, text); err != nil {
			return err
		}
		vector, err := encode(string(text))
		if err != nil {
			return err
		}
		if err := binary.Write(out, binary.LittleEndian, vector); err != nil {
			return err
		}
	}
}
