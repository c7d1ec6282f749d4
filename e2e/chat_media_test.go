package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const withVision = `models: { providers: { fake: { models: [{ id: "one", input: ["text", "image"] }] } } },`

// noise returns a PNG of three bytes a pixel, which do not compress.
func noise(t *testing.T, side int) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	for i := 3; i < len(picture.Pix); i += 4 {
		picture.Pix[i] = 255
	}
	var data bytes.Buffer
	require.NoError(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&data, picture))
	return data.Bytes()
}

func (in *install) photo(data []byte) string {
	return fmt.Sprintf(`"photo":[{%s,"width":9,"height":9}]`, in.telegram.Upload(data))
}

func TestALargePhotoThatTheModelRefusesDoesNotBreakTheNextMessage(t *testing.T) {
	for name, refusal := range map[string]fakemodel.Reply{
		"named":     fakemodel.Fail(400, "Could not process image"),
		"too large": fakemodel.Fail(413, "Request Entity Too Large"),
		"unnamed":   fakemodel.Fail(400, "Invalid request"),
	} {
		t.Run(name, func(t *testing.T) {
			in := newInstall(t, withVision)
			in.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
				if slices.ContainsFunc(r.Messages, func(m llm.Message) bool { return len(m.Images) > 0 }) {
					return refusal
				}
				return fakemodel.Echo(r)
			})
			gateway, photo := in.gateway(), noise(t, 1450)
			require.Greater(t, len(photo), 6<<20)
			in.telegram.Push(owner, `"caption":"look",`+in.photo(photo))
			require.Contains(t, in.replies(owner, 1)[0], "the model refused it")
			require.Len(t, in.model.Requests()[0].Last().Images, 1)
			// The second pass follows a restart, which forgets what the gateway has learned.
			for n := 2; n <= 3; n++ {
				in.telegram.Say(owner, "hi")
				require.Regexp(t, `(?s)^echo: .*hi$`, in.replies(owner, n)[n-1])
				in.await("the confirmation", func() bool { return in.telegram.Unconfirmed() == 0 })
				gateway.stop(t)
				gateway = in.gateway()
			}
		})
	}
}

func TestAnAlbumADocumentAndAVoiceNoteComeInAndAFileGoesBack(t *testing.T) {
	in := newInstall(t, withVision+`tools: { media: { audio: { command: ["cat"] } } }`)
	in.telegram.Push(owner, `"media_group_id":"1","caption":"both",`+in.photo(noise(t, 8)))
	in.telegram.Push(owner, `"media_group_id":"1",`+in.photo(noise(t, 9)))
	in.gateway()
	require.Contains(t, in.replies(owner, 1)[0], "both")
	require.Len(t, in.model.LastRequest().Last().Images, 2)

	in.telegram.Push(owner, `"voice":{`+in.telegram.Upload([]byte("buy milk"))+`,"duration":1}`)
	require.Contains(t, in.replies(owner, 2)[1], "buy milk")

	in.telegram.Push(owner, `"document":{`+in.telegram.Upload([]byte("a,b\r\n"))+`,"file_name":"Büro 1.csv"}`)
	name := regexp.MustCompile(`media/inbound/\S+csv`).FindString(in.replies(owner, 3)[2])
	require.Equal(t, "a,b\r\n", in.read("workspace/"+name))

	in.model.Script(fakemodel.Say("MEDIA:" + name))
	in.telegram.Say(owner, "send it back")
	require.Equal(t, "a,b\r\n", string(in.telegram.Await(owner, 4, waitTimeout)[3].File))
	require.Len(t, in.model.Requests(), 4)
}

func TestAPreviewIsReplacedAfterAKill(t *testing.T) {
	in := newInstall(t, `channels: { telegram: { streaming: "partial" } }`)
	first, second := fakemodel.Exec("until [ -e go ]; do sleep 0.1; done"), fakemodel.Exec("sleep 600")
	first.Text, second.Text = "A draft.", "Another."
	in.model.Script(first, second, fakemodel.Say("final"))
	gateway := in.gateway()
	in.telegram.Say(owner, "write")
	require.Contains(t, in.replies(owner, 1)[0], "A draft.")
	in.write("workspace/go", "")
	in.await("an edit", func() bool { return strings.HasPrefix(in.replies(owner, 1)[0], "Another.\n\n⏳") })
	gateway.kill()
	in.gateway()
	in.await("the reply", func() bool { return slices.Contains(in.replies(owner, 1), "final") })
	require.Equal(t, []string{"final"}, in.replies(owner, 1))
}
