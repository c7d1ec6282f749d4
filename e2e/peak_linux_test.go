package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

// A load is a gateway whose peak of resident memory is checked.
type load struct {
	*install
	process *process
	client  *rpc.Client
}

func (l *load) start() {
	l.process = l.gateway()
	holder, err := home.FindHolder(l.home)
	require.NoError(l.t, err)
	l.client = &rpc.Client{URL: holder.URL, Token: holder.Token, HTTP: http.DefaultClient}
}

func (l *load) dial(path, token string) (conn *websocket.Conn) {
	l.await("a connection", func() bool {
		conn, _, _ = websocket.Dial(l.t.Context(), l.client.URL+path, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}) //nolint:bodyclose // Dial closes the body.
		return conn != nil
	})
	l.t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

func (l *load) peakMB() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.process.Process.Pid))
	require.NoError(l.t, err)
	kB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(l.t, err)
	return kB * 1024 / 1_000_000
}

// together sends a message in each of n sessions at once. Each reply must contain want.
func (l *load) together(n int, p gateway.RunParams, want string) {
	var all sync.WaitGroup
	for i := range n {
		p.Session = fmt.Sprint("s", i)
		own := p
		all.Go(func() {
			result, err := gateway.AgentRun.Call(l.t.Context(), l.client, own)
			assert.NoError(l.t, err)
			assert.Contains(l.t, result.Text, want)
		})
	}
	all.Wait()
}

// callTools has the model make calls, and then repeat the end of the last result.
func (l *load) callTools(calls func(n int) []llm.Call) {
	var mu sync.Mutex
	var n int
	l.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		if text := r.Last().Text; fakemodel.Unstamped(text) != "go" {
			return fakemodel.Say("got " + text[max(len(text)-200, 0):])
		}
		mu.Lock()
		defer mu.Unlock()
		n++
		return fakemodel.Reply{Calls: calls(n)}
	})
}

func toolCall(name, format string, args ...any) llm.Call {
	return llm.Call{Name: name, Args: fmt.Sprintf(format, args...)}
}

// grainyPhoto returns a JPEG that takes about as many bytes as a camera's.
func grainyPhoto(t *testing.T, width, height int) []byte {
	photo := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420)
	_, _ = rand.NewChaCha8([32]byte{}).Read(photo.Y)
	var data bytes.Buffer
	require.NoError(t, jpeg.Encode(&data, photo, &jpeg.Options{Quality: 70}))
	return data.Bytes()
}

// sendFromEight has eight members send a document, and returns what the model was asked.
func (l *load) sendFromEight(data []byte, mime string) []fakemodel.Request {
	file := l.telegram.Upload(data)
	for user := range int64(8) {
		l.telegram.Push(2001+user, fmt.Sprintf(`"document":{%s,"file_name":"it","mime_type":%q}`, file, mime))
	}
	l.start()
	for user := range int64(8) {
		require.Contains(l.t, l.replies(2001+user, 1)[0], "saved as")
	}
	return l.model.Requests()
}

func TestPeakMemory(t *testing.T) {
	t.Parallel()
	const settings = withVision + `channels: { telegram: { allowFrom: ["2001", "2002", "2003", "2004", "2005", "2006", "2007", "2008"] } }`
	begin := gateway.RunParams{Message: "go"}
	log := "first\n" + strings.Repeat(strings.Repeat("x", 63)+"\n", 60<<14)
	photo := grainyPhoto(t, 4000, 3000)
	run := func(name string, mostMB int, f func(t *testing.T, l *load)) {
		t.Run(name, func(t *testing.T) {
			l := &load{install: loneInstall(t, settings)}
			f(t, l)
			t.Log("peak:", l.peakMB(), "MB")
			require.LessOrEqual(t, l.peakMB(), mostMB)
		})
	}

	run("eight reads of a log", 120, func(_ *testing.T, l *load) {
		l.write("workspace/log", log)
		l.callTools(func(int) (calls []llm.Call) {
			for i := range 8 {
				calls = append(calls, toolCall("read", `{"path":"log","offset":%d,"limit":10}`, 1+i*1000))
			}
			return calls
		})
		l.start()
		l.together(1, begin, "983041 lines in all")
	})

	run("eight sessions read and search one line", 120, func(_ *testing.T, l *load) {
		l.write("workspace/line", "needle"+strings.Repeat("x", 60<<20))
		l.callTools(func(int) []llm.Call {
			return []llm.Call{toolCall("grep", `{"pattern":"needle"}`), toolCall("read", `{"path":"line"}`)}
		})
		l.start()
		l.together(8, begin, "The line goes on")
	})

	run("sessions change a log", 400, func(t *testing.T, l *load) {
		l.write("workspace/log", "a1\na2\na3\nb1\nb2\nb3\n"+log)
		l.callTools(func(n int) []llm.Call {
			return []llm.Call{
				toolCall("edit", `{"path":"log","oldText":"a%d","newText":"A"}`, n),
				toolCall("write", `{"path":"log","content":"last","append":true}`),
				toolCall("apply_patch", `{"input":"*** Begin Patch\n*** Update File: log\n@@\n-b%d\n+B\n*** End Patch"}`, n),
			}
		})
		l.start()
		l.together(3, begin, "Updated log")
		require.True(t, l.read("workspace/log") == "A\nA\nA\nB\nB\nB\n"+log+"last\nlast\nlast\n")
	})

	run("eight pictures of 67 megapixels", 120, func(t *testing.T, l *load) {
		var data bytes.Buffer
		require.NoError(t, (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&data, image.NewNRGBA(image.Rect(0, 0, 8192, 8192))))
		for _, request := range l.sendFromEight(data.Bytes(), "image/png") {
			require.Len(t, request.Last().Images, 1)
		}
	})

	run("eight pictures of 19 MB", 150, func(t *testing.T, l *load) {
		for _, request := range l.sendFromEight(noise(t, 2550), "image/png") {
			require.Len(t, request.Last().Images, 1)
		}
	})

	run("ten photos are read", 150, func(_ *testing.T, l *load) {
		var calls []llm.Call
		for i := range 10 {
			l.write(fmt.Sprintf("workspace/%d.jpg", i), string(photo))
			calls = append(calls, toolCall("read", `{"path":"%d.jpg"}`, i))
		}
		l.callTools(func(int) []llm.Call { return calls })
		l.start()
		l.together(1, begin, "got")
		l.together(1, gateway.RunParams{Message: "thanks"}, "thanks")
		l.requireImages(10)
	})

	run("ten unscaled photos are in history", 200, func(_ *testing.T, l *load) {
		l.store(10, llm.Message{Role: llm.User, Text: "look", Images: []llm.Image{{MIME: "image/jpeg", Data: photo}}})
		l.start()
		l.together(1, gateway.RunParams{Message: "thanks"}, "thanks")
		l.requireImages(10)
	})

	run("eight API requests with a picture", 400, func(t *testing.T, l *load) {
		// No answer comes until all have asked, so none may hold its body or its share meanwhile.
		var asked atomic.Int32
		allAsked := make(chan struct{})
		l.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if asked.Add(1) == 8 {
				close(allAsked)
			}
			select {
			case <-allAsked:
			case <-t.Context().Done():
			}
			return fakemodel.Echo(r)
		})
		l.start()
		url := "data:image/png;base64," + base64.StdEncoding.EncodeToString(noise(t, 2000))
		l.together(8, gateway.RunParams{Message: "look", Images: []string{url}}, "look")
		l.requireImages(1)
	})

	run("eight chats are sent a file of 49 MB", 400, func(t *testing.T, l *load) {
		var roles []string
		for user := range int64(8) {
			roles = append(roles, fmt.Sprintf(`"%d": "owner"`, 2001+user))
			l.telegram.Say(2001+user, "go")
		}
		l.write("chela.json", `{ $include: "base.json", session: { dmScope: "per-channel-peer" }, channels: { telegram: { userRoles: {`+strings.Join(roles, ",")+`} } } }`)
		l.write("workspace/big", log[:49_000_000])
		l.model.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("MEDIA:big") })
		l.start()
		for user := range int64(8) {
			require.Equal(t, 49_000_000, len(l.telegram.Await(2001+user, 1, waitTimeout)[0].File))
		}
	})

	run("clients stop reading", 200, func(_ *testing.T, l *load) {
		l.start()
		for range 100 {
			l.dial("/rpc", l.client.Token)
		}
		l.model.Respond(func(fakemodel.Request) fakemodel.Reply {
			return fakemodel.Say(strings.Repeat(strings.Repeat("x", 1023)+" ", 512))
		})
		l.together(8, begin, "xxx")
	})

	run("a long conversation is mirrored", 120, func(t *testing.T, l *load) {
		l.store(20_000, llm.Message{Role: llm.User, Text: strings.Repeat("word ", 1000)})
		l.start()
		l.await("the mirror", func() bool {
			files, _ := filepath.Glob(filepath.Join(l.home, "agents/main/sessions/*.jsonl"))
			return slices.ContainsFunc(files, func(name string) bool {
				file, err := os.Open(name)
				require.NoError(t, err)
				defer file.Close()
				size, _ := file.Seek(0, io.SeekEnd)
				return size > 100_000_000
			})
		})
	})
}

// store puts n times a message, each with an answer, in the history of the first session.
func (l *load) store(n int, message llm.Message) {
	db, err := store.Open(filepath.Join(l.home, store.FileName))
	require.NoError(l.t, err)
	req := turn.NewRequest(turn.Authority{Session: turn.ParseSessionKey("s0", "main")}, turn.FromUser, "earlier", "")
	history := slices.Repeat([]llm.Message{message, {Role: llm.Assistant, Text: "ok"}}, n)
	require.NoError(l.t, db.Update(func(tx *store.Tx) error {
		require.NoError(l.t, tx.Enqueue(req))
		return tx.Finish(req, turn.Done, turn.Outcome{History: history})
	}))
	require.NoError(l.t, db.Close())
}

// requireImages checks that the last request has n images, and is small all the same.
func (l *load) requireImages(n int) {
	request := l.model.LastRequest()
	var images []llm.Image
	for _, m := range request.Messages {
		images = append(images, m.Images...)
	}
	l.t.Log("request:", len(request.Body)/1000, "kB")
	assert.Equal(l.t, n, len(images))
	assert.Less(l.t, len(request.Body), n*750_000)
}
