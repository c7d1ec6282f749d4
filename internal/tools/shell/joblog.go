package shell

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/lazy"
)

const maxLogBytes = 1 << 20

// A jobLog keeps the end of a job's output. It is safe for concurrent use.
type jobLog struct {
	limit    int
	terminal bool

	mu   sync.Mutex
	data []byte
	// dropped counts the bytes before data, and seen those that unread has passed.
	dropped, seen int
	// grown, if someone waits, closes at the next write.
	grown chan struct{}
}

func (l *jobLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.data = append(l.data, p...)
	if extra := len(l.data) - l.limit; extra > 0 {
		l.data, l.dropped = l.data[extra:], l.dropped+extra
	}
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
	return len(p), nil
}

// changed returns a channel that closes when there is new output, as there may be already.
func (l *jobLog) changed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen < l.dropped+len(l.data) {
		now := make(chan struct{})
		close(now)
		return now
	}
	if l.grown == nil {
		l.grown = make(chan struct{})
	}
	return l.grown
}

// unread returns what has come since it was last called.
func (l *jobLog) unread() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, end := l.seen, len(l.data)
	// A character that has only begun waits for its end.
	for i := end - 1; i >= max(0, from-l.dropped, end-utf8.UTFMax); i-- {
		if utf8.RuneStart(l.data[i]) {
			if !utf8.FullRune(l.data[i:]) {
				end = i
			}
			break
		}
	}
	l.seen = l.dropped + end
	return l.text(from, end)
}

func (l *jobLog) all() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text(0, len(l.data))
}

var escapes = lazy.Regexp(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[ -/]*[0-~])|[\x00\x07\x0e\x0f]`)

func (l *jobLog) text(from, end int) string {
	text := string(l.data[max(0, from-l.dropped):end])
	if l.terminal {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(escapes().ReplaceAllString(text, ""))
	}
	if from < l.dropped {
		text = fmt.Sprintf("[%d bytes of output were dropped]\n%s", l.dropped-from, text)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
