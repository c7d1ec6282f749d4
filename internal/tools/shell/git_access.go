package shell

import (
	"context"
	"crypto/rand"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// hasLogins reports whether a job's git may use the person's logins. A guest's session is read
// by another person.
func (j *job) hasLogins() bool { return j.turn.Role == turn.Owner && !j.turn.Guest }

// A push is what the owner is asked about.
type push struct {
	to proxy.Repository
	// refs are the short names of what it changes, with ":" before those that it deletes. "*" is any.
	refs []string
	// force is known only from a command's text, since git's protocol does not say it.
	force bool
}

func shortRef(ref string) string {
	if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return name
	}
	return strings.TrimPrefix(ref, "refs/tags/")
}

func readGrant(r proxy.Repository) string    { return "git-read:" + r.String() }
func pushGrant(r proxy.Repository) string    { return "git-push:" + r.String() }
func rewriteGrant(r proxy.Repository) string { return "git-rewrite:" + r.String() }

func readNeed(r proxy.Repository) tool.Need {
	return tool.Need{Action: "read " + r.String() + " with your login for the rest of this conversation", Grant: readGrant(r), Lasting: true}
}

func (p push) rewrites() bool { return p.force || p.deletes() }

func (p push) deletes() bool {
	return slices.ContainsFunc(p.refs, func(ref string) bool { return ref[0] == ':' })
}

// scope has the repository on its first line, and the refs on its second. A forced push has a third.
func (p push) scope() string {
	scope := p.to.String() + "\n" + strings.Join(slices.Compact(slices.Sorted(slices.Values(p.refs))), " ")
	if p.force {
		scope += "\nforced"
	}
	return scope
}

func onceGrant(scope string) string { return "git-once:" + scope }

// anyPush is a push that deletes nothing, and of which no more is known.
func anyPush(r proxy.Repository, force bool) push {
	return push{to: r, refs: []string{"*"}, force: force}
}

func (p push) need() tool.Need {
	var updated, deleted, acts []string
	for _, ref := range p.refs {
		if name, ok := strings.CutPrefix(ref, ":"); ok {
			deleted = append(deleted, name)
		} else {
			updated = append(updated, ref)
		}
	}
	if len(updated) > 0 && p.force {
		acts = append(acts, "FORCE-push "+nameRefs(updated)+" to "+p.to.String()+", which can discard commits there")
	} else if len(updated) > 0 {
		acts = append(acts, "push "+nameRefs(updated)+" to "+p.to.String())
	}
	if len(deleted) > 0 {
		acts = append(acts, "DELETE "+nameRefs(deleted)+" in "+p.to.String())
	}
	need := tool.Need{Action: strings.Join(acts, ", and "), Grant: pushGrant(p.to), Scope: p.scope()}
	if p.rewrites() {
		need.Grant, need.Action = rewriteGrant(p.to), need.Action+" (always: any push to this repository, with force and deletions)"
	} else {
		need.Action += " (always: pushes to this repository)"
	}
	return need
}

const maxNamedRefs = 20

func nameRefs(refs []string) string {
	if slices.Contains(refs, "*") || len(refs) > maxNamedRefs {
		return "any branches and tags"
	}
	return strings.Join(refs, ", ")
}

// allowedForGood reports whether the owner has allowed such pushes for good.
func (s *shell) allowedForGood(t *turn.Turn, p push) bool {
	return !p.rewrites() && s.Granted(t, pushGrant(p.to)) || s.Granted(t, rewriteGrant(p.to))
}

func (s *shell) mayRead(t *turn.Turn, r proxy.Repository) bool {
	return s.Granted(t, readGrant(r)) || s.allowedForGood(t, anyPush(r, false))
}

// A gitAccess decides what one command's git may do with the person's logins.
type gitAccess struct {
	*shell
	turn *turn.Turn
	// afterOutside says that the command began after outside text.
	afterOutside bool
	// force is what [script.forces] says of the command.
	force bool

	mu sync.Mutex
	// scopes are the pushes that have been allowed for this call.
	scopes []string
	denied []tool.Need
	pushed []proxy.Repository
}

// maxDenied bounds a question.
const maxDenied = 8

func (a *gitAccess) deny(need tool.Need) {
	if len(a.denied) < maxDenied && !slices.Contains(a.denied, need) {
		a.denied = append(a.denied, need)
	}
}

// denyPush asks for a yes that the next call can spend.
func (a *gitAccess) denyPush(p push) {
	need := p.need()
	need.Once = onceGrant(need.Scope)
	a.deny(need)
}

// refused returns what the command has been denied. The receiver may be nil.
func (a *gitAccess) refused() []tool.Need {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.denied)
}

// allowedRefs returns the refs of a repository that this call may push. A server may
// have redirected git to the same address with ".git".
func (a *gitAccess) allowedRefs(r proxy.Repository) (refs []string) {
	for _, scope := range a.scopes {
		if address, rest, _ := strings.Cut(scope, "\n"); r.String() == address || r.String() == address+".git" {
			line, _, _ := strings.Cut(rest, "\n")
			refs = append(refs, strings.Fields(line)...)
		}
	}
	return refs
}

// spend takes over a yes that was given to an earlier call, which had been refused.
func (a *gitAccess) spend(p push) bool {
	spent := a.Spend(a.turn, onceGrant(p.scope()))
	if spent {
		a.scopes = append(a.scopes, p.scope())
	}
	return spent
}

// read lets outside text choose no private repository: a command could send that to any allowed
// host. What the command itself has received does not count, so that a clone gets its submodules.
func (a *gitAccess) read(r proxy.Repository, pushing bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	steered := a.afterOutside || slices.ContainsFunc(a.turn.Outside.Sources(), func(source string) bool { return source != networkSource })
	switch {
	case a.mayRead(a.turn, r):
	case !steered || a.allowedRefs(r) != nil || pushing && a.spend(anyPush(r, a.force)):
		a.Keep(a.turn, readNeed(r))
	case pushing:
		a.denyPush(anyPush(r, a.force))
		return false
	default:
		a.deny(readNeed(r))
		return false
	}
	return true
}

func (a *gitAccess) push(r proxy.Repository, updates []proxy.Update) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	p, allowed, covered := push{to: r, force: a.force}, a.allowedRefs(r), true
	for _, update := range updates {
		ref, all := shortRef(update.Ref), "*"
		if update.Delete {
			ref, all = ":"+ref, ":*"
		}
		p.refs, covered = append(p.refs, ref), covered && (slices.Contains(allowed, ref) || slices.Contains(allowed, all))
	}
	if !covered && !a.allowedForGood(a.turn, p) && !a.spend(p) && (p.deletes() || !a.spend(anyPush(r, a.force))) {
		a.denyPush(p)
		return false
	}
	if !slices.Contains(a.pushed, r) {
		a.pushed = append(a.pushed, r)
	}
	return true
}

// pushedTo returns the repositories to which a push was let through. The receiver may be nil.
func (a *gitAccess) pushedTo() []proxy.Repository {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.pushed)
}

// setUpGit gives a confined command its identity, and the owner's the way to their logins.
// met are the needs on which the call was admitted, and settings are as for [proxy.Git.Env].
func (s *shell) setUpGit(l *launch, met []tool.Need, settings ...string) (err error) {
	c := &l.command
	if !l.hasLogins() {
		_, err = s.giveGitConfig(c, l.job, nil)
		return err
	}
	l.git = &gitAccess{shell: s, turn: l.turn, afterOutside: l.turn.Outside.Seen(), force: l.script.forces(0)}
	for _, need := range met {
		if need.Scope != "" {
			l.git.scopes = append(l.git.scopes, need.Scope)
			s.Spend(l.turn, onceGrant(need.Scope))
		}
	}
	git := &proxy.Git{
		Password: rand.Text(), MayRead: l.git.read, MayPush: l.git.push,
		Login: func(ctx context.Context, r proxy.Repository, user string) (*url.Userinfo, error) {
			return s.gitLogin(ctx, l.job, r, user)
		},
		SSH: func(ctx context.Context, args ...string) (*exec.Cmd, error) {
			return s.onHost(ctx, l.job, "ssh", args...)
		},
	}
	if l.egress.Authority, err = s.authority(); err != nil {
		return err
	}
	dir, err := s.giveGitConfig(c, l.job, map[string]string{"ca.pem": string(l.egress.Authority.PEM)})
	l.egress.Git, c.Env["GIT_SSL_CAINFO"] = git, filepath.Join(dir, "ca.pem")
	c.ProxyEnv = func(address string) map[string]string { return git.Env(address, settings...) }
	showPrograms(c, git.Programs())
	return err
}

// showPrograms leaves alone a program in a folder that the command can change, since a rule of
// its own would keep it from being built again.
func showPrograms(c *sandbox.Command, programs []string) {
	for _, program := range programs {
		if !slices.ContainsFunc(append([]string{c.Workspace}, c.Write...), func(dir string) bool { return sandbox.Within(program, dir) }) {
			c.Read = append(c.Read, program)
		}
	}
}
