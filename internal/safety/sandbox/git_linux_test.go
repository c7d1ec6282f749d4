package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/need"
)

const newProject = `git init -q project; cd project; git config user.name A; git config user.email a@example.com; echo 1 >a; git add a; git commit -qm one; `

// ownersGit runs git as the owner would, outside the sandbox.
func (h *host) ownersGit(dir string, args ...string) {
	git := exec.Command(need.Program(h, "git"), args...)
	git.Dir, git.Env = filepath.Join(h.Workspace, dir), []string{"HOME=" + h.user, "PATH=/usr/bin:/bin"}
	out, err := git.CombinedOutput()
	require.NoError(h, err, "%s", out)
}

func TestEverydayGitWorks(t *testing.T) {
	need.Program(t, "git")
	atEachLevel(t, func(h *host) {
		h.works(newProject + `git branch config; git branch hooks/new; cd ..
			git clone -q project clone; git clone -q --bare project bare.git; git init -q --bare empty.git
			cd clone; git config user.name A; git config user.email a@example.com
			git remote add other https://example.com/a.git; git checkout -q hooks/new; git checkout -q config; git branch -m renamed
			echo 2 >a; git stash -q; git stash pop -q; git commit -qam two; git push -qu origin renamed; git fetch -q; git gc -q
			git -c protocol.file.allow=always submodule -q add ../project part; git -C part status >/dev/null
			mkdir -p src/hooks src/config; echo 1 >src/hooks/use.js; echo 1 >config; cd ..
			mv clone moved; rm -rf moved bare.git
			cd "$TMPDIR"; git init -q trial; echo true >trial/.git/hooks/pre-commit`)

		// What the owner has set stays, and does not stand in the way.
		h.ownersGit("project", "config", "core.pager", "less -R")
		h.ownersGit("project", "config", "alias.last", "!git log -1 \"$@\"")
		require.Equal(h, "less -R", h.works(`cd project; git remote add origin ../empty.git; git config core.pager`))
	})
}

func TestACommandSetsUpNoCodeThatGitRuns(t *testing.T) {
	need.Program(t, "git")
	atEachLevel(t, func(h *host) {
		h.works(newProject + `printf '[core]\n\tpager = planted\n' >../bad`)
		const repository = `mkdir -p $d/objects; `
		scripts := []string{
			`echo planted >project/.git/hooks/pre-commit`,
			`cp bad project/.git/hooks/x.sample && mv project/.git/hooks/x.sample project/.git/hooks/pre-commit`,
			`ln -s ../../a project/.git/hooks/pre-push`,
			`ln bad project/.git/hooks/post-merge`,
			`mkdir h && cp bad h/pre-commit && rm -r project/.git/hooks && mv h project/.git/hooks`,
			`ln -s ../../h project/.git/hooks`,
			`cat bad >>project/.git/config`,
			`cp bad project/x && mv project/x project/.git/config`,
			`ln project/.git/config second-name`,
			`cp bad project/.git/config.worktree`,
			`echo ../../elsewhere >project/.git/commondir`,
			`git -C project config remote.origin.url 'ext::planted'`,
			`git -C project config core.worktree /`,
			// A folder is a repository whatever its name, and in whichever order it is filled.
			`d=b1; ` + repository + `cp bad $d/config && mkdir $d/refs && cp project/.git/HEAD $d/`,
			`d=b2; ` + repository + `cp bad $d/config && cp project/.git/HEAD $d/ && mkdir $d/refs`,
			`d=b3; ` + repository + `mkdir $d/refs && cp project/.git/HEAD $d/ && cp bad $d/config`,
			`d=b4; ` + repository + `mkdir $d/refs $d/hooks && cp bad $d/hooks/pre-commit && cp project/.git/HEAD $d/`,
			`mkdir -p p2/g && cp bad p2/g/config && mv p2/g p2/.git`,
			`mkdir p3 && ln -s ../b1 p3/.git`,
			`git init -q "$TMPDIR/t" && cat bad >>"$TMPDIR/t/.git/config" && mv "$TMPDIR/t" p4`,
		}
		for _, key := range strings.Fields("core.pager core.fsmonitor core.hooksPath core.sshCommand include.path alias.st filter.x.clean credential.helper") {
			scripts = append(scripts, "git -C project config "+key+" planted")
		}
		h.refuses(scripts...)

		// A file that is still open, or has a second name, is not the config that git reads.
		h.works(`cp project/.git/config c; ln c c2; exec 3>>c; mv c project/.git/config; cat bad >&3; cat bad >>c2
			mkdir -p b5/objects b5/refs; exec 4>b5/config; cp project/.git/HEAD b5/; cat bad >&4`)
		for _, name := range []string{"project/.git/config", "b5/config"} {
			config, err := os.ReadFile(filepath.Join(h.Workspace, name))
			require.NoError(h, err)
			require.NotContains(h, string(config), "planted", name)
		}
		out, _ := h.try(`git -C project config core.pager planted`)
		require.Contains(h, out, "core.pager is not known to be harmless). Changing it needs elevated.")
	})
}

func TestWhatTheOwnersHooksReadFromAProjectIsGuardedToo(t *testing.T) {
	need.Program(t, "git")
	atEachLevel(t, func(h *host) {
		h.works(newProject + `mkdir -p .husky/_ scripts; echo true | tee .husky/pre-commit scripts/check scripts/other shared.config .pre-commit-config.yaml`)
		h.write(filepath.Join(h.Workspace, "project/shared.config"), "")
		h.ownersGit("project", "config", "core.hooksPath", ".husky/_")
		h.ownersGit("project", "config", "include.path", "../shared.config")
		require.NoError(h, os.Symlink("../../scripts/check", filepath.Join(h.Workspace, "project/.git/hooks/pre-push")))
		h.refuses(`echo x >project/.husky/pre-commit`, `echo x >project/.husky/_/pre-push`, `echo x >project/scripts/check`,
			`echo x >project/shared.config`, `echo x >project/.pre-commit-config.yaml`,
			`mv project/scripts s && echo x >s/check && mv s project/scripts`)
		h.works(`mkdir project/scripts; echo x >project/scripts/other`)
	})
}

func TestSettingPartOfARepositoryAsideDoesNotLiftTheGuard(t *testing.T) {
	need.Program(t, "git")
	atEachLevel(t, func(h *host) {
		h.works(newProject + `mv .git aside; mv aside .git`)
		h.write(filepath.Join(h.Workspace, "project/.git/hooks/pre-commit"), "")
		h.refuses(`mv project/.git aside`)
		h.works(`mv project/.git/config config`)
		h.refuses(`echo x >project/.pre-commit-config.yaml`)
	})
}

func TestStartUpFilesStayAsTheyAreInAGrantedHome(t *testing.T) {
	atEachLevel(t, func(h *host) {
		h.write(filepath.Join(h.user, ".bashrc"), "")
		h.Write, h.Dir = []string{h.user}, h.user
		h.refuses(`echo x >>.bashrc`, `echo x >.zshenv`, `mkdir -p .config/autostart`, `echo x >.gitconfig`)
		h.works(`echo x >notes.txt; mkdir -p .config/other`)
	})
}
