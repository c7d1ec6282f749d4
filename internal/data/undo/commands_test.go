package undo_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/safety/sandbox"
)

const someFiles = `mkdir -p notes/old notes/empty; echo one > a.md; echo two > b.md; echo n > notes/n.md; echo o > notes/old/o.md
	chmod 640 b.md; chmod 750 notes/old; ln -s ../a.md notes/link; echo page > $GRANTED/index.html; touch -d @1000 a.md b.md`

func TestWhatACommandChangesIsTakenBackAndThatToo(t *testing.T) {
	for script, restored := range map[string]string{
		`rm -rf notes`: "brought back notes/ (3 files)",
		`> a.md`:       "restored a.md",
		`printf X | dd of=a.md bs=1 seek=1 conv=notrunc`: "restored a.md",
		`sed -i s/one/1/ a.md`:                           "restored a.md",
		`echo more >> notes/link`:                        "restored a.md",
		`truncate -s 1 a.md; rm a.md`:                    "brought back a.md",
		`mv a.md b.md`:                                   "brought back b.md; moved b.md back to a.md",
		`mv notes papers; echo x > papers/n.md`:          "moved papers back to notes; restored papers/n.md",
		`echo x >> notes/n.md; mv notes papers`:          "restored notes/n.md; moved papers back to notes",
		`exec 3>> a.md; mv a.md c.md; echo x >&3`:        "restored a.md; moved c.md back to a.md",
		`chmod 777 a.md notes`:                           "restored a.md; restored notes/",
		`touch a.md`:                                     "restored a.md",
		`ln -sfn b.md notes/link`:                        "restored notes/link",
		`rmdir notes/empty`:                              "brought back notes/empty/",
		`mkdir -p x/y; echo > x/y/z`:                     "removed x/ (1 file)",
		`ln a.md c.md; echo x > c.md`:                    "restored a.md; removed c.md",
		`echo x > $'caf\xe9\n'`:                          `removed "caf\xe9\n"`,
		`rm $GRANTED/index.html`:                         "brought back GRANTED/index.html",
		`mv a.md $GRANTED`:                               "removed GRANTED/a.md; brought back a.md",
	} {
		t.Run(script, func(t *testing.T) {
			h := newHome(t)
			h.byHand(someFiles)
			before := h.tree()
			h.run(script)
			after := h.tree()
			report := h.undo()
			require.Empty(t, report.Left)
			require.Equal(t, before, h.tree())
			require.Equal(t, restored, strings.ReplaceAll(strings.Join(report.Restored, "; "), h.granted, "GRANTED"))
			h.nothingToUndo()

			require.Empty(t, h.takeBack(undo.Choice{Redo: true}).Left)
			require.Equal(t, after, h.tree())
			require.Empty(t, h.undo().Left)
			require.Equal(t, before, h.tree())
		})
	}
}

func TestAnyMixOfChangesIsTakenBack(t *testing.T) {
	h, random := newHome(t), rand.New(rand.NewPCG(1, 2))
	names := strings.Fields("a b d e d/a d/b d/e e/a e/d d/e/a")
	forms := []string{
		"echo $RANDOM > %s", "echo $RANDOM >> %s", "echo $RANDOM > %s", "mkdir -p %s", "mkdir %s", "rm -r %s", "rmdir %s", "chmod 700 %s", "chmod 755 %s", "touch %s",
		"mv -T %s %s", "mv %s %s", "mv -T %s %s", "cp -rT %s %s", "ln -s %s %s", "sed -i s/1/22/ %s",
	}
	script := func() string {
		// A real pause has the supervisor tell of the next write to a file again. A staged one
		// cannot, so a folder is moved after each line, which has the same effect.
		lines := []string{`last=$(mktemp -d ~/XXXXXX); afresh() { mv "$last" "$last-"; last=$last-; }`}
		for range 12 {
			line := forms[random.IntN(len(forms))]
			for strings.Contains(line, "%s") {
				line = strings.Replace(line, "%s", names[random.IntN(len(names))], 1)
			}
			lines = append(lines, line+" || true; afresh")
		}
		return strings.Join(lines, "\n")
	}
	chance := rand.New(rand.NewPCG(3, 4))
	h.pauseAndKill(func() bool { return chance.IntN(2) == 0 })
	for range rounds {
		before, scripts := h.tree(), []string{script(), script() + "\necho >> log"}
		h.run(scripts...)
		after := h.tree()
		require.Empty(t, h.undo().Left, scripts)
		require.Equal(t, before, h.tree(), scripts)
		require.Empty(t, h.takeBack(undo.Choice{Redo: true}).Left, scripts)
		require.Equal(t, after, h.tree(), scripts)
	}
	for range rounds {
		require.Empty(t, h.undo().Left)
	}
	require.Len(t, h.tree(), 2, "only the two folders are left")
}

const rounds = 25

func TestAllNamesOfAFileGetItsContentBack(t *testing.T) {
	h := newHome(t)
	h.byHand(`echo one > a; ln a b; echo two > c; ln c d`)
	h.run(`echo changed > a; rm c; echo changed > d`)
	require.Empty(t, h.undo().Left)
	require.Equal(t, []string{"one\n", "one\n", "two\n", "two\n"}, []string{h.read("a"), h.read("b"), h.read("c"), h.read("d")})
}

func TestAFileThatChangesThroughANewLinkIsRestored(t *testing.T) {
	h := newHome(t)
	h.byHand(`echo one > a`)
	h.pauseAndKill(func() bool { return true })
	h.run(`ln a b; echo changed > b; rm b`)
	require.Equal(t, []string{"restored a"}, h.undo().Restored)
	require.Equal(t, "one\n", h.read("a"))
}

func TestACommandThatChangesNothingIsNoChange(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles)
	h.run(`cat a.md; exec 3<> b.md; echo x > t; rm t; mkdir d; rmdir d; rmdir notes || true; echo x > ~/cache; echo x > $TMPDIR/t`)
	h.nothingToUndo()
	require.Zero(t, h.copies())
}

func TestWhatAPersonChangedSinceStays(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles)
	h.run(`echo 1 > a.md; sed -i s/two/2/ b.md; rm notes/n.md notes/old/o.md; mkdir new; echo x > new/x; mv $GRANTED/index.html $GRANTED/home.html`)
	h.byHand(`echo mine > a.md; echo mine >> b.md; echo mine > notes/n.md; echo mine > new/mine; echo mine > $GRANTED/index.html`)
	report := h.undo()
	require.Equal(t, []string{"brought back notes/old/o.md", "removed new/x"}, report.Restored)
	require.Equal(t, []string{
		"a.md: it has been changed since", "b.md: it has been changed since", "notes/n.md: it has been changed since", "new: the folder has other things in it",
		fmt.Sprintf("the move of %s/index.html to %[1]s/home.html: something else is in its old place now", h.granted),
	}, report.Left)
	require.Equal(t, "mine\n2\nmine\nmine\nmine\n", h.read("a.md")+h.read("b.md")+h.read("notes/n.md")+h.read("new/mine"))
}

func TestAnOlderTurnWaitsForTheLaterOneThatChangedItsFile(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles)
	before := h.tree()
	h.run(`echo first > a.md; rm b.md`)
	h.run(`echo second > a.md`)
	first := h.takeBack(undo.Choice{ID: 1})
	require.Equal(t, []string{"a.md: it has been changed since"}, first.Left)
	require.Equal(t, "second\ntwo\n", h.read("a.md")+h.read("b.md"))
	require.EqualValues(t, 2, h.undo().ID)
	again := h.takeBack(undo.Choice{ID: 1})
	require.Equal(t, first.UndoID, again.UndoID)
	require.Equal(t, []string{"restored a.md"}, again.Restored)
	require.Equal(t, before, h.tree())
}

func TestAnUndoFollowsNoLink(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles)
	h.run(`rm notes/n.md a.md`)
	outside := t.TempDir()
	h.byHand(`rm -r notes; ln -s ` + outside + ` notes; ln -s ` + outside + `/a a.md`)
	require.Equal(t, []string{"notes/n.md: notes is a link; use the path that it leads to", "a.md: it has been changed since"}, h.undo().Left)
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Empty(t, entries)
}

const aProject = `mkdir -p p/.git/objects p/.git/refs; echo ref > p/.git/HEAD; echo blob > p/.git/objects/1; echo i > p/.git/index; echo code > p/main.go`

func TestAProjectsGitIsLeftAlone(t *testing.T) {
	h := newHome(t)
	h.byHand(aProject)
	h.run(`cd p; echo new > .git/index.lock; mv .git/index.lock .git/index`)
	h.nothingToUndo()
	h.run(`cd p; echo better > main.go; echo blob > .git/objects/2; rm .git/objects/1; echo other > .git/HEAD`)
	require.Equal(t, 1, h.copies())
	report := h.undo()
	require.Equal(t, []string{"restored p/main.go"}, report.Restored)
	require.Equal(t, []string{"changed git's own records in p/.git, which undo leaves alone"}, report.Left)
	require.Equal(t, "other\nblob\n", h.read("p/.git/HEAD")+h.read("p/.git/objects/2"))
	require.NoFileExists(t, h.dir+"/p/.git/objects/1")
}

func TestARemovedRepositoryComesBackWhole(t *testing.T) {
	for _, script := range []string{`rm -rf p`, `rm -rf p/.git`, `rm -rf p/.git/*`, `mv p q; rm -rf q`, `mv p/.git p/old`} {
		t.Run(script, func(t *testing.T) {
			h := newHome(t)
			h.byHand(aProject)
			before := h.tree()
			h.run(script)
			require.Empty(t, h.undo().Left)
			require.Equal(t, before, h.tree())
		})
	}
}

func TestWhatIsTooLargeToKeepIsNamed(t *testing.T) {
	h := newHome(t, func(c *undo.Config) { c.MaxFileMB, c.MaxMB = 1, 4 })
	h.byHand(`for f in written removed moved; do truncate -s 2M $f; done; truncate -s 3M huge; echo x > small`)
	h.run(`echo > written; rm removed; mv moved away`, `rm huge small`)
	report := h.undo()
	require.Equal(t, []string{"brought back removed", "moved away back to moved", "brought back small"}, report.Restored)
	require.Equal(t, []string{"written: it was too large to keep (undo.maxFileMb)", "huge: the turn changed more than can be kept (undo.maxMb)"}, report.Left)
}

func TestACommandThatCannotBeSeenIsNamed(t *testing.T) {
	h := newHome(t)
	asked := h.turn()
	for level, c := range map[sandbox.Level]*sandbox.Command{sandbox.Namespaces: {Unconfined: true}, sandbox.Seatbelt: {}} {
		journal, err := h.Watch(asked, c, level, "make install")
		require.NoError(t, err)
		require.NoError(t, journal.Close(false))
	}
	require.ElementsMatch(t, []string{"ran “make install” outside the sandbox", "ran “make install” on a system where its changes cannot be recorded"}, h.undo().Left)
	h.nothingToUndo()
}

// inBackground starts a script, and returns once it has gone quiet with the file log open.
// end lets it read the end of its input, and waits for it.
func (h *home) inBackground(script string) (journal *undo.Journal, end func()) {
	c, journal := h.command(h.turn(), script)
	stdin, typed := io.Pipe()
	quiet, observe := make(chan struct{}, 1), c.Observe
	c.Stdin, c.Observe = stdin, func(e sandbox.FileEvent) {
		observe(e)
		if slices.Contains(e.Open, filepath.Join(h.dir, "log")) && len(quiet) == 0 {
			quiet <- struct{}{}
		}
	}
	p, err := box.Start(h.Context(), c)
	require.NoError(h, err)
	<-quiet
	return journal, func() {
		require.NoError(h, typed.Close())
		require.NoError(h, p.Wait())
	}
}

func TestAnEditWhileACommandRunsIsThePersons(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles + "; echo old > log")
	journal, end := h.inBackground(`echo 1 > a.md; echo 2 > b.md; exec 3> log; cat; echo late >&3; echo again >> b.md`)
	_, err := h.TakeBack(t.Context(), h.owner, undo.Choice{})
	require.ErrorContains(t, err, "is still changing files")
	h.byHand(`echo mine > a.md; echo mine > b.md`)
	end()
	require.NoError(t, journal.Close(false))
	require.Len(t, h.undo().Left, 2)
	require.Equal(t, "mine\nmine\nold\n", h.read("a.md")+h.read("b.md")+h.read("log"))
}

func TestAJournalOutlastsAKill(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles)
	before := h.tree()
	h.observe()
	journal, end := h.inBackground(`mv a.md c.md; exec 3> log; cat; echo late >&3; rm -r notes/empty; echo x > b.md`)
	end()
	journal.Abandon()
	require.Equal(t, []string{"moved c.md a.md", "replaced log"}, h.events)

	h.start()
	h.observe()
	require.NoError(t, h.Feature(nil).Start())
	require.Equal(t, []string{"moved c.md a.md", "replaced log", "written log", "removed notes/empty", "copied copy b.md", "replaced b.md"}, h.events)
	require.Empty(t, h.undo().Left)
	require.Equal(t, before, h.tree())
}

func TestAnEditAfterAKillIsThePersons(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles)
	c, journal := h.command(h.turn(), `rm b.md; echo 1 > a.md`)
	require.NoError(t, box.Run(t.Context(), c))
	journal.Abandon()
	h.byHand(`echo mine > a.md; until [ a.md -nt ../undo/*/journal ]; do echo mine > a.md; done`)
	h.SetLastWrites(0)
	require.Equal(t, []string{"a.md: it has been changed since"}, h.undo().Left)
	require.Equal(t, "mine\ntwo\n", h.read("a.md")+h.read("b.md"))
}

// A countdown is a context that panics when it is asked once too often.
type countdown struct {
	context.Context
	left *int
}

func (c countdown) Err() error {
	*c.left--
	if *c.left < 0 {
		panic(errKilled)
	}
	return nil
}

var errKilled = errors.New("killed")

func TestAnUndoThatIsCutShortGoesOnFromThere(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles)
	before := h.tree()
	h.run(`rm -r notes/old; mv notes/empty notes/old; echo 1 > a.md; mv a.md b.md`, `echo 2 > b.md; mv notes papers`)
	after := h.tree()
	for steps := 1; steps < 8; steps++ {
		require.PanicsWithValue(t, errKilled, func() { _, _ = h.TakeBack(countdown{t.Context(), new(steps)}, h.owner, undo.Choice{}) })
		h.start()
		require.Empty(t, h.undo().Left)
		require.Equal(t, before, h.tree())
		require.Empty(t, h.takeBack(undo.Choice{Redo: true}).Left)
		require.Equal(t, after, h.tree())
	}
}

func TestTheObserverIsToldOfACommandEvenWithUndoOff(t *testing.T) {
	h := newHome(t, func(c *undo.Config) { c.Enabled = false })
	h.byHand(someFiles)
	h.observe()
	h.run(`cat notes/link; echo >> b.md; ln b.md hard; mv notes papers; echo > $GRANTED/index.html; echo > ~/x; rm a.md`, `cat b.md`)
	require.Equal(t, []string{
		"read a.md", "written b.md", "linked hard b.md", "moved papers notes", "replaced GRANTED/index.html", "replaced HOME/sandbox/x", "removed a.md", "read b.md",
	}, h.events)
	require.Zero(t, h.copies())
	_, err := h.TakeBack(t.Context(), h.owner, undo.Choice{})
	require.ErrorContains(t, err, "switched off")
}

func TestWhatAKillLeavesUnrecordedInANewFolderIsFound(t *testing.T) {
	h := newHome(t)
	h.byHand(someFiles)
	before := h.tree()
	c, journal := h.command(h.turn(), `mkdir new; mv a.md new/kept; mkdir new/deep; echo x > new/deep/f; echo y > new/g; ln -s g new/l`)
	observe := c.Observe
	c.Observe = func(e sandbox.FileEvent) {
		if !e.Past {
			observe(e)
		}
	}
	require.NoError(t, box.Run(t.Context(), c))
	journal.Abandon()

	h.start()
	h.observe()
	require.NoError(t, h.Feature(nil).Start())
	require.Equal(t, []string{"moved new/kept a.md", "replaced new/deep/f", "replaced new/g"}, h.events)
	require.Empty(t, h.undo().Left)
	require.Equal(t, before, h.tree())
}

func TestAPersonsEditOfACommandsNewFileOutlastsItsRemoval(t *testing.T) {
	h := newHome(t)
	journal, end := h.inBackground(`mkdir d; echo theirs > d/f; echo x > d/g; exec 3> log; cat; rm d/f d/g`)
	h.byHand(`echo mine > d/f`)
	end()
	require.NoError(t, journal.Close(false))
	h.undo()
	require.Equal(t, "mine\n", h.read("d/f"))
	require.NoFileExists(t, h.dir+"/d/g")
}

func TestWhatAPersonPutsInACommandsNewFolderOutlastsItsRemoval(t *testing.T) {
	h := newHome(t)
	journal, end := h.inBackground(`mkdir -p d/e/f d/own; exec 3> log; cat; chmod 700 d/own; rm -r d`)
	h.byHand(`echo mine > d/e/f/notes`)
	end()
	require.NoError(t, journal.Close(false))
	h.undo()
	require.Equal(t, "mine\n", h.read("d/e/f/notes"))
	require.NoDirExists(t, h.dir+"/d/own")
}
