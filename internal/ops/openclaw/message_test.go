package openclaw

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
)

func TestOnlyTheAssistantsReplyTagsAreDropped(t *testing.T) {
	content := codec.Raw(`"[[reply_to_current]] See [[Plans]]. [[ reply_to: 42 ]]"`)
	reply, _ := message{Role: "assistant", Content: content}.convert()
	require.Equal(t, "See [[Plans]]. ", reply.Text)
	asked, _ := message{Role: "user", Content: content}.convert()
	require.Contains(t, asked.Text, "[[reply_to_current]]")
}
