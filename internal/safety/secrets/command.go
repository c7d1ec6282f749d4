package secrets

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const usage = "Paste a key, then send `/secret keep NAME`, with a name such as WEATHER_API_KEY. " +
	"`/secret replace NAME` takes the place of a key that you have, and `/secret drop` forgets the pasted one."

// skipName stands in a list of names for a key that is not to be kept.
const skipName = "-"

// keyName admits no variable that steers a program, such as PATH or HTTPS_PROXY.
var keyName = lazy.Regexp(`^[A-Z][A-Z0-9_]{0,63}_(KEY|TOKEN|SECRET)$`)

func (k *Keeper) command(tx *store.Tx, call feature.Call) (string, error) {
	// What follows the command may be a key of an unknown kind, and so is not stored.
	call.Text = "/secret"
	// A key that has come with the command needs no offer to keep it.
	if call.Notice != "" {
		call.Notice = ""
		if call.Delivers() {
			call.Notice = deleteAdvice
		}
	}
	words := strings.Fields(strings.ReplaceAll(call.Args, secret.Mask, " "))
	if len(words) == 0 {
		return usage, nil
	}
	held := k.pasted.of(call.User())
	switch verb := strings.ToLower(words[0]); {
	case verb != "keep" && verb != "replace" && verb != "drop":
		return "", turn.Notice(usage)
	case held == nil:
		return "", turn.Notice(fmt.Sprintf("I hold no key of yours. A pasted one is forgotten after %d minutes, and at a restart: paste it again. "+
			"If I do not recognise it as a key, put it in .env in Chela's home folder yourself.", holdMinutes))
	case verb == "drop":
		k.pasted.drop(call.User(), held)
		return "I have forgotten what you pasted.", nil
	default:
		return k.keep(tx, call, held, words[1:], verb == "replace")
	}
}

func (k *Keeper) keep(tx *store.Tx, call feature.Call, held *paste, names []string, replace bool) (string, error) {
	if err := k.checkNames(names, held.keys, replace); err != nil {
		return "", err
	}
	var kept []string
	for i, name := range names {
		if name == skipName {
			continue
		}
		if err := k.setVar(k.env.Home, name, held.keys[i]); err != nil {
			// This is a reply and no refusal, which would undo the records of the keys before it.
			return strings.TrimSpace(confirm(kept) + fmt.Sprintf("\n\nI could not keep %s: %v.", name, err)), nil
		}
		k.env.Secrets.Add(held.keys[i])
		k.kept.Store(name, true)
		kept = append(kept, name)
		if err := tx.Audit(store.AuditRecord{Kind: "secret.kept", Who: call.User(), Session: call.Session, What: name}); err != nil {
			return "", err
		}
	}
	k.pasted.drop(call.User(), held)
	return confirm(kept), nil
}

// checkNames quotes no word that it refuses, since that may be a key of an unknown kind.
func (k *Keeper) checkNames(names, keys []string, replace bool) error {
	switch {
	case len(names) != len(keys) && len(keys) > 1:
		return turn.Notice(fmt.Sprintf("I hold %d keys. Give a name for each, in the order of your message, or %s for one that you do not want.", len(keys), skipName))
	case len(names) != len(keys) || !slices.ContainsFunc(names, func(name string) bool { return name != skipName }):
		return turn.Notice(usage)
	}
	for i, name := range names {
		now := k.env.Vars.Get(name)
		_, kept := k.kept.Load(name)
		switch {
		case name == skipName:
		case !keyName().MatchString(name):
			return turn.Notice("A name has capitals, digits and _, and ends in _KEY, _TOKEN or _SECRET, such as WEATHER_API_KEY.")
		case slices.Contains(names[:i], name):
			return turn.Notice("Give each key a name of its own.")
		case os.Getenv(name) != "":
			return turn.Notice(name + " is set in the gateway's environment, which wins over .env. Change it there, or choose another name.")
		case (kept || now != "" && now != keys[i]) && !replace:
			return turn.Notice(fmt.Sprintf("%s is set already. Choose another name, or use `/secret replace` in the place of `/secret keep`.", name))
		}
	}
	return nil
}

func confirm(kept []string) string {
	if len(kept) == 0 {
		return ""
	}
	return fmt.Sprintf("I have kept %s in .env, which the model cannot read. In chela.json, `\"${%s}\"` now stands for the key. "+
		"As a skill's `apiKey`, with its `hosts`, it lets my commands use the key without seeing it.", strings.Join(kept, ", "), kept[0])
}
