package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

type notice string

func (n notice) Error() string { return string(n) }

func (n notice) Explain() string { return "Sorry: " + string(n) }

func TestAMaskedErrorKeepsItsChain(t *testing.T) {
	var r Redactor
	r.Add("hunter2hunter2")
	require.NoError(t, r.RedactError(nil))

	err := r.RedactError(fmt.Errorf("open hunter2hunter2: %w", fs.ErrPermission))
	require.EqualError(t, err, "open "+Mask+": permission denied")
	require.ErrorIs(t, err, fs.ErrPermission)
	require.NotErrorAs(t, err, new(explainer))

	explained, ok := errors.AsType[explainer](r.RedactError(fmt.Errorf("start: %w", notice("hunter2hunter2 is wrong"))))
	require.True(t, ok)
	require.Equal(t, "Sorry: "+Mask+" is wrong", explained.Explain())
}
