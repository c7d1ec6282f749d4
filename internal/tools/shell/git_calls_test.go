package shell

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPlainPushIsRead(t *testing.T) {
	for command, want := range map[string]string{
		"git add . && git commit -m x && git push":                  "[{.  true [HEAD] false}]",
		"git switch -c x && git push -u origin HEAD":                "[{. origin true [*] false}]",
		"cd a && git -C b push -fu up x:refs/heads/y :z":            "[{a/b up true [y :z] true}]",
		"git push -o ci.skip origin +main":                          "[{. origin true [main] true}]",
		"pytest && git commit -am x && git push origin":             "[{. origin true [HEAD] false}]",
		"git push --mirror":                                         "[{.  true [* :*] true}]",
		"git remote add o git@a.test:r && git push o main":          "[{. git@a.test:r true [main] false}]",
		"git clone --depth 1 -b x https://a.test/r d; git push -n":  "[{. https://a.test/r false [] false} {.  false [] false}]",
		`echo git push; git push "$remote"; cd "$dir" && git push;`: "[]",
	} {
		require.Equal(t, want, fmt.Sprint(parse(command).gitCalls()), command)
	}
}

func TestForceIsSeenAnywhereInACommand(t *testing.T) {
	for command, want := range map[string]bool{
		`git push --force-with-lease origin "$(git branch --show-current)"`: true,
		`cd "$dir" && timeout 60 git --no-pager push origin "+$branch"`:     true,
		`bash -lc 'git fetch && git push -f'`:                               true,
		`git commit -m 'git push -f' && git push && rm -f x`:                false,
		`git push -nf`: false,
	} {
		require.Equal(t, want, parse(command).forces(0), command)
	}
}

func TestProgramsAreCheckedInTheConfig(t *testing.T) {
	for _, family := range []Family{"", "p*", "* list", "gh pr *"} {
		require.ErrorContains(t, family.Validate(), `as in "pr *"`, family)
	}
	for _, family := range []Family{"*", "pr *", "auth status"} {
		require.NoError(t, family.Validate())
	}
	require.False(t, Family("auth status").covers([]string{"auth", "status", "-t"}))
	require.False(t, Family("pr list *").covers([]string{"pr"}))
	for name, want := range map[string]string{"bash": "runs other code", "/bin/gh": "not a program's name", "fly": "needs a token"} {
		require.ErrorContains(t, (&Config{Programs: map[string]Program{name: {}}}).Validate(), want)
	}
	require.NoError(t, (&Config{Programs: map[string]Program{"gh": {}}}).Validate())
}
