package memory

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// pageLines is how many lines /memory shows at once.
const pageLines = 15

// shortCode is how many digits of a line's code are shown. More tell two apart that begin alike.
const shortCode = 6

func (l line) code() string { return digestOfLine(l.Note + " " + l.Text) }

// firstWord returns that in lower case and without the marks that are typed around it, and the rest.
func firstWord(text string) (word, rest string) {
	word = strings.TrimSpace(text)
	if i := strings.IndexFunc(word, unicode.IsSpace); i >= 0 {
		word, rest = word[:i], strings.TrimSpace(word[i:])
	}
	return strings.ToLower(strings.Trim(word, "`.,:")), rest
}

// command is /memory. It calls no model, and its answer enters no history.
func (l *learner) command(ctx context.Context, args string) (string, error) {
	asked := turn.From(ctx)
	s, err := l.ScopeOf(asked)
	if err != nil {
		return "", err
	} else if !asked.MayUse("memory_search") && !asked.MayUse("memory_save") || asked.Guest {
		return "", turn.Notice("Memory is not in use here.")
	}
	// What the person types is their own, whatever the conversation has read.
	t := &turn.Turn{Request: asked.Request, Claim: asked.Claim, Dir: asked.Dir, Policy: asked.Policy}
	t.Outside.Add(t.OutsideSources()...)
	t.Text = "/memory " + args
	verb, rest := firstWord(args)
	code, text := firstWord(rest)
	switch {
	case verb == "forget", verb == "correct":
		return l.amend(ctx, t, s, code, text, verb == "forget")
	case verb == "accept", verb == "decline":
		return l.answerProposal(t, code, verb == "accept")
	case verb == "skills" && rest == "":
		return l.showProposals(t)
	case (verb == "on" || verb == "off") && rest == "":
		return l.switchLearning(t, verb == "off")
	}
	return l.show(t, s, args)
}

func (l *learner) switchLearning(t *turn.Turn, off bool) (string, error) {
	err := l.DB.Update(func(tx *store.Tx) error {
		was, err := learningOff(t.User()).Get(tx.Reader)
		if err != nil || was == off {
			return err
		}
		// Neither what was said just before it went off, nor what was said while it was, is learned from.
		return errors.Join(learningOff(t.User()).Set(tx, off), tx.DropUnlearnedOf(t.User()))
	})
	switch {
	case off:
		return "I no longer make notes of what you say once a conversation is over. I still save facts while we talk, and your conversations are kept. `/memory on` turns it on again.", err
	case !l.config.Enabled:
		return "Learning is off for everyone. An owner can set agents.defaults.learning.enabled to true.", err
	}
	return "From now on I note the lasting facts in what you say. /memory shows them.", err
}

var pageSuffix = lazy.Regexp(`(?i)^(?:(.*?)\s*\bpage\s+(\d{1,6})|(\d{1,3}))$`)

// show lists a page of the lines that have some words, or of all.
func (l *learner) show(t *turn.Turn, s Scope, args string) (string, error) {
	words, page := oneLine(args), 1
	if parts := pageSuffix().FindStringSubmatch(words); parts != nil {
		words = parts[1]
		page, _ = strconv.Atoi(parts[2] + parts[3]) // They are digits.
	}
	var shown []line
	var notices []string
	total, wanted, plain := 0, newFact(words), strings.ToLower(words)
	for have, err := range l.lines(s) {
		if err != nil {
			l.Log.Warn("cannot read a note", "note", have.Note, "error", err)
			notices = append(notices, "I cannot read "+markdown.Literal(have.Note)+". The gateway's log has the details.")
		} else if strings.Contains(strings.ToLower(have.Text), plain) || len(wanted.terms) > 0 && wanted.shared(have.Text) == len(wanted.terms) {
			if total/pageLines == page-1 {
				shown = append(shown, have)
			}
			total++
		}
	}
	text, err := l.page(t, s, shown)
	pages := (total + pageLines - 1) / pageLines
	whose := map[Tier]string{AgentTier: "the notes that the owners share", UserTier: "my notes about you", SessionTier: "this group's notes"}[s.Tier]
	switch {
	case total == 0 && words != "":
		text = "No line of " + whose + " has those words. /memory alone shows them all."
	case total == 0:
		text = "There is nothing in " + whose + " yet."
	case len(shown) == 0:
		text = fmt.Sprintf("There is no such page. The last is page %d.", pages)
	default:
		text = "This is in " + whose + ":\n" + text + "\n"
		if page < pages {
			text += fmt.Sprintf("Page %d of %d. %s shows the next.\n", page, pages, markdown.Literal(fmt.Sprintf("/memory %s page %d", words, page+1)))
		}
		text += "`/memory correct CODE new text` changes a line, `/memory forget CODE` removes it, and `/memory WORDS` finds one."
	}
	off, offErr := learningOff(t.User()).Get(l.DB.Reader)
	open, openErr := l.openProposals(t)
	if off {
		notices = append(notices, "You have turned learning off. `/memory on` turns it on.")
	}
	if len(open) > 0 {
		notices = append(notices, skillWaits)
	}
	return strings.Join(append([]string{text}, notices...), "\n\n"), errors.Join(err, offErr, openErr)
}

// page shows lines under where they came from.
func (l *learner) page(t *turn.Turn, s Scope, lines []line) (string, error) {
	var digests []string
	for _, have := range lines {
		digests = append(digests, digestOfLine(have.Text))
	}
	sources, err := l.DB.FactSources(s.notes(), digests)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	var last string
	for i, have := range lines {
		from := markdown.Literal(have.Note)
		if source, known := sources[digests[i]]; known {
			from += fmt.Sprintf(", %s on %s in the conversation %.8s (%s)", source.How, source.Said.In(l.zoneOf(t)).Format("2 Jan 2006"), source.UUID, source.Channel)
		}
		outside, err := l.outsideInNote(s, have.Note)
		if err != nil {
			return "", err
		} else if outside != "" || have.isMarked() {
			from += ", and it may have outside text"
		}
		if from != last {
			last = from
			text.WriteString("\nIn " + from + ":\n")
		}
		fmt.Fprintf(&text, "- `%s` %s\n", have.code()[:shortCode], quoted(have.Text))
	}
	return text.String(), nil
}

func quoted(text string) string {
	return markdown.Literal(textfile.Excerpt(oneLine(text), maxFactBytes))
}

// lineOf returns the line that has a code.
func (l *learner) lineOf(s Scope, code string) (found line, err error) {
	for have, err := range l.lines(s) {
		switch {
		case err != nil || len(code) < shortCode || have == found || !strings.HasPrefix(have.code(), code):
		case found != line{} && found.code() != have.code():
			return found, turn.Notice(fmt.Sprintf("Two lines have that code. Give `%s` for %s, or `%s` for %s.", found.code(), quoted(found.Text), have.code(), quoted(have.Text)))
		default:
			found = have
		}
	}
	if found == (line{}) {
		return found, errNoSuchLine
	}
	return found, nil
}

const errNoSuchLine = turn.Notice("No line has that code, so nothing was changed. `/memory WORDS` finds a line and shows its code.")

// amend corrects a line or forgets it.
func (l *learner) amend(ctx context.Context, t *turn.Turn, s Scope, code, text string, forget bool) (string, error) {
	old, err := l.lineOf(s, code)
	switch {
	case err != nil:
		return "", err
	case !t.MayUse("memory_save") || s.Tier == SessionTier && t.Role != turn.Owner && old.Note == longTermNote:
		return "", turn.Notice("Only an owner can change that line.")
	case forget && text != "":
		return "", turn.Notice("Nothing was changed. Give one code at a time, and nothing after it.")
	case !forget && isBlank(text):
		return "", turn.Notice("Put the whole line as it should be after the code, or use `/memory forget`.")
	case strings.Contains(l.Secrets.Redact(text), "[redacted"):
		return "", turn.Notice("Nothing was changed, since notes hold no keys. An owner can keep one with /secret.")
	}
	result, err := l.replaceLine(t, s, old, text)
	if errors.Is(err, errLineGone) {
		return "", errNoSuchLine
	} else if err != nil {
		return "", err
	}
	answer := "It now reads " + quoted(result) + ". Past conversations may still mention what it was."
	if forget {
		answer, err = l.forgetLine(ctx, t, s, old)
	} else {
		l.noteSource(t, s, corrected, time.Now(), result)
		_, err = l.unlearn(t, s, old.Text)
	}
	return answer + "\n\n/undo takes that back.", errors.Join(err, l.dropFromIndex(ctx, s))
}

// forgetLine deals with the conversations and the other notes that have a line which is gone.
func (l *learner) forgetLine(ctx context.Context, t *turn.Turn, s Scope, old line) (string, error) {
	f := newFact(old.Text)
	_, err := l.unlearn(t, s, old.Text)
	if err != nil {
		return "", err
	}
	answer := "I have forgotten " + quoted(old.Text) + "."
	if _, err := l.hideFact(ctx, t, s, f); errors.Is(err, errTooCommon) {
		return answer + " Its words are too common to find it in past conversations, so those may still mention it.", nil
	} else if err != nil {
		return "", err
	}
	answer += " I no longer recall it from past conversations, though one that is going on shows it until /new. /delete erases a conversation."
	left := 0
	for have, err := range l.lines(s) {
		if err == nil && f.in(have.Text) && left < pageLines {
			if left++; left == 1 {
				answer += "\n\nThese lines say much the same, and stay until you forget them too:"
			}
			answer += fmt.Sprintf("\n- `%s` %s", have.code()[:shortCode], quoted(have.Text))
		}
	}
	return answer, nil
}
