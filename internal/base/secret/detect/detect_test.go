package detect

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/samplekey"
)

func alnum(n int) string { return samplekey.Random(strconv.Itoa(n), samplekey.Alnum, n) }

func hex(n int) string { return samplekey.Random(strconv.Itoa(n), samplekey.Hex, n) }

func uuid() string { return hex(8) + "-" + hex(4) + "-4" + hex(3) + "-a" + hex(3) + "-" + hex(12) }

func jwt() string { return "ey" + "J" + alnum(30) + ".ey" + "J" + alnum(80) + "." + alnum(43) }

func awsID() string {
	return "AK" + "IA" + samplekey.Random("aws", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)
}

func found(text string) (keys []string) {
	for _, span := range Find(text) {
		keys = append(keys, text[span.Start:span.End])
	}
	return keys
}

func TestAMarkedKeyIsFoundBesideAnyPunctuation(t *testing.T) {
	keys := []string{
		samplekey.Anthropic("a"), samplekey.GitHub("a"), samplekey.Private("a"), jwt(), awsID(),
		"sk-ant-" + "api03-" + alnum(40), "sk-ant-" + "oat01-" + alnum(95), "sk-" + "proj-" + alnum(74) + "T3Blbk" + "FJ" + alnum(74),
		"sk-or-" + "v1-" + hex(64), "sk-" + hex(32), "gsk" + "_" + alnum(52), "xai" + "-" + alnum(80), "AI" + "za" + alnum(35),
		"1234567890:" + "AA" + alnum(33), "xox" + "b-1234567890123-1234567890123-" + alnum(24), "sk_" + "live_" + alnum(24),
		"github" + "_pat_" + alnum(82), "glpat" + "-" + alnum(20), "npm" + "_" + alnum(36), "SG" + "." + alnum(22) + "." + alnum(43),
		"hf" + "_" + samplekey.Random("hf", samplekey.Alnum[10:], 34), "chela" + "_" + samplekey.Random("c", samplekey.Alnum[10:36], 26),
		"dop" + "_v1_" + hex(64), "https://hooks.slack" + ".com/services/" + alnum(9) + "/" + alnum(11) + "/" + alnum(24),
	}
	for _, key := range keys {
		for _, around := range []string{
			"%s", "use %s.", "%s, please", "(%s)", "is it %s?", "%s!", "[%s]", "<%s>", "**%s**", "`%s`", "“%s”", "%s…", "%s: mine",
			"密钥是%s。", "キーは%sです", "（%s）、", "K=%s\r\n", `{"text":"one\n%s\ntwo"}`, `"\"%s\""`, `\u003c%s\u003e`,
			`\u662f%s\u3002`,
		} {
			text := fmt.Sprintf(around, key)
			require.Equal(t, []string{key}, found(text), text)
		}
	}
	require.Equal(t, keys, found(strings.Join(keys, ", ")))
	require.Equal(t, keys[:2], found(keys[0]+","+keys[1]))
}

func TestAnUnmarkedKeyIsFoundByItsLabel(t *testing.T) {
	for around, key := range map[string]string{
		"MISTRAL_API_KEY=%s": alnum(32), "my API key: %s.": hex(32), `{"api_key": "%s"}`: uuid(), `{\"apiKey\": \"%s\"}`: alnum(32),
		"aws_secret_access_key = %s": alnum(20) + "/" + alnum(19), "export HA_TOKEN='%s'": alnum(48), "Datadog key: %s": hex(40),
		`curl -H "Authorization: Bearer %s"`: alnum(40), "https://api.telegram.org/bot%s/getMe": "1234567890:" + "AA" + alnum(33),
		"https://a.test/v1?q=1&api_key=%s&x=2": hex(32), "My OpenWeather API key is %s.": hex(32), "the access token is: `%s`": alnum(40),
	} {
		text := fmt.Sprintf(around, key)
		require.Equal(t, []string{key}, found(text), text)
	}
}

func TestNothingButBase64IsTakenForAPrivateKey(t *testing.T) {
	key := samplekey.Private("a")
	lines := strings.Split(key, "\n")
	first, body, last := lines[0], lines[1:4], lines[4]
	for _, whole := range []string{
		strings.ReplaceAll(key, "\n", "\r\n"), strings.ReplaceAll(key, "\n", `\n`), strings.ReplaceAll(key, "\n", " "),
		first + "\n\n" + body[0] + "\n" + alnum(10) + "==\n=" + alnum(4) + "\n" + last,
	} {
		require.Equal(t, []string{whole}, found("It begins with "+first+", and here it is in full, as the service has sent it to me:\n"+whole))
	}
	for name, text := range map[string]string{
		"numbered":  fmt.Sprintf("1: %s\n2: %s\n3: %s\n4: %s\n5: %s", first, body[0], body[1], body[2], last),
		"quoted":    strings.ReplaceAll(key, "\n", "\n> "),
		"cut off":   strings.TrimSuffix(key, last) + strings.Repeat("and so on ", 30) + alnum(64),
		"headers":   strings.Replace(key, "\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1),
		"a command": strings.Replace(key, "\n", "\nrm notes\n", 1),
	} {
		require.Equal(t, body, found(text), name)
	}
}

func TestEverydayTextHasNoKeys(t *testing.T) {
	for _, text := range []string{
		"", "Order 112-4839201-5573820, tracking 1Z999AA10123456784, IBAN DE89370400440532013000.",
		"Remember the Wi-Fi password: " + alnum(24), "wifi key: " + alnum(20), "WLAN key = 48213957730164829153", "password=" + alnum(32),
		"The Wi-Fi key is " + alnum(24), "The cache key is " + hex(32), "My API key is stored-in-the-vault-since-2024",
		"Dropbox password: " + alnum(15), "The licence key: VK7JG-NPHTM-C97JM-9MPGT-3V66T", "door access code: " + hex(20),
		"commit " + hex(40), "sha256: " + hex(64), "Netlify commit: " + hex(40), "sourcegraph at " + hex(40), "Sentry release: " + hex(64),
		"id " + uuid(), "Heroku app: " + uuid(), "idempotency_key: " + uuid(), "cache_key = " + hex(32), `"nextPageToken": "` + alnum(40) + `"`,
		"Discord id: 123456789012345678", "LinkedIn: johnsmith12345", "client_id=" + hex(32), "Travis, " + alnum(22),
		"apiKey := settings.Providers.OpenAI.Credentials", "api_key = os.environ.get_from_vault_v2", "twitter_key = getTwitterApiKeyFromTheEnv",
		"return s.handleRequestWithOAuth2X;", `src="ico-` + hex(32) + `.png"`, "pip install scikit-learn task-" + hex(32),
		"API_KEY=your-api-key-goes-here-123", "sk-ant-" + "api03-" + strings.Repeat("x", 40), "Bearer chela-key-S3_API_KEY-placeholder",
		"Authorization: Bearer ${GITHUB_PERSONAL_ACCESS_TOKEN}", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + alnum(43) + " me@home",
		"https://docs.google.com/document/d/1" + alnum(43) + "/edit?usp=sharing", "https://a.test/unsubscribe?t=" + jwt(),
		"https://b.test/a.pdf?X-Amz-Credential=" + awsID() + "%2F20260101%2Fs3&X-Amz-Signature=" + hex(64),
		"integrity sha512-" + alnum(86) + "==", "+EAAA" + alnum(30) + "/" + alnum(40), "0x" + hex(40),
		"It starts with -----BEGIN PRIVATE" + " KEY----- on a line of its own, goes on for some lines of letters and digits, and ends with -----END PRIVATE KEY-----.",
	} {
		require.Empty(t, found(text), text)
	}
}

// A new version of gitleaks may end its patterns in another way, which would hide the keys before punctuation.
func TestEveryRuleCompilesAndNoneNeedsAQuoteAfterItsKey(t *testing.T) {
	all := map[*rule]bool{}
	for _, keywords := range &rules().keywords {
		for _, k := range keywords {
			require.Equal(t, strings.ToLower(k.text), k.text)
			all[k.rule] = true
		}
	}
	for r := range all {
		if pattern := r.pattern().String(); r.ID != "perplexity-api-key" { // That one also takes the end of a word.
			require.NotContains(t, pattern, `\s;]`, r.ID)
		}
	}
	t.Log("rules:", len(all))
	require.Greater(t, len(all), 190)
}

const ordinary = "Could you remind me on 2026-03-14 at 09:30 to call the dentist, and look up what the weather will be in Lisbon?"

func TestAnOrdinaryMessageMeetsNoRule(t *testing.T) {
	require.Zero(t, testing.AllocsPerRun(10, func() { Find(ordinary) }))
}

func FuzzFind(f *testing.F) {
	f.Add("İ\xff api_key=" + alnum(32) + `\u00`)
	f.Add(samplekey.Private("a") + samplekey.GitHub("a") + `\`)
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, span := range Find(text) {
			require.True(t, end <= span.Start && span.Start < span.End && span.End <= len(text))
			end = span.End
		}
	})
}

func BenchmarkFind(b *testing.B) {
	var keywords []string
	for _, list := range &rules().keywords {
		for _, k := range list {
			keywords = append(keywords, k.text)
		}
	}
	texts := map[string]string{"message": ordinary, "link": ordinary + " https://a.test/api/d/" + alnum(43), "key": ordinary + " " + samplekey.Anthropic("a")}
	for name, unit := range map[string]string{
		"prose": ordinary, "hashes": "commit " + hex(40) + "\n", "keys": samplekey.GitHub("a") + " ", "headers": "-----BEGIN PRIVATE" + " KEY-----\n",
		"base64": base64.StdEncoding.EncodeToString([]byte(alnum(57))) + "\n", "keywords": strings.Join(keywords, "1 key=") + " ",
	} {
		for _, size := range []int{1 << 20, 4 << 20} {
			texts[fmt.Sprint(name, "-", size>>20, "MiB")] = strings.Repeat(unit, size/len(unit))
		}
	}
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Find(text)
			}
		})
	}
}
