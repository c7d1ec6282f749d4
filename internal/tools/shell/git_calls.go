package shell

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
)

// A gitCall is a call of git that plainly goes to a remote. It serves only to ask before the run:
// what is misread here is refused by the proxy, and asked about afterwards.
type gitCall struct {
	// dir is relative to the command's folder, unless it is absolute.
	dir string
	// remote is a name, an address, or empty for the default.
	remote  string
	pushing bool
	// refs are as in [push], with "HEAD" for the current branch.
	refs  []string
	force bool
}

var (
	// gitValueOption matches the options of these subcommands whose value is the next word.
	gitValueOption = lazy.Regexp(`^(-[bocjsX]|--(branch|origin|config|depth|deepen|filter|jobs|reference|push-option|strategy.*|shallow-.*|template|repo))$`)
	// takesScript matches a word that a script may follow.
	takesScript = lazy.Regexp(`^(-[a-z]*c|eval|foreach)$`)
	// keepsBranch matches the calls of git and gh after which the same branch is checked out.
	keepsBranch = lazy.Regexp(`^git (add|commit|status|diff|log|show|fetch|pull|push|remote|rm|mv|tag)( |$)`)
)

// maxGitCalls bounds what is looked up before a command.
const maxGitCalls = 4

func (s script) gitCalls() (found []gitCall) {
	dir, sameBranch, added := ".", true, map[string]string{}
	for _, call := range s.calls {
		var words []string
		for _, w := range call {
			words = append(words, w.text)
		}
		whole := !slices.ContainsFunc(call, func(w word) bool { return !w.whole })
		program, args, at := path.Base(words[0]), words[1:], dir
		for ; program == "git" && len(args) > 2 && (args[0] == "-C" || args[0] == "-c"); args = args[2:] {
			if args[0] == "-C" {
				at = enter(at, args[1])
			}
		}
		switch {
		case program == "cd" && whole && len(args) == 1:
			dir = enter(dir, args[0])
		case program == "cd":
			return found
		case program != "git" || !whole || len(args) == 0:
		case len(args) == 4 && args[0] == "remote" && (args[1] == "add" || args[1] == "set-url"):
			added[at+"\x00"+args[2]] = args[3]
		case slices.Contains(strings.Fields(clients["git"]), args[0]) && len(found) < maxGitCalls:
			c := readGitCall(args[0], args[1:], sameBranch)
			c.dir, c.remote = at, cmp.Or(added[at+"\x00"+c.remote], c.remote)
			found = append(found, c)
		}
		if program == "git" || program == github {
			sameBranch = sameBranch && keepsBranch().MatchString(program+" "+strings.Join(args, " "))
		}
	}
	return found
}

// maxScriptDepth is how far [script.forces] follows a script that is given to a shell as a word.
const maxScriptDepth = 3

// forces reports whether a command's text has a forced push anywhere. All of its pushes then count
// as forced, since the text need not tell which repository and branch that one is for.
func (s script) forces(depth int) bool {
	for _, call := range s.calls {
		var words []string
		for _, w := range call {
			words = append(words, w.text)
		}
		if git := slices.IndexFunc(words, func(w string) bool { return path.Base(w) == "git" }); git >= 0 {
			if i := slices.Index(words[git:], "push"); i >= 0 && readGitCall("push", words[git+i+1:], false).force {
				return true
			}
		}
		for i, w := range words[1:] {
			if depth < maxScriptDepth && takesScript().MatchString(words[i]) && parse(w).forces(depth+1) {
				return true
			}
		}
	}
	return false
}

func enter(dir, next string) string {
	if filepath.IsAbs(next) || strings.HasPrefix(next, "~") {
		return next
	}
	return filepath.Join(dir, next)
}

func readGitCall(subcommand string, args []string, sameBranch bool) (c gitCall) {
	var options, operands []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case gitValueOption().MatchString(arg):
			i++
		case strings.HasPrefix(arg, "--"):
			name, _, _ := strings.Cut(arg, "=")
			options = append(options, name)
		case strings.HasPrefix(arg, "-"):
			options = append(options, strings.Split(arg[1:], "")...)
		default:
			operands = append(operands, arg)
		}
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(options, name) })
	}
	if len(operands) > 0 {
		c.remote, operands = operands[0], operands[1:]
	}
	if c.pushing = subcommand == "push" && !has("n", "--dry-run"); !c.pushing {
		return c
	}
	c.force = has("f", "--force", "--force-with-lease", "--mirror")
	if has("--all", "--branches", "--tags", "--follow-tags", "--mirror") {
		c.refs = append(c.refs, "*")
	} else if len(operands) == 0 {
		operands = []string{"HEAD"}
	}
	if has("--mirror", "--prune") {
		c.refs = append(c.refs, ":*")
	}
	for _, refspec := range operands {
		refspec, forced := strings.CutPrefix(refspec, "+")
		from, to, _ := strings.Cut(refspec, ":")
		ref := shortRef(cmp.Or(to, from))
		if ref == "" || strings.ContainsAny(ref, "* \t\n") || ref == "HEAD" && !sameBranch {
			ref = "*"
		}
		if from == "" && to != "" || has("d", "--delete") {
			ref = ":" + ref
		}
		c.refs, c.force = append(c.refs, ref), c.force || forced
	}
	return c
}

// findRemote prints the current branch, and then the addresses of the remote $2 in the folder $1.
// $3 is --push or empty.
const findRemote = `cd -- "${1/#\~/$HOME}" || exit
branch=$(git symbolic-ref -q --short HEAD); echo "$branch"
remote=${2:-$(test -n "$3" && { git config "branch.$branch.pushRemote" || git config remote.pushDefault; } || git config "branch.$branch.remote" || echo origin)}
git remote get-url $3 ${3:+--all} -- "$remote" || git ls-remote --get-url -- "$remote"`

// remotes returns the repositories that a job plainly fetches from, and its pushes. It asks git
// inside the sandbox, with no network, since the folder is not to be trusted.
func (s *shell) remotes(ctx context.Context, j *job) (fetched []proxy.Repository, pushes []push) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	force := j.script.forces(0)
	for _, call := range j.script.gitCalls() {
		out, mode := newCapture(16<<10), ""
		if call.pushing {
			mode = "--push"
		}
		c := sandbox.Command{
			Args: append(s.Sandbox.Shell(findRemote), "git", call.dir, call.remote, mode), Workspace: j.turn.Dir, Dir: j.Workdir, Env: map[string]string{}, Stdout: out,
		}
		if s.giveFolders(&c, j) != nil {
			continue
		} else if _, err := s.giveGitConfig(&c, j, nil); err != nil || s.Sandbox.Run(ctx, c) != nil {
			continue // The command itself will say what is wrong.
		}
		branch, addresses, _ := strings.Cut(out.String(), "\n")
		if i := slices.Index(call.refs, "HEAD"); i >= 0 {
			call.refs[i] = cmp.Or(branch, "*")
		}
		for address := range strings.SplitSeq(addresses, "\n") {
			switch r, ok := proxy.ParseRepository(address); {
			case !ok || r.Scheme != "ssh" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, r.Host):
			case call.pushing:
				pushes = append(pushes, push{to: r, refs: call.refs, force: force})
			default:
				fetched = append(fetched, r)
			}
		}
	}
	return fetched, pushes
}
