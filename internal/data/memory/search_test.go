package memory

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/property"
	"github.com/chela-agent/chela/internal/turn"
)

func TestWordsAreFoundInEveryScript(t *testing.T) {
	f := newFixture(t)
	cases := map[string][]string{
		"周五部署api网关":                     {"部署", "api", "ＡＰＩ", "什么时候部署网关？"},
		"金曜日にサーバーを再起動します":               {"再起動", "サーバー", "ｻｰﾊﾞｰ"},
		"내일 서울에서 회의가 있고 집에 갑니다":         {"서울", "회의는", "집은"},
		"ประชุมวันศุกร์":                {"ศุกร์"},
		"Allergies: the café on Straße": {"allergy", "CAFE", "strasse", "cafe\u0301"},
		"Встреча в Москве":              {"встреча"},
		"कल दिल्ली जाना है":             {"दिल्ली"},
	}
	for text := range cases {
		f.write(fmt.Sprintf("memory/%x.md", text), text)
	}
	for text, queries := range cases {
		for _, query := range queries {
			require.Equal(t, []string{fmt.Sprintf("memory/%x.md", text)}, f.paths(query), query)
		}
	}
}

func TestAWordIsFoundWithAnotherEnding(t *testing.T) {
	f := newFixture(t)
	cases := map[string][]string{
		"Купить красную машину":        {"машина", "красный", "машинами"},
		"Ключі від квартири":           {"квартира", "ключ"},
		"Geschenke für Müllers Kinder": {"Kind", "Mueller", "Geschenk", "Kindern"},
		"Compramos dos canciones":      {"canción", "comprar"},
		"Les chevaux mangeaient":       {"cheval", "manger"},
		"As viagens dos meninos":       {"menina"},
		"Prenotare gli alberghi":       {"prenotato"},
		"De fietsen staan buiten":      {"fiets"},
		"Nycklarna ligger i lådorna":   {"låda"},
		"Kitaplarımız okulda":          {"kitap", "okul"},
		"Avain on talossa":             {"talo"},
		"Klucze do samochodu":          {"samochód", "klucz"},
		"Τα κλειδιά του αυτοκινήτου":   {"αυτοκίνητο"},
		"اشتريت السيارة":               {"سيارة"},
		"लड़कों के जूते":               {"जूता"},
		"The car is with the mechanic": {"cars"},
	}
	for text := range cases {
		f.write(fmt.Sprintf("memory/%x.md", text), text)
	}
	for text, queries := range cases {
		for _, query := range queries {
			assert.Equal(t, []string{fmt.Sprintf("memory/%x.md", text)}, f.paths(query), query)
		}
	}
	require.Empty(t, f.paths("care"), "an English note has no endings of other languages")
}

func TestAQueryIsOnlyText(t *testing.T) {
	f := newFixture(t)
	f.write("MEMORY.md", "the gate code")
	for _, query := range []string{`"gate`, `gate*`, `NOT gate`, `terms:gate`, `NEAR(gate`, "gate\x00\xff", "the"} {
		require.Len(t, f.paths(query), 1, query)
	}
	require.Empty(t, f.paths(`"*(`))
	_, err := f.Search(t.Context(), f.scope, Query{Text: " "}, time.Now())
	require.ErrorContains(t, err, "query is empty")
}

func TestNotesAsPeopleSaveThemGiveTheSameHits(t *testing.T) {
	const clean = "# Bike\nred\n\n# Boat\nmoored at pier nine\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, saved := range []string{clean, crlf, "\uFEFF" + crlf, wide, strings.TrimSpace(clean)} {
		f := newFixture(t)
		f.write("MEMORY.md", saved)
		hits := f.search("pier").Hits
		require.Len(t, hits, 1)
		hits[0].Score = 0
		require.Equal(t, Hit{Path: "MEMORY.md", StartLine: 4, EndLine: 5, Text: "# Boat\nmoored at pier nine"}, hits[0])

		require.NoError(t, f.add(nil, f.scope, "MEMORY.md", "sails"))
		require.NoError(t, f.save(saveArgs{Old: "nine", Text: "ten"}))
		text, err := f.readNote(f.scope, "MEMORY.md")
		require.NoError(t, err)
		require.Equal(t, "# Bike\nred\n\n# Boat\nmoored at pier ten\n- sails\n", text)
		if strings.Contains(saved, "\r\n") {
			require.Equal(t, strings.Replace(saved, "nine", "ten", 1)+"- sails\r\n", f.content(f.path("MEMORY.md")))
		}
	}
}

func TestTheIndexFollowsTheFiles(t *testing.T) {
	f := newFixture(t)
	f.write("memory/deep/a.md", "apple")
	f.write("memory/.hidden/a.md", "apple")
	f.write("other.md", "apple")
	require.Equal(t, []string{"memory/deep/a.md"}, f.paths("apple"))

	info, err := os.Stat(f.path("memory/deep/a.md"))
	require.NoError(t, err)
	// The new text has the same size and, as on a coarse clock, the same time.
	f.write("memory/deep/a.md", "mango")
	require.NoError(t, os.Chtimes(f.path("memory/deep/a.md"), info.ModTime(), info.ModTime()))
	require.Empty(t, f.paths("apple"))

	require.NoError(t, os.Rename(f.path("memory/deep/a.md"), f.path("memory/b.md")))
	require.Equal(t, []string{"memory/b.md"}, f.paths("mango"))

	f.damageIndex()
	require.Equal(t, []string{"memory/b.md"}, f.paths("mango"))

	require.NoError(t, os.RemoveAll(f.scope.Dir))
	require.Empty(t, f.paths("mango"))
}

func TestALinkPullsInNothingFromOutside(t *testing.T) {
	f, other := newFixture(t), newFixture(t)
	other.write("memory/a.md", "private")
	require.NoError(t, os.Symlink(other.path("memory/a.md"), f.path("MEMORY.md")))
	require.NoError(t, os.Symlink(other.path("memory"), f.path("memory")))
	require.Empty(t, f.paths("private"))
	for _, path := range []string{"MEMORY.md", "memory/a.md", "memory/../../a.md", other.path("memory/a.md")} {
		_, err := f.runGet(t.Context(), &turn.Turn{}, getArgs{Path: path})
		require.Error(t, err, path)
		_, err = f.runSave(t.Context(), &turn.Turn{}, saveArgs{Path: path, Text: "x"})
		require.Error(t, err, path)
	}
	status, err := f.Status(t.Context(), f.scope)
	require.NoError(t, err)
	require.Len(t, status.Problems, 2)
}

func TestCommonWordsStillRank(t *testing.T) {
	f := newFixture(t)
	f.write("memory/a.md", "# old\nteam meeting budget\n# old\nholiday budget plan\n")
	f.write("memory/b.md", strings.Repeat("# note\nteam meeting today\n", 1100))
	require.Contains(t, f.search("team budget").Hits[0].Text, "team meeting budget")
	require.Len(t, f.search("team meeting").Hits, f.Ranking.MaxResults)
}

func TestAgeAndLikenessReorderHits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		old := "memory/" + time.Now().UTC().AddDate(0, 0, -60).Format(time.DateOnly) + ".md"
		f.write(old, "router router setup")
		f.write("memory/copy.md", "router setup router")
		f.write(f.todaysNote(allowed()), "router moved upstairs")
		f.Ranking.Diversity = 0.3
		require.Equal(t, []string{old, f.todaysNote(allowed()), "memory/copy.md"}, f.paths("router"))
		f.Ranking.Diversity = 0
		require.Equal(t, []string{old, "memory/copy.md", f.todaysNote(allowed())}, f.paths("router"))
		f.Ranking.HalfLifeDays = 30
		require.Equal(t, []string{"memory/copy.md", f.todaysNote(allowed()), old}, f.paths("router"))
		require.InDelta(t, 0.25, f.search("router").Hits[2].Score, 1e-9)
	})
}

func TestChunksAreBoundedAndLoseNoWord(t *testing.T) {
	m := &Memory{ChunkTokens: 16, ChunkOverlap: 8}
	property.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOf(rapid.StringMatching(`(# |- )?([a-zé部]{1,8} ){0,30}`)).Draw(t, "lines")
		chunks := m.cut("", strings.Join(lines, "\n"), "")
		covered := make([]string, len(lines))
		for _, c := range chunks {
			require.LessOrEqual(t, len(c.Text), 16*bytesPerToken)
			for line := c.First; line <= c.Last; line++ {
				covered[line-1] += " " + c.Text
			}
		}
		for i, line := range lines {
			require.Subset(t, strings.Fields(covered[i]), strings.Fields(line))
		}
	})
}

func TestConversationsAreIndexedOnceAndLeaveWithTheirSession(t *testing.T) {
	f := newFixture(t)
	say := func(messages ...llm.Message) {
		require.NoError(t, f.DB.Update(func(tx *store.Tx) error {
			id, err := tx.OpenConversation("agent:main:main", "api:owner")
			if err == nil {
				_, err = tx.Append(id, "", messages...)
			}
			return err
		}))
	}
	var long []llm.Message
	for i := range entriesPerRead + 1 {
		long = append(long, llm.Message{Role: llm.User, Text: fmt.Sprint("filler ", i)})
	}
	say(append(long, llm.Message{Role: llm.User, Text: "my zeppelin"}, llm.Message{Role: llm.Tool, Text: "zeppelin output"})...)
	require.Len(t, f.paths("zeppelin"), 1)
	say(llm.Message{Role: llm.Assistant, Text: "a fine zeppelin indeed"})
	hits := f.search("zeppelin").Hits
	require.Len(t, hits, 2)
	text, err := f.runGet(t.Context(), &turn.Turn{}, getArgs{Path: hits[0].Path, From: hits[0].StartLine})
	require.NoError(t, err)
	require.Equal(t, "#502 user: my zeppelin\n#504 assistant: a fine zeppelin indeed\n", text)

	unused := f.sessionScope("agent:main:main")
	_, err = f.Status(t.Context(), unused)
	require.NoError(t, err)

	f.sql(`DELETE FROM sessions`)
	require.Empty(t, f.paths("zeppelin"))
	require.NotContains(t, f.stored(f.scope), "zeppelin")

	require.Contains(t, f.stored(unused), "zeppelin")
	require.NoError(t, f.Prune(t.Context(), "main"))
	require.NotContains(t, f.stored(unused), "zeppelin")
}
