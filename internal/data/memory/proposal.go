package memory

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// A procedure has at least so many steps, and more than one tool.
	minSteps = 5
	// maxSkillBytes keeps a proposal short enough to be read, in one message.
	maxSkillBytes = 3000
	// proposalPause is how long after a proposal a person gets no other.
	proposalPause = 24 * time.Hour
	// stillThere is how long after the quiet time a person is sent a proposal. A later one might
	// wake them, and waits in /memory.
	stillThere = time.Hour
)

const skillWaits = "A skill waits for your word. `/memory skills` shows it."

// mayWriteSkills reports whether a turn's sender could have a skill written where it would count.
func mayWriteSkills(t *turn.Turn) bool {
	return t.Role == turn.Owner && !t.InGroup() && t.MayUse("write")
}

// procedure returns the steps that the model is shown, or "" if no skill is to be proposed. After
// outside text it has only the tools' names, since that may have chosen their arguments.
func (b *batch) procedure(room int) (string, error) {
	varied := slices.ContainsFunc(b.steps, func(s step) bool { return s.tool != b.steps[0].tool || s.tool == "exec" })
	if !b.config.Skills || len(b.steps) < minSteps || !varied || b.usedSkill || !mayWriteSkills(b.turn) {
		return "", nil
	}
	earlier, err := b.DB.SkillProposals(b.turn.Agent(), b.speaker.User)
	if err != nil || len(earlier) > 0 && time.Since(earlier[0].Created) < proposalPause {
		return "", err
	}
	untrusted, err := b.DB.Untrusted(b.speaker.Conversation)
	var text strings.Builder
	for i, s := range b.steps {
		if text.Len() > room {
			fmt.Fprintf(&text, "and %d more\n", len(b.steps)-i)
			break
		} else if untrusted {
			s.args = ""
		}
		text.WriteString(strings.TrimSpace(s.tool+" "+s.args) + "\n")
	}
	return text.String(), err
}

// A draft is a skill as a model has worded it.
type draft struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Steps       []string `json:"steps"`
}

var notInName = lazy.Regexp(`[^a-z0-9]+`)

func (d draft) name() string {
	return strings.Trim(notInName().ReplaceAllString(strings.ToLower(d.Name), "-"), "-")
}

// text returns the SKILL.md, or "" for a draft that is none.
func (d draft) text() string {
	name := d.name()
	text := fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n\n", name, strconv.Quote(d.Description))
	for i, step := range d.Steps {
		text += fmt.Sprintf("%d. %s\n", i+1, step)
	}
	copied := name == "short-name" || strings.Contains(text, "[redacted")
	if name == "" || len(name) > 40 || copied || d.Description == "" || len(d.Steps) < 2 || len(text) > maxSkillBytes {
		return ""
	}
	return text
}

// propose puts the lesson's skill to the speaker. It enters no history, so no model reads it
// before they have accepted it.
func (b *batch) propose(tx *store.Tx) error {
	p := store.SkillProposal{Person: b.speaker.User, Name: b.lesson.Skill.name(), Text: b.lesson.Skill.text(), Conversation: b.speaker.Conversation}
	if p.Text == "" || b.HasSkill(&b.turn.Request, p.Name) {
		return nil
	}
	p.Agent, p.Text = b.turn.Agent(), b.Secrets.Redact(p.Text)
	last := b.turns[len(b.turns)-1]
	added, err := tx.AddSkillProposal(p)
	if err != nil || !added || !last.Authority.HasChat() || time.Since(last.Created) > b.quiet()+stillThere {
		return err
	}
	if to := last.Authority.Address; b.Quiet(tx.Reader, to) > 0 {
		// A notice that waits is beyond the reach of a deletion, so it has none of the text.
		return tx.QueueNotice(to, skillWaits)
	}
	// Deleting the conversation reaches a delivery whose run begins with that of one of its turns.
	return tx.QueueDelivery(last.Run+":skill", last.Authority.Address, chat.Reply{Text: skillOffer(p), Buttons: []chat.Button{
		{Label: "Keep it", Command: "/memory accept " + codeOf(p.Text)}, {Label: "No, thanks", Command: "/memory decline " + codeOf(p.Text)},
	}})
}

// skillOffer shows all of a proposal. Its code is that of the text, so a yes covers only what was shown.
func skillOffer(p store.SkillProposal) string {
	return fmt.Sprintf("That took me many steps. Shall I keep them as a skill? I would follow it as your instruction from then on:\n%s\n"+
		"`/memory accept %s` keeps it, and `/memory decline %[2]s` drops it. Until then it has no effect.", markdown.Block(strings.TrimSpace(p.Text)), codeOf(p.Text))
}

// openProposals returns those that wait for a turn's sender.
func (l *learner) openProposals(t *turn.Turn) ([]store.SkillProposal, error) {
	if !mayWriteSkills(t) {
		return nil, nil
	}
	all, err := l.DB.SkillProposals(t.Agent(), t.User())
	return slices.DeleteFunc(all, func(p store.SkillProposal) bool { return p.Text == "" }), err
}

func (l *learner) showProposals(t *turn.Turn) (string, error) {
	open, err := l.openProposals(t)
	switch len(open) {
	case 0:
		return "No skill waits for your word here.", err
	case 1:
		return skillOffer(open[0]), err
	}
	return fmt.Sprintf("%s\n\n%d more will follow once you have answered.", skillOffer(open[0]), len(open)-1), err
}

func (l *learner) answerProposal(t *turn.Turn, code string, accepted bool) (string, error) {
	open, err := l.openProposals(t)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(open, func(p store.SkillProposal) bool { return codeOf(p.Text) == code })
	if i < 0 {
		return "", turn.Notice("No skill with that code waits for your word here. `/memory skills` shows those that do.")
	}
	p, answer := open[i], "I have dropped that, and will not propose %s again."
	if accepted {
		if err := l.writeSkill(t, p); err != nil {
			return "", err
		}
		answer = "The skill %[1]s is kept in skills/%[1]s/SKILL.md. `/skill %[1]s` runs it, and /undo removes it."
	}
	return fmt.Sprintf(answer, p.Name), l.DB.Update(func(tx *store.Tx) error { return tx.CloseSkillProposal(p) })
}

func (l *learner) writeSkill(t *turn.Turn, p store.SkillProposal) error {
	folder, err := l.Files.Open(t)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	name := "skills/" + p.Name + "/SKILL.md"
	if _, err := folder.Stat(name); err == nil || l.HasSkill(&t.Request, p.Name) {
		return turn.Notice(fmt.Sprintf("There is a skill %s by now, and I have left it as it is.", p.Name))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return folder.Apply(backend.Change{Name: name, Data: []byte(p.Text)})
}
