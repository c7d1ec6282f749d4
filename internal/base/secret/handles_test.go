package secret

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/samplekey"
)

func TestConcealedArgumentsComeBackAsTheyWereWritten(t *testing.T) {
	var r Redactor
	r.Add("configured-value")
	key, private := samplekey.GitHub("a"), samplekey.Private("a")
	args := fmt.Sprintf(`{"content":%q}`, "one\n"+key+"\n"+private+"\nconfigured-value")
	concealed := r.ConcealArgs("ann", args)
	require.Regexp(t, `^{"content":"one(\\n\[redacted secret \w{12}\]){3}"}$`, concealed)
	revealed, err := r.Reveal("ann", concealed)
	require.NoError(t, err)
	require.Equal(t, args, revealed)

	_, err = r.Reveal("bob", concealed)
	require.ErrorIs(t, err, errForgotten, "a handle is its user's alone")
	_, err = new(Redactor).Reveal("ann", concealed)
	require.ErrorIs(t, err, errForgotten)
}

func TestAResultGivesNoHandleToAConfiguredSecretOrToSeveralLines(t *testing.T) {
	var r Redactor
	r.Add(samplekey.GitHub("configured"))
	concealed := r.Conceal("ann", samplekey.GitHub("configured")+" "+samplekey.Private("a"))
	require.Equal(t, Mask+" "+Mask, concealed)
}

func TestAKeyIsMaskedAlsoWhereItIsRepeatedWithoutItsLabel(t *testing.T) {
	key := samplekey.Random("a", samplekey.Alnum, 32)
	require.Equal(t, Mask+" fails: API_KEY="+Mask+". Is "+Mask+" old?", new(Redactor).Redact(key+" fails: API_KEY="+key+". Is "+key+" old?"))
}

func TestAKeyStaysHiddenWithoutTheLabelThatGaveItAway(t *testing.T) {
	var r Redactor
	key := samplekey.Random("a", samplekey.Alnum, 32)
	handle := r.Conceal("ann", "API_KEY="+key)[len("API_KEY="):]
	require.True(t, HasHandle(handle))
	require.Equal(t, "got "+handle, r.Conceal("ann", "got "+key))
	require.Equal(t, "run "+Mask, r.Redact("run "+key))
}

func TestTheOldestHandlesAreForgotten(t *testing.T) {
	var r Redactor
	var all []string
	for i := range maxHandles + 1 {
		all = append(all, r.Conceal("ann", samplekey.GitHub(strconv.Itoa(i))))
	}
	_, err := r.Reveal("ann", all[0])
	require.ErrorIs(t, err, errForgotten)
	key, err := r.Reveal("ann", all[1])
	require.NoError(t, err)
	require.Equal(t, samplekey.GitHub("1"), key)
}
