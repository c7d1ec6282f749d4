package reexec_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/reexec"
)

var echo = reexec.Role{Name: "test-echo", Main: func(args []string) int {
	fmt.Printf("%q %q", args, os.Getenv("PATH"))
	return 3
}}

var parent = reexec.Role{Name: "test-parent", Main: func([]string) int {
	fmt.Print(echo.Command(context.Background()).Run())
	return 0
}}

func init() { reexec.Dispatch(parent, echo) }

func TestARoleCanStartALaterOne(t *testing.T) {
	out, err := parent.Command(t.Context()).Output()
	require.NoError(t, err)
	require.Equal(t, "exit status 3", string(out))
}

func TestAChildGetsItsArgumentsAndNoEnvironment(t *testing.T) {
	out, err := echo.Command(t.Context(), "a b", "c").Output()
	require.EqualError(t, err, "exit status 3")
	require.Equal(t, `["a b" "c"] ""`, string(out))
}

func TestAnotherProgramCanStartARole(t *testing.T) {
	argv, err := echo.Argv()
	require.NoError(t, err)
	require.EqualError(t, exec.CommandContext(t.Context(), argv[0], argv[1:]...).Run(), "exit status 3")
}

func TestARoleThatWasNotDispatchedDoesNotStart(t *testing.T) {
	unknown := reexec.Role{Name: "test-unknown"}
	require.ErrorContains(t, unknown.Command(t.Context()).Run(), "call chela.Init() first")
	_, err := unknown.Argv()
	require.ErrorContains(t, err, "call chela.Init() first")
}
