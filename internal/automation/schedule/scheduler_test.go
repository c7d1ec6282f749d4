package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/turn"
)

func TestAReminderFiresOnceAtItsTimeAndIsRemoved(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		id := f.add(ann, Spec{Schedule: When{Kind: at, At: "20m"}, Payload: Payload{Text: "Bread"}})
		f.runFor(20*time.Minute - time.Second)
		require.Empty(t, f.sent(ann))
		f.runFor(time.Hour)
		require.Equal(t, []string{"⏰ Bread"}, f.sent(ann))
		_, err := f.Get(f.DB.Reader, ann, id)
		require.ErrorContains(t, err, "There is no job")
	})
}

func TestMissedTimesMakeOneLateRun(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		id := f.add(ann, repeating(time.Hour, Payload{Text: "Stretch"}))
		time.Sleep(5*time.Hour + 30*time.Minute)
		f.runFor(0)
		sent := f.sent(ann)
		require.Len(t, sent, 1)
		require.Contains(t, sent[0], "This reminder is late")
		require.Equal(t, 30*time.Minute, f.untilDue(id))
	})
}

func TestARunIsSkippedWhileTheOneBeforeItLasts(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		id := f.add(ann, repeating(time.Minute, Payload{Message: "Look"}))
		f.runFor(2 * time.Minute)
		f.finish(id, turn.Done, "Found")
		runs, err := f.Runs(f.DB.Reader, ann, id, 10)
		require.NoError(t, err)
		require.Len(t, runs, 2)
		require.Equal(t, []string{"skipped", "ok"}, []string{runs[0].Status, runs[1].Status})
		require.Equal(t, []string{"Found"}, f.sent(ann))
	})
}

func TestAFailingJobBacksOffAndAlertsTheOwnerOnce(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		id := f.add(owner, repeating(10*time.Second, Payload{Message: "Look"}))
		for i, pause := range []time.Duration{30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, time.Hour} {
			f.runFor(f.untilDue(id))
			f.finish(id, turn.Failed, "no route")
			require.Equal(t, pause, f.untilDue(id))
			if sent := f.sent(owner); i == 2 {
				require.Len(t, sent, 1)
				require.Contains(t, sent[0], "has failed 3 times in a row")
			} else {
				require.Empty(t, sent)
			}
		}
		f.runFor(f.untilDue(id))
		f.finish(id, turn.Done, turn.NoReply)
		require.Equal(t, 10*time.Second, f.untilDue(id))
		require.Zero(t, f.job(id).State.ConsecutiveErrors)
		require.Empty(t, f.sent(owner))
	})
}

func TestARareJobTellsItsAuthorOfItsFirstFailure(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		id := f.add(ann, repeating(6*time.Hour, Payload{Message: "Look"}))
		f.runFor(6 * time.Hour)
		f.finish(id, turn.Failed, "no route")
		sent := f.sent(ann)
		require.Len(t, sent, 1)
		require.Contains(t, sent[0], "no route")
		require.Empty(t, f.sent(owner))
	})
}

func TestAJobNeverGainsRightsAndEndsWithItsAuthorsAccess(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		id := f.add(ann, repeating(time.Minute, Payload{Message: "Look"}))
		f.people["ann"] = turn.Owner
		f.runFor(time.Minute)
		require.Equal(t, f.Roles[turn.Member].Tools, f.finish(id, turn.Done, turn.NoReply).Only)
		delete(f.people, "ann")
		f.runFor(time.Minute)
		require.False(t, *f.job(id).Enabled)
		require.Equal(t, "skipped", f.job(id).State.LastRunStatus)
	})
}
