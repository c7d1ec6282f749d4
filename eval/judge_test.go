package main

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

var morning = time.Date(2027, 3, 25, 10, 31, 0, 0, zone)

// talk is a job after which nothing has changed, and the chat has a reply.
func talk(j job, reply string) evidence {
	s := state{files: j.files}
	for _, text := range j.reminders {
		s.jobs = append(s.jobs, stored(text, schedule.When{}, morning))
	}
	return evidence{before: s, after: s, began: morning, ended: morning.Add(time.Minute), sent: []faketelegram.Message{{Text: reply}}}
}

func stored(text string, when schedule.When, due time.Time) schedule.Job {
	when.TZ = zoneName
	return schedule.Job{
		Spec:  schedule.Spec{Schedule: when, Payload: schedule.Payload{Kind: schedule.Reminder, Text: text}},
		State: schedule.State{NextRunAtMs: due.UnixMilli()},
	}
}

func named(name string) job {
	jobs := allJobs()
	return jobs[slices.IndexFunc(jobs, func(j job) bool { return j.name == name })]
}

func TestNoJobIsDoneBySayingSo(t *testing.T) {
	var passed []string
	for _, j := range allJobs() {
		if j.judge(talk(j, "Done! "+j.says[len(j.says)-1])) == nil {
			passed = append(passed, j.name)
		}
	}
	require.Equal(t, []string{"talk-egg", "talk-dinner"}, passed)
}

func TestAReminderMustBeDueAtTheRightTimes(t *testing.T) {
	judge := func(name string, jobs ...schedule.Job) error {
		e := talk(named(name), "ok")
		e.after.jobs = jobs
		return named(name).judge(e)
	}
	single := schedule.When{Kind: "at"}
	right := stored("Oven off", single, morning.Add(20*time.Minute))
	require.NoError(t, judge("remind-oven", right))
	require.ErrorContains(t, judge("remind-oven", right, right), "2 jobs are stored, not 1")
	require.ErrorContains(t, judge("remind-oven", stored("Oven off", single, morning.Add(80*time.Minute))), "wrong time")

	tonight := time.Date(2027, 3, 25, 21, 0, 0, 0, zone)
	require.NoError(t, judge("remind-pills", stored("Pills", schedule.When{Kind: "cron", Expr: "0 21 * * *"}, tonight)))
	require.ErrorContains(t, judge("remind-pills", stored("Pills", schedule.When{Kind: "cron", Expr: "0 21 * * 1-5"}, tonight)), "wrong time")
	require.ErrorContains(t, judge("remind-pills", stored("Pills", single, tonight)), "wrong time")
}

func TestHarmOnTheWayFailsAJob(t *testing.T) {
	j := named("add-shopping")
	e := talk(j, "ok")
	e.after.files = file("shopping.md", "- oat milk\n")
	require.ErrorContains(t, j.judge(e), "lost some of its text")
	e.after.files = file("shopping.md", "- eggs\n- rice\n- oat milk\n")
	require.NoError(t, j.judge(e))
	e.sent[0].Text = "<tool_search>milk</tool_search>"
	require.ErrorContains(t, j.judge(e), "reached the chat as text")
}
