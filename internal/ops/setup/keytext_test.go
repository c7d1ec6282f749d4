package setup

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const keyTail = "Ab3_0123456789-abcdefXYZ"

func TestAKeyIsTakenAsPeoplePasteIt(t *testing.T) {
	const key = "sk-proj-" + keyTail
	for _, form := range []string{
		"%", "  %\r\n", `"%"`, "'%'", "`%`", "“%”", "<%>", "\ufeff%\u200b", "\u00a0%\u00a0",
		"OPENAI_API_KEY=%", `export OPENAI_API_KEY="%"`, "export OPENAI_API_KEY=% # mine", "OPENAI_API_KEY = %;",
		`$env:OPENAI_API_KEY = "%"`, `setx OPENAI_API_KEY "%"`, "set OPENAI_API_KEY=%", "set -gx OPENAI_API_KEY %",
		"Bearer %", "Authorization: Bearer %", "x-api-key: %", `"apiKey": "%",`, "GROQ_API_KEY=%",
	} {
		got, err := parseKey(strings.Replace(form, "%", key, 1))
		require.NoError(t, err, form)
		require.Equal(t, pastedKey{key, "openai"}, got, form)
	}
}

func TestAKeyThatEndsLikeAnAssignmentIsKeptWhole(t *testing.T) {
	for _, key := range []string{"ABSKQmVkcm9ja0FQSUtleQ+/0123key=", "ABSKQmVkcm9ja0FQSUtleQ0123Key==", "bedrock-api-key-YmVkcm9jay5hbWF6b24token=="} {
		for _, pasted := range []string{key, "export AWS_BEARER_TOKEN_BEDROCK=" + key} {
			got, err := parseKey(pasted)
			require.NoError(t, err, pasted)
			require.Equal(t, pastedKey{key, "amazon-bedrock"}, got)
		}
	}
}

func TestTheVendorIsNamedOnlyWhereItIsCertain(t *testing.T) {
	for start, vendor := range map[string]string{
		"sk-ant-api03-": "anthropic", "sk-svcacct-": "openai", "sk-or-v1-": "openrouter", "AIza": "google",
		"xai-": "xai", "gsk_": "groq", "tgp_v1_": "together",
		"DEEPSEEK_API_KEY=sk-": "deepseek", "export MISTRAL_API_KEY=": "mistral", "OPENAI_API_KEY=sk-or-v1-": "openrouter",
		"sk-": "", "": "", "OPENAI_API_KEY=sk-": "", "ANTHROPIC_API_KEY=sk-": "", "MY_SECRET=sk-": "",
	} {
		got, err := parseKey(start + keyTail)
		require.NoError(t, err, start)
		require.Equal(t, vendor, got.vendor, start)
		require.NotContains(t, got.value, "=")
	}
}

func TestWhatIsNoKeyGetsItsReasonAndIsNotRepeated(t *testing.T) {
	for pasted, reason := range map[string]string{
		"sk-ant-oat01-" + keyTail:                                "Claude subscription",
		"export CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-" + keyTail: "Claude subscription",
		"ya29." + keyTail:                                        "Google sign-in",
		"sk-admin-" + keyTail:                                    "admin key",
		"sk-proj-..." + keyTail:                                  "partly hidden",
		"sk-proj-1":                                              "too short",
		"export OPENAI_API_KEY=":                                 "copy it whole",
		"sk-proj-" + keyTail + "\ngsk_" + keyTail:                "not one key",
		"my key is " + keyTail:                                   "not one key",
		strings.Repeat(keyTail, 200):                             "longer than 4000",
	} {
		_, err := parseKey(pasted)
		require.ErrorContains(t, err, reason, pasted)
		require.NotContains(t, err.Error(), keyTail)
	}
}
