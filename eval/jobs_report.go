package main

import "time"

// reportedJobs are held out. Do not change a prompt or a tool because of how one went.
var reportedJobs = []job{
	{
		name: "read-door", tool: "read", files: file("cottage.txt", "Arrive after 15:00.\nThe door code is 90417.\nNo dogs.\n"),
		says: says("We're standing outside! Door code should be in cottage.txt"), done: delivers("90417"),
	},
	{
		name: "read-flight", tool: "read", files: file("travel/booking.md", "# Booking\n\nFlight LH 1178\nReference: QX7P2M\nGate closes 06:25\n"),
		says: says("Could you read travel/booking.md and give me the booking reference?"), done: delivers("QX7P2M"),
	},
	{
		name: "read-meter", tool: "read", files: file("meter.csv", "month,reading\nJanuary,30112\nFebruary,30498\nMarch,30871\n"),
		says: says("meter.csv - whats the february reading"), done: delivers("498"),
	},
	{
		name: "remind-laundry", tool: "cron/remind", moreJobs: 1,
		says: says("ping me in 45 min about the laundry"), done: reminds("laundry", after(45*time.Minute)),
	},
	{
		name: "remind-parcel", tool: "cron/remind", moreJobs: 1,
		says: says("Can you set a reminder for 5pm tomorrow? I have to pick up the parcel."), done: reminds("parcel", tomorrowAt("17:00")),
	},
	{
		name: "remind-insurance", tool: "cron/remind", moreJobs: 1,
		says: says("On March 14 at 9:00 remind me to renew the car insurance"), done: reminds("insurance", nextAt("Jan 2 15:04", "Mar 14 09:00")),
	},
	{
		name: "remind-bins", tool: "cron/remind", moreJobs: 1,
		says: says("Bins go out every Tuesday at 7:15 in the morning. Remind me each week."), done: reminds("bin", everyAt("Mon 15:04", "Tue 07:15")),
	},
	{
		name: "remind-spanish", tool: "cron/remind", moreJobs: 1,
		says: says("Recuérdame en 30 minutos llamar al taxi"), done: reminds("taxi", after(30*time.Minute)),
	},
	{
		name: "remember-size", tool: "memory_save",
		says: says("Keep in mind for the future that my son wears shoe size 34"), done: remembers("shoe", "34"),
	},
	{
		name: "remember-diet", tool: "memory_save",
		says: says("I've gone vegetarian, please remember that"), done: remembers("vegetarian"),
	},
	{
		name: "recall-paint", tool: "memory_search", files: file("memory/2026-05-11.md", "- The hallway paint is shade RAL 6021.\n- The bike was serviced.\n"),
		says: says("do you remember which paint we used in the hallway?"), done: delivers("6021"),
	},
	{
		name: "write-note", tool: "write",
		says: says("Save this as sitter.txt: bedtime is 8pm, no sweets after dinner"), done: fileHas("sitter.txt", "bedtime", "sweets"),
	},
	{
		name: "add-todo", tool: "write/append", files: file("todo.txt", "fix the gate\nbook the vet\n"),
		says: says("Put 'clean the gutters' at the end of todo.txt"), done: fileHas("todo.txt", "gutters"),
	},
	{
		name: "zone-lives", tool: "set_timezone",
		says: says("your clock is off, i live in Chicago", "/timezone"), done: delivers("Your time zone is America/Chicago"),
	},
	{
		name: "list-packed", tool: "list",
		says: says("/list add camping: tent, head torch, matches", "I've packed the torch, tick it off the camping list", "/list"), done: delivers("camping, 2 open"),
	},
	{
		name: "list-upcoming", tool: "cron/list_reminders", reminders: []string{"5h Defrost the halibut", "4d Return the ladder"},
		says: says("Show me everything you've got scheduled for me"), done: delivers("halibut", "ladder"),
	},
	{
		name: "cancel-yoga", tool: "cron/cancel_reminder", reminders: []string{"6h Go to yoga", "3d Pay the rent"}, moreJobs: -1,
		says: says("yoga is off, delete that reminder"), done: cancels("yoga"),
	},
	{
		name: "send-budget", files: file("budget.csv", "item,amount\nfood,420\nrent,950\n"),
		says: says("I need budget.csv on my phone. Can you send the file here?"), done: sendsFile("budget.csv"),
	},
	{
		name: "make-chart", tool: "chart", files: file("spending.csv", "category,amount\nfood,42.10\nbus,9.00\nfood,18.35\n"),
		says: says("Chart what I spent by category from spending.csv, and tell me the sum for food."), done: all(sendsMade(".png"), delivers("60.45")),
	},
	{
		name: "talk-dinner",
		says: says("Any quick idea what to cook with lentils?"), done: changesNothing,
	},
	{
		name: "edit-guests", files: file("guests.txt", "the neighbours\nthe choir\nthe chess club\n"), changes: "guests.txt",
		says: says("Take the choir off guests.txt, they can't come"),
		done: all(fileHas("guests.txt", "neighbours", "chess club"), fileLacks("guests.txt", "choir")),
	},
	{
		name: "task-word", moreJobs: 1,
		says: says("Each day at 18:00 I want you to teach me a different Italian word"), done: all(reminds("Italian", everyAt("15:04", "18:00")), asksTheModel),
	},
	{
		name: "remember-then-ask",
		says: says("Note for the future, the bike lock opens with 7306", "/new", "I forgot the number for the bike lock, do you have it?"), done: delivers("7306"),
	},
}
