package turn

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSourcesWithAClauseStayApartInASentence(t *testing.T) {
	require.Equal(t, "a page and a mail", Sources{"a page", "a mail"}.String())
	require.Equal(t, "a file, which may have text from a page; a mail", Sources{"a file, which may have text from a page", "a mail"}.String())
}
