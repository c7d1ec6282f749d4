package secret

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARotatingCredentialDoesNotPileUp(t *testing.T) {
	var r Redactor
	r.Add("a-lasting-key")
	token := func(i int) string { return fmt.Sprintf("hourly-token-%04d", i) }
	for i := range 200 {
		r.AddRotating("plan", token(i), "")
	}
	for _, value := range []string{"a-lasting-key", token(199), token(200 - maxRotating)} {
		require.Equal(t, Mask, r.Redact(value))
	}
	require.LessOrEqual(t, len(r.known()), (maxRotating+1)*7)
}
