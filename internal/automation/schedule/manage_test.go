package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func TestWhoSeesAJob(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		inGroup := func(by Author) Author {
			by.Group, by.Address.Chat = true, "group"
			return by
		}
		for text, by := range map[string]Author{"owner's": owner, "ann's": ann, "group's": inGroup(ann)} {
			f.add(by, repeating(time.Hour, Payload{Text: text}))
		}
		seenBy := func(by Author) (names []string) {
			seen, err := f.List(f.DB.Reader, by)
			require.NoError(t, err)
			for _, job := range seen {
				names = append(names, job.Name)
			}
			return names
		}
		require.ElementsMatch(t, []string{"owner's", "ann's", "group's"}, seenBy(owner))
		require.ElementsMatch(t, []string{"ann's", "group's"}, seenBy(ann))
		require.Equal(t, []string{"group's"}, seenBy(inGroup(owner)))
		require.Empty(t, seenBy(bob))
		require.Empty(t, seenBy(inGroup(bob)))
	})
}

func TestOnlyItsAuthorOrAnOwnerChangesAJob(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		rename := func(tx *store.Tx, by Author, id string) (Job, error) { return f.Update(tx, by, id, Spec{Name: "new"}) }
		for name, change := range map[string]func(*store.Tx, Author, string) (Job, error){"update": rename, "run": f.RunNow, "remove": f.Remove} {
			try := func(by Author) (job Job, err error) {
				id := f.add(ann, repeating(time.Hour, Payload{Text: "Stretch"}))
				err = f.DB.Update(func(tx *store.Tx) (err error) {
					job, err = change(tx, by, id)
					return err
				})
				return job, err
			}
			_, err := try(bob)
			require.ErrorContains(t, err, "There is no job", name)
			for _, by := range []Author{ann, owner} {
				job, err := try(by)
				require.NoError(t, err, name)
				require.Equal(t, turn.Member, job.Role, name)
			}
		}
	})
}

func TestLimitsThatOnlyAnOwnerIsFreeOf(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		onlyOwner := func(spec Spec, refusal string) {
			_, err := f.tryAdd(ann, spec)
			require.ErrorContains(t, err, refusal)
			f.add(owner, spec)
		}
		usual := repeating(time.Minute, Payload{Text: "Stretch"})
		elsewhere := usual
		elsewhere.Delivery = Delivery{Channel: "test", To: "bob"}
		onlyOwner(elsewhere, "send to another chat")
		onlyOwner(repeating(59*time.Second, usual.Payload), "more than once a minute")
		for range maxNonOwnerJobs {
			f.add(ann, usual)
			f.add(owner, usual)
		}
		onlyOwner(usual, "Remove one first")
	})
}
