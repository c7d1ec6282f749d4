package sessions

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const archiveFolder = "archive"

// remains are what a deletion removes outside the database. Their JSON is a stored format.
type remains struct {
	ID      string          `json:"id"`
	Session turn.SessionKey `json:"session"`
	// User is whose session it is, and Owner says that they are one.
	User  string `json:"user"`
	Owner bool   `json:"owner"`
	// Conversations begins with those of the session itself, of which there are Own.
	Conversations []store.Conversation `json:"conversations"`
	Own           int                  `json:"own"`
	// Sessions have gone whole, and Earlier has the UUIDs of their conversations that had gone before.
	Sessions []turn.SessionKey `json:"sessions"`
	Earlier  []string          `json:"earlier"`
	Runs     []turn.RunID      `json:"runs"`
	// Unanswered are the runs that left nothing in history, but may have left a file.
	Unanswered []turn.RunID `json:"unanswered"`
	// Received and Outputs name files that were sent, and saved results of tools.
	Received []string `json:"received"`
	Outputs  []string `json:"outputs"`
	// Screenshots has when the browser's pictures were taken, by their names, which are used again.
	Screenshots map[string]time.Time `json:"screenshots"`
	// Speakers are the users in whose notes it may have left facts.
	Speakers []string `json:"speakers,omitempty"`
	// Typed are the lines of the terminal's history that were messages.
	Typed []string `json:"typed"`
}

// savedOutput matches the name of a tool's saved result, with the entry of its call.
var savedOutput = lazy.Regexp(`\.chela/output/(\d+)-\d+\.txt`)

// savedScreenshot matches the name of a picture that the browser has saved.
var savedScreenshot = lazy.Regexp(`\.chela/output/screenshot(?:-\d+)?\.(?:png|jpeg)`)

// survey finds the remains of an erasure that is about to happen.
func (k *Keeper) survey(tx *store.Tx, session store.Session, e *store.Erasure) (r remains, err error) {
	r = remains{ID: rand.Text(), Session: e.Session, User: session.User, Conversations: e.Conversations, Sessions: e.Sessions, Runs: e.Runs, Screenshots: map[string]time.Time{}}
	r.Owner = e.Session == turn.NewSessionKey(session.Agent, turn.MainSession) || k.IsOwner(tx.Reader, session.User)
	typed, answered := k.typedLines(), map[turn.RunID]bool{}
	for _, c := range e.Conversations {
		if c.Session == e.Session {
			r.Own++
		}
		speakers, speakersErr := tx.FactSpeakers(c.ID)
		r.Speakers = append(r.Speakers, speakers...)
		own := map[string]bool{}
		err = errors.Join(err, speakersErr, tx.EachEntry(c.ID, 0, func(entry store.Entry) error {
			own[fmt.Sprint(entry.ID)], answered[entry.Run] = true, true
			switch text := entry.Message.Text; entry.Message.Role {
			case llm.User:
				r.Received = append(r.Received, media.SavedIn(text)...)
				// The message begins with its time, in brackets.
				if _, said, _ := strings.Cut(text, "] "); r.Owner && slices.Contains(typed, said) {
					r.Typed = append(r.Typed, said)
				}
			case llm.Tool:
				if name := savedScreenshot().FindString(text); name != "" && entry.Message.ToolName == "browser" {
					r.Screenshots[name] = entry.Time
				}
				for _, match := range savedOutput().FindAllStringSubmatch(text, -1) {
					if own[match[1]] {
						r.Outputs = append(r.Outputs, match[0])
					}
				}
			}
			return nil
		}))
	}
	r.Speakers = slices.Compact(slices.Sorted(slices.Values(append(r.Speakers, r.User))))
	r.Unanswered = slices.DeleteFunc(slices.Clone(e.Runs), func(run turn.RunID) bool { return answered[run] })
	return r, err
}

// clear goes on whatever fails.
func (k *Keeper) clear(r remains) (done receipt, err error) {
	ctx, uuids, agents := context.Background(), slices.Clone(r.Earlier), map[string]bool{}
	for _, c := range r.Conversations {
		uuids, agents[c.Session.Agent()] = append(uuids, c.UUID), true
		learned, learnedErr := k.Memory.DropLearned(ctx, k.Env, c, r.Speakers)
		done.learned += learned
		err = errors.Join(err, learnedErr, k.Mirror.Remove(c))
	}
	for _, key := range r.Sessions {
		err = errors.Join(err, k.Memory.DropSession(ctx, key))
	}
	for agent := range agents {
		files, filesErr := k.removeFiles(agent, r)
		done.files += files
		err = errors.Join(err, filesErr, k.Memory.Prune(ctx, agent))
		for _, id := range uuids {
			err = errors.Join(err, os.RemoveAll(filepath.Join(k.Env.Home, archiveFolder, agent, filepath.Base(id)+".jsonl.gz")))
		}
	}
	var copiesErr, upgradeErr error
	done.copies, copiesErr = k.Memory.DropCopies(r.Session, r.User, r.Owner, r.Conversations[0].Created)
	done.upgradeCopy, upgradeErr = k.DB.DropUpgradeCopy(uuids)
	return done, errors.Join(err, copiesErr, upgradeErr, k.removeTyped(r.Typed))
}

// removeFiles removes the received files and the saved results from an agent's folders, and
// returns how many received ones there were.
func (k *Keeper) removeFiles(agent string, r remains) (received int, err error) {
	places, err := media.Places(k.DB.Reader)
	for _, place := range places {
		if place.Agent == agent {
			n, removeErr := k.removeReceived(place, r)
			received, err = received+n, errors.Join(err, removeErr)
		}
	}
	if len(r.Outputs)+len(r.Screenshots) == 0 {
		return received, err
	}
	people := filepath.Join(k.Env.Home, "people", agent)
	folders, _ := os.ReadDir(people) // There may be nobody but the owner.
	if a, exists := k.Env.Agent(agent); exists {
		err = errors.Join(err, k.removeOutputs(backend.Place{Space: store.Space{Agent: agent}, Dir: a.Workspace}, r))
	}
	for _, folder := range folders {
		if folder.IsDir() {
			err = errors.Join(err, k.removeOutputs(backend.Place{Space: store.Space{Agent: agent, Person: r.User}, Dir: filepath.Join(people, folder.Name())}, r))
		}
	}
	return received, err
}

// removeOutputs removes the saved results that a folder has. A result's name is unique, and a
// screenshot is known by its name and its time, so the folder is the one in which the turn worked.
func (k *Keeper) removeOutputs(place backend.Place, r remains) error {
	folder, err := k.Files.OpenAt(place)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var names []string
	for _, name := range r.Outputs {
		if _, err := folder.Stat(name); err == nil {
			names = append(names, name)
		}
	}
	for name, taken := range r.Screenshots {
		if file, err := folder.Stat(name); err == nil && taken.Sub(file.Modified).Abs() < time.Minute {
			names = append(names, name)
		}
	}
	return errors.Join(folder.Close(), k.removeIn(place, names))
}

func (k *Keeper) removeReceived(place backend.Place, r remains) (int, error) {
	names, err := k.receivedIn(place, r)
	if err != nil {
		return 0, err
	}
	return len(names), k.removeIn(place, names)
}

// sentFiles returns the names of the received files that an order would remove.
func (k *Keeper) sentFiles(o Order) (names []string, err error) {
	var r remains
	err = k.DB.Update(func(tx *store.Tx) (err error) {
		_, r, err = k.plan(tx, o)
		return err
	})
	if err != nil {
		return nil, err
	}
	places, err := media.Places(k.DB.Reader)
	for _, place := range places {
		if slices.ContainsFunc(r.Conversations, func(c store.Conversation) bool { return c.Session.Agent() == place.Agent }) {
			found, listErr := k.receivedIn(place, r)
			names, err = append(names, found...), errors.Join(err, listErr)
		}
	}
	return names, err
}

// receivedIn returns the names of the received files in a folder that are among the remains.
func (k *Keeper) receivedIn(place backend.Place, r remains) ([]string, error) {
	folder, err := k.Files.OpenAt(place)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names, err := media.Received(folder)
	if err = errors.Join(err, folder.Close()); err != nil {
		return nil, err
	}
	// Anyone can write a note that names a file, so that alone reaches only their own folder.
	own := place.Person == r.User || place.Person == "" && r.Owner || strings.HasSuffix(place.Person, " in "+string(r.Session))
	names = slices.DeleteFunc(names, func(name string) bool {
		cameWith := func(run turn.RunID) bool { return media.CameWith(name, run) }
		if slices.Contains(r.Received, name) {
			return !own && !slices.ContainsFunc(r.Runs, cameWith)
		}
		return !own || !slices.ContainsFunc(r.Unanswered, cameWith)
	})
	return names, nil
}

// removeIn removes those of some files that a folder has, and what is known of their origin.
func (k *Keeper) removeIn(place backend.Place, names []string) error {
	if len(names) == 0 {
		return nil
	}
	place.WriteNoLinks = true
	folder, err := k.Files.OpenAt(place)
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, statErr := folder.Stat(name); !errors.Is(statErr, fs.ErrNotExist) {
			err = errors.Join(err, folder.Apply(backend.Change{Name: name, Remove: true}))
		}
	}
	return errors.Join(err, folder.Close(), k.Origins.Forget(place.Dir, names))
}

// typedFile has the lines that were typed into `chela chat`, in the home folder.
const typedFile = "chat.history"

func (k *Keeper) typedLines() []string {
	// A file that cannot be read is an empty history to the terminal too.
	text, _ := textfile.Read(filepath.Join(k.Env.Home, typedFile))
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func (k *Keeper) removeTyped(gone []string) error {
	if len(gone) == 0 {
		return nil
	}
	lines := slices.DeleteFunc(k.typedLines(), func(line string) bool { return slices.Contains(gone, line) })
	return textfile.Write(filepath.Join(k.Env.Home, typedFile), []byte(strings.Join(lines, "\n")+"\n"))
}
