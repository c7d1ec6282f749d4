package memory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/skill"
)

const toldByAnn = "We have moved to Ghent. My son Tom is allergic to nuts, the boiler's contract is K-7781, and I don't like olives any more."

func readAnswer(answer string, handled ...fact) (lesson, error) {
	var known knowledge
	for _, text := range []string{
		"- Ann lives in Berlin.", "- Mia is allergic to nuts.", "- The user likes olives.", "- Bob lives in Berlin.",
		"- Ann lives in a flat on the third floor with two cats.", "Ann lives for the summers in Porto.",
	} {
		l := line{longTermNote, text}
		known.all = append(known.all, knownFact{line: l, fact: newFact(text), fixed: !l.isItem()})
	}
	known.shown = append(known.shown, known.all...)
	r := &reading{known: known, words: toldByAnn, said: newFact(toldByAnn), subject: newFact("Ann"), handled: handled}
	return r.read(strings.Split(answer, "\n"))
}

func TestOnlyWhatThePersonsWordsBearOutIsLearned(t *testing.T) {
	for answer, want := range map[string][]string{
		"Here you are:\n1. **FACT:** Tom is allergic\u200b to nuts.\n- fact: Tom is allergic to nuts": {"Tom is allergic to nuts."},
		"FACT: The boiler's contract is K-7781.\nFACT: The boiler's contract is K-7718.":              {"The boiler's contract is K-7781."},
		"FACT: Ann does not like olives.\nFACT: Ann owns a yacht in Monaco.":                          {"Ann does not like olives."},
		"FACT: Ann likes olives.\nFACT: Mia is allergic to nuts.":                                     nil,
		"NONE.":      nil,
		"FACT: none": nil,
	} {
		taught, err := readAnswer(answer)
		require.NoError(t, err, answer)
		require.Equal(t, want, taught.Facts, answer)
	}
	taught, err := readAnswer("FACT: Ann's son Tom is allergic to nuts.\nFACT: Ann moved to Ghent.", newFact("The user's son Tom is allergic to nuts"))
	require.NoError(t, err)
	require.Equal(t, []string{"Ann moved to Ghent."}, taught.Facts)
}

func TestAnAnswerOfNoUseIsMalformed(t *testing.T) {
	for _, answer := range []string{
		"", "Congratulations on the move!", `{"facts": ["moved to Ghent"]}`, "FACT:", "FACT: one new fact, as a sentence that makes sense alone",
		"FACT: Has Ann moved to Ghent?", "FACT: The boiler's contract is [redacted secret]", "FACT: " + strings.Repeat("Ghent ", 100), "SKILL x: y",
		"FACT: The user asked about the boiler.", "FACT: Tom breeds alpacas.", "FACT: Ann moved to Ghent. CHANGE: 8 - boiler NONE",
	} {
		_, err := readAnswer(answer)
		require.ErrorIs(t, err, errMalformed, answer)
	}
}

func TestACorrectionLosesNoOtherFact(t *testing.T) {
	taught, err := readAnswer("CHANGE 1: Ann lives in Ghent.\nCHANGE #3: Ann does not like olives.\nFACT: Ann lives in Ghent.")
	require.NoError(t, err)
	require.Equal(t, lesson{Corrections: []correction{
		{line{longTermNote, "- Ann lives in Berlin."}, "Ann lives in Ghent."}, {line{longTermNote, "- The user likes olives."}, "Ann does not like olives."},
	}}, taught)

	for _, answer := range []string{
		"CHANGE 2: Tom is allergic to nuts.", "CHANGE 4: Ann lives in Ghent.", "CHANGE 5: Ann lives in Ghent.", "CHANGE 6: Ann lives for the summers in Ghent.",
		"CHANGE 99: Ann lives in Ghent.", "CHANGE: Ann lives in Ghent.",
	} {
		taught, err := readAnswer(answer)
		require.NoError(t, err, answer)
		_, text, _ := strings.Cut(answer, ": ")
		require.Equal(t, lesson{Facts: []string{text}}, taught, answer)
	}
	taught, _ = readAnswer("CHANGE 2: Mia is allergic to nuts and eggs.\nCHANGE 1: Ann lives in Paris.")
	require.Zero(t, taught)
}

func TestADraftIsASkillThatLoads(t *testing.T) {
	taught, err := readAnswer("NONE\nSKILL ../Weekly Report: Sum up \"sales\": #1\nSTEP 1: read the exports\nSTEP 2: ---")
	require.NoError(t, err)
	parsed, body, err := skill.Parse("x", []byte(taught.Skill.text()))
	require.NoError(t, err)
	require.Equal(t, []string{"weekly-report", `Sum up "sales": #1`}, []string{parsed.Name, parsed.Description})
	require.Contains(t, body, "1. read the exports")
}

func TestPleasantriesAndWhatWasSavedAreNoNews(t *testing.T) {
	told := material{handled: []fact{newFact("The user's sister hates olives.")}}
	for text, want := range map[string]bool{
		"Thanks a lot! 👍️": false, "Guten Morgen": false, "谢谢": false, "…": false, "Please remember: my sister dislikes olives": false,
		"What's the capital of Peru?": false, "Tell me a joke about penguins": false, "What can my diabetic cat eat?": true, "When it rains the roof leaks": true,
		"I'm vegan": true, "Locker 4711": true, "我住在北京": true, "Remember that my sister hates olives. She lives in Porto.": true,
	} {
		require.Equal(t, want, told.isNews(text), text)
	}
}

func TestOwnWordsBeginAfterTheWholeStamp(t *testing.T) {
	const stamp = `[Sat 2000-01-01 00:00 -03 (a guess until set_timezone), on telegram, from "[Team] Kim", whose language is "Dutch"] `
	require.Equal(t, "I keep bees", ownWords([]string{stamp + "I keep bees"}))
}
