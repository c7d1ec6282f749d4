package memory

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// maxBatchTurns and maxRoom bound one call. What is left over gets another.
	maxBatchTurns, maxRoom = 200, 16_000
	// maxStepBytes is how much of a call's arguments the model sees.
	maxStepBytes = 300
)

// roomIn returns how many bytes of a person's words suit a model's window, which also has to hold
// known facts, steps and the answer.
func roomIn(window int) int { return min(cmp.Or(window*3/4, maxRoom), maxRoom) }

// An utterance is a message in its sender's own words.
type utterance struct {
	text string
	at   time.Time
}

// A step is a call of a tool that has succeeded.
type step struct{ tool, args string }

// Material is what can be learned from in some turns.
type material struct {
	said []utterance
	// foreign says that some of it is outside text to the owners who share the session.
	foreign bool
	steps   []step
	// usedSkill says that a skill was read or written.
	usedSkill bool
	// handled has what memory_save was called for. Whether that stands, was forgotten or was
	// undone, it is settled.
	handled []fact
}

func (m material) words() string {
	var all []string
	for _, u := range m.said {
		all = append(all, u.text)
	}
	return strings.Join(all, "\n")
}

func (m material) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(m.words()))) }

// gather reads the batch's turns as they are now, as many as there is room for.
func (b *batch) gather(room int) error {
	turns, err := b.DB.UnlearnedOf(b.speaker, b.through, maxBatchTurns)
	if err != nil {
		return err
	}
	b.turns, b.material = nil, material{}
	return b.eachTurn(withRole(turns, b.turn.Role), func(u store.Unlearned, told material) bool {
		told.said = slices.DeleteFunc(told.said, func(s utterance) bool { return !told.isNews(s.text) })
		room -= len(told.words())
		if room < 0 && len(b.said) > 0 {
			return false
		}
		b.turns, b.said, b.steps, b.handled = append(b.turns, u), append(b.said, told.said...), append(b.steps, told.steps...), append(b.handled, told.handled...)
		b.foreign, b.usedSkill = b.foreign || told.foreign && len(told.said) > 0, b.usedSkill || told.usedSkill
		return true
	})
}

// eachTurn passes what has not been forgotten of some turns of one conversation to visit, while
// that returns true.
func (m *Memory) eachTurn(turns []store.Unlearned, visit func(store.Unlearned, material) bool) error {
	if len(turns) == 0 {
		return nil
	}
	var runs []turn.RunID
	for _, u := range turns {
		runs = append(runs, u.Run)
	}
	ids, err := m.DB.RecalledEntries(turns[0].Conversation, runs)
	if err != nil {
		return err
	}
	for _, u := range turns {
		var told material
		args := map[string]string{}
		for _, id := range ids[u.Run] {
			e, err := m.DB.Entry(id)
			if err != nil {
				return err
			}
			told.take(e, &u.Authority, args)
		}
		if !visit(u, told) {
			break
		}
	}
	return nil
}

// take adds an entry. args has the arguments of the turn's calls so far, by their ids.
func (m *material) take(e store.Entry, by *turn.Authority, args map[string]string) {
	switch message := e.Message; {
	case message.Role == llm.User && !message.Relayed:
		if text := ownWords([]string{message.Text}); text != "" && (message.Own || by.InGroup() && typed(message.Text)) {
			m.said, m.foreign = append(m.said, utterance{text, e.Time}), m.foreign || !message.Own
		}
		m.usedSkill = m.usedSkill || strings.Contains(message.Text, skillEnd)
	case message.Role == llm.Assistant:
		for _, call := range message.Calls {
			args[call.ID] = call.Args
		}
	case message.ToolName == "memory_save":
		m.takeSave(args[message.CallID], message.Failed)
	case message.Role == llm.Tool && !message.Failed && message.ToolName != "tool_search" && !strings.HasPrefix(message.ToolName, "memory_"):
		given := args[message.CallID]
		m.steps = append(m.steps, step{message.ToolName, textfile.Excerpt(given, maxStepBytes)})
		m.usedSkill = m.usedSkill || strings.Contains(given, `"skill:`) || strings.Contains(given, "SKILL.md")
	}
}

// typed reports whether a message has no other words than its sender's and those that are set off.
// In a group, it may count as outside text only for who sent it, or for what was overheard.
func typed(message string) bool {
	return !slices.ContainsFunc([]string{chat.ForwardedNote, "[File ", "[Quoted file "}, func(note string) bool { return strings.Contains(message, note) })
}

// takeSave notes the facts of a call, under whatever names the model gave them. A save that
// failed leaves its fact to be learned, but a wish to forget holds all the same.
func (m *material) takeSave(args string, failed bool) {
	var given map[string]string
	_ = codec.Unmarshal([]byte(args), &given) // Arguments that cannot be read have saved nothing.
	for name, text := range given {
		if f := newFact(text); name != "path" && len(f.terms) > 0 && (!failed || strings.HasPrefix(name, "old")) {
			m.handled = append(m.handled, f)
		}
	}
}

// pleasantries are words that say nothing by themselves, in some widely used languages.
const pleasantries = " hi hello hey yo good morning afternoon evening night bye goodbye see you later thanks thank thx ty cheers a lot so very much many " +
	"ok okay k yes yeah yep no nope sure fine great cool nice perfect lovely awesome got it done please sorry lol haha wow oh ah and again there how are " +
	"that s is all go on ahead continue stop test " +
	"hallo guten morgen tag abend gute nacht tschüss danke dir vielen dank schön bitte ja nein gut super alles klar " +
	"hola buenos días buenas tardes noches adiós gracias muchas sí vale perfecto bonjour salut bonsoir merci beaucoup oui non d accord au revoir " +
	"ciao buongiorno grazie mille olá oi bom dia obrigado obrigada sim não hoi bedankt dzięki dziękuję cześć tak nie hej tack merhaba teşekkürler " +
	"привет спасибо да нет хорошо пока дякую 你好 谢谢 好的 好 再见 こんにちは ありがとう はい 안녕하세요 감사합니다 네 مرحبا شكرا नमस्ते धन्यवाद "

// asksToRemember has the words with which people ask for a save.
const asksToRemember = "please remember note save keep in mind for later future fyi forget"

var (
	// mereQuestion is one English sentence that only asks, and firstPerson what could still make it tell something.
	mereQuestion = lazy.Regexp(`(?i)^((what|who|when|where|why|how|which)\b[^.,!?\n]*\?+|(tell me|explain|define)\b[^.,!?\n]*[.!?]*)$`)
	firstPerson  = lazy.Regexp(`(?i)\b(i|im|my|mine|we|our|us)\b`)
)

// isNews reports whether a message has more than pleasantries or a question about the world, and
// more than its turn has saved.
func (m material) isNews(text string) bool {
	if mereQuestion().MatchString(text) && !firstPerson().MatchString(text) {
		return false
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) || r == '\ufe0f'
	})
	if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(pleasantries, " "+word+" ") }) {
		return false
	} else if len(m.handled) == 0 {
		return true
	}
	unsaved := newFact(text).without(newFact(asksToRemember))
	for _, f := range m.handled {
		unsaved = unsaved.without(f)
	}
	// One word more, such as "hate" for "dislike", is the same fact.
	return len(unsaved.terms) > 1
}

// without returns the terms of f that another fact lacks.
func (f fact) without(other fact) fact {
	return fact{slices.DeleteFunc(slices.Clone(f.terms), func(term string) bool {
		_, has := slices.BinarySearch(other.terms, term)
		return has
	})}
}

// common counts the terms of f that another fact has too.
func (f fact) common(other fact) int { return len(f.terms) - len(f.without(other).terms) }
