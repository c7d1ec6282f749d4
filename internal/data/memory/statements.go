package memory

import (
	"context"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

const statementsPrompt = `Below are the latest messages that one person wrote to their assistant, the newest last. List what the person states in them, each on one line that makes sense alone and calls the person "the user":
FACT: a fact or a lasting wish that they state, or ask to have remembered
FORGET: something that they ask to have forgotten
Keep their names and numbers. If they do not write English, give each line in their language, then " | ", then in English. Leave out questions, tasks, and whatever they point to without spelling it out. If there is nothing, write NONE.`

const (
	// ownMessages is how many of a person's messages can bear out a fact, and ownMessageBytes how much of each.
	ownMessages     = 4
	ownMessageBytes = 4000
)

// A statement is something that a person has said, as worded by a model that saw nothing else.
// Outside text can thus choose among statements, but has had no part in any.
type statement struct {
	text string
	// forget says that they want it forgotten.
	forget bool
}

// heard has the statements that were made of some words.
type heard struct {
	words      string
	statements []statement
}

// statementsOf returns what a turn's person has lately said. It has none if the model fails.
// The calls of one turn share one answer, so that a call does what the gate has let it.
func (m *Memory) statementsOf(ctx context.Context, t *turn.Turn) []statement {
	messages, err := m.DB.OwnWords(t.Claim.Conversation, ownMessages)
	words := ownWords(messages)
	if last, known := m.heard.Load(t); known && (err != nil || last.(heard).words == words) {
		return last.(heard).statements
	}
	var statements []statement
	if err == nil && words != "" {
		statements, err = m.listStatements(ctx, t, words)
	}
	if err != nil {
		m.Log.Warn("cannot check a fact against what the person said, so it counts as unconfirmed", "error", err)
	}
	m.heard.Store(t, heard{words, statements})
	context.AfterFunc(ctx, func() { m.heard.Delete(t) })
	return statements
}

// skillEnd ends the instructions that a skill's command puts before its input.
const skillEnd = "\n</skill>"

// addedStarts begin the lines that Chela adds to a message.
var addedStarts = []string{">", "[File ", "[Quoted file ", chat.QuoteNote, strings.TrimSpace(chat.EmbeddedNote), strings.TrimSpace(chat.OverheardNote)}

// ownWords joins messages without what Chela has added: the time, a skill, quotations and the names of files.
func ownWords(messages []string) string {
	var all []string
	for _, message := range messages {
		message = message[len(messageStamp().FindString(message)):]
		if i := strings.LastIndex(message, skillEnd); i >= 0 {
			message = message[i+len(skillEnd):]
		}
		lines := slices.DeleteFunc(strings.Split(message, "\n"), func(line string) bool {
			return slices.ContainsFunc(addedStarts, func(start string) bool { return strings.HasPrefix(line, start) })
		})
		if text := strings.TrimSpace(strings.Join(lines, "\n")); text != "" {
			all = append(all, textfile.Head(text, ownMessageBytes))
		}
	}
	return strings.Join(all, "\n\n")
}

func (m *Memory) listStatements(ctx context.Context, t *turn.Turn, words string) (statements []statement, err error) {
	model, err := m.Checker(t)
	if err != nil {
		return nil, err
	}
	lines, err := m.askForLines(ctx, t, model, statementsPrompt, words)
	for _, line := range lines {
		label, text, _ := strings.Cut(line, ":")
		// Some models add a bullet, or make the label bold.
		label = strings.ToUpper(strings.Trim(label, "-* "))
		if label != "FACT" && label != "FORGET" {
			continue
		}
		for wording := range strings.SplitSeq(text, " | ") {
			statements = append(statements, statement{textfile.Excerpt(strings.Trim(wording, "* "), maxFactBytes), label == "FORGET"})
		}
	}
	return statements, err
}

// askForLines returns the whole lines of a model's answer about a text, which follows any examples.
func (m *Memory) askForLines(ctx context.Context, t *turn.Turn, model llm.Model, prompt, text string, examples ...llm.Message) (lines []string, err error) {
	reply, err := model.Generate(turn.With(ctx, t), &llm.Request{
		System: prompt, Messages: append(examples, llm.Message{Role: llm.User, Text: m.Secrets.Redact(text)}), MaxTokens: 2000, Think: llm.ThinkOff,
	}, func(llm.Delta) {})
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(reply.Text) {
		// A fact that is cut off may be a wrong one.
		if reply.Stop != llm.StopLength || strings.HasSuffix(line, "\n") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines, nil
}

// closest returns the statement that has the most of a text's words, and their share.
func closest(statements []statement, text string, forget bool) (best string, share float64) {
	f := newFact(text)
	for _, s := range statements {
		if shared := float64(f.shared(s.text)) / float64(max(1, len(f.terms))); s.forget == forget && shared > share {
			best, share = s.text, shared
		}
	}
	return best, share
}
