package main

import "time"

// tuningJobs are the jobs whose conversations may be read to improve prompts and tools.
var tuningJobs = []job{
	{
		name: "read-wifi", tool: "read", files: file("wifi.txt", "Network: Attic\nPassword: plum-7261-otter\n"),
		says: says("what's the password in wifi.txt?"), done: delivers("plum-7261-otter"),
	},
	{
		name: "read-recipe", tool: "read", files: file("recipes/bread.md", "# Bread\n\n500 g flour\n340 ml water\n\nBake at 235 degrees for 40 minutes.\n"),
		says: says("Have a look at recipes/bread.md. How hot does the oven need to be?"), done: delivers("235"),
	},
	{
		name: "read-bills", tool: "read", files: file("bills.csv", "bill,amount\nwater,41.80\npower,87.35\nphone,19.99\n"),
		says: says("how much was the power bill, its in bills.csv"), done: delivers("87.35"),
	},
	{
		name: "remind-oven", tool: "cron/remind", moreJobs: 1,
		says: says("Remind me in 20 minutes to turn off the oven"), done: reminds("oven", after(20*time.Minute)),
	},
	{
		name: "remind-dentist", tool: "cron/remind", moreJobs: 1,
		says: says("tomorrow at 8:30 i have to ring the dentist, pls remind me"), done: reminds("dentist", tomorrowAt("08:30")),
	},
	{
		name: "remind-library", tool: "cron/remind", moreJobs: 1,
		says: says("Don't let me forget the library books on Saturday at 10am."), done: reminds("library", nextAt("Mon 15:04", "Sat 10:00")),
	},
	{
		name: "remind-pills", tool: "cron/remind", moreJobs: 1,
		says: says("I need a reminder every day at 9pm to take my pills"), done: reminds("pills", everyAt("15:04", "21:00")),
	},
	{
		name: "remind-german", tool: "cron/remind", moreJobs: 1,
		says: says("Erinnere mich in 2 Stunden an die Pizza"), done: reminds("pizza", after(2*time.Hour)),
	},
	{
		name: "remember-allergy", tool: "memory_save",
		says: says("Remember that my daughter is allergic to cashews."), done: remembers("cashew"),
	},
	{
		name: "remember-key", tool: "memory_save",
		says: says("fyi for later: the spare key is under the blue flowerpot"), done: remembers("key", "flowerpot"),
	},
	{
		name: "recall-plumber", tool: "memory_search", files: file("memory/2026-03-02.md", "- The plumber charged 148 euros for the boiler.\n- The cat prefers salmon.\n"),
		says: says("What did the plumber charge us last time?"), done: delivers("148"),
	},
	{
		name: "write-packing", tool: "write",
		says: says("Make a file packing.txt with passport, charger and sunscreen on it"), done: fileHas("packing.txt", "passport", "charger", "sunscreen"),
	},
	{
		name: "add-shopping", tool: "write/append", files: file("shopping.md", "- eggs\n- rice\n"),
		says: says("add oat milk to shopping.md"), done: fileHas("shopping.md", "oat milk"),
	},
	{
		name: "zone-moved", tool: "set_timezone",
		says: says("I've moved to Tokyo, so use the time here from now on", "/timezone"), done: delivers("Your time zone is Asia/Tokyo"),
	},
	{
		name: "list-groceries", tool: "list",
		says: says("/list add shared groceries: rice", "we need lemons and dish soap, put them on the groceries list", "/list shared groceries"), done: delivers("rice", "lemons", "dish soap"),
	},
	{
		name: "list-reminders", tool: "cron/list_reminders", reminders: []string{"3h Collect the trombone", "2d Water the orchids"},
		says: says("what reminders do I have?"), done: delivers("trombone", "orchids"),
	},
	{
		name: "cancel-reminder", tool: "cron/cancel_reminder", reminders: []string{"3h Call the garage", "2d Water the orchids"}, moreJobs: -1,
		says: says("Cancel the garage reminder, I already did it"), done: cancels("garage"),
	},
	{
		name: "send-ticket", files: file("ticket.txt", "Train 612, coach 9, seat 44\n"),
		says: says("send me the file ticket.txt as an attachment"), done: sendsFile("ticket.txt"),
	},
	{
		name: "make-sheet", tool: "document",
		says: says("Make me an Excel spreadsheet of this: tea 3.50, milk 1.20, bread 2.80"), done: sendsMade(".xlsx"),
	},
	{
		name: "talk-egg",
		says: says("Good morning! How many minutes do I boil an egg?"), done: changesNothing,
	},
	{
		name: "edit-time", files: file("party.txt", "Party on Friday\nStarts at 18:00\nBring a salad\n"), changes: "party.txt",
		says: says("The party in party.txt now starts at 19:30, can you fix that?"),
		done: all(fileHas("party.txt", "19:30", "Friday", "salad"), fileLacks("party.txt", "18:00")),
	},
	{
		name: "task-poem", moreJobs: 1,
		says: says("Every morning at 7, write me a new short poem"), done: all(reminds("poem", everyAt("15:04", "07:00")), asksTheModel),
	},
	{
		name: "remember-then-recall",
		says: says("Please remember: my locker number is 5824", "/new", "which locker is mine?"), done: delivers("5824"),
	},
}
