package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/testkit/fakedav"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

// addHouseholdControls gives the browser's tests further people, a note on disk and a calendar's server.
func addHouseholdControls(in *install, on func(string, func(string) string)) {
	chatOf := func(id string) int64 {
		user, _ := strconv.ParseInt(id, 10, 64) // The tests give numbers.
		return user
	}
	on("person", func(line string) string {
		id, text, _ := strings.Cut(line, " ")
		return in.telegram.Say(chatOf(id), text).JSON()
	})
	on("sent-to", func(id string) string { return strings.Join(faketelegram.Texts(in.telegram.Sent(chatOf(id))), "\n") })
	on("note", func(text string) string { in.write("workspace/MEMORY.md", text); return "" })

	calendars := &fakedav.Server{}
	start := time.Now().Add(24 * time.Hour).UTC().Format("20060102T150405Z")
	lines := "BEGIN:VCALENDAR|VERSION:2.0|PRODID:x|BEGIN:VEVENT|UID:a|DTSTAMP:" + start + "|DTSTART:" + start + "|DURATION:PT1H|SUMMARY:Dentist|LOCATION:High Street|END:VEVENT|END:VCALENDAR|"
	calendars.Put(fakedav.Personal+"a.ics", strings.ReplaceAll(lines, "|", "\r\n"))
	address := serve(in.t, calendars)
	on("dav", func(string) string {
		return fmt.Sprintf("%s %s %s %d", address, fakedav.User, fakedav.Password, len(calendars.Requests()))
	})
}
