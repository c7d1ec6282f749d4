package openclaw

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/store"
)

// variables are those that the config may refer to.
type variables struct {
	// all is what Chela will see: the process's, its own .env, and the two below.
	all setting.Vars
	// theirs come from the source, and made hold the secrets that stood in its config.
	theirs, made setting.Vars
}

func (im *importer) readVariables() error {
	all, err := config.ReadVars(im.Environ, im.Home)
	ours, _ := config.ReadVars(nil, im.Home)
	theirs, theirsErr := config.ReadVars(nil, im.Source)
	if err = cmp.Or(err, theirsErr); err != nil {
		return err
	}
	// Also a key that stays behind may stand in a transcript.
	secretName := regexp.MustCompile(`(?i)(api_?key|_key|token|secret|password)$`)
	mask := func(name, value string) {
		if secretName.MatchString(name) && !strings.Contains(value, "${") {
			im.secrets.Add(value)
		}
	}
	walk(im.theirs, func(object *json5.Node) {
		for _, m := range object.Members {
			mask(m.Key, m.Value.Text)
		}
	})
	adopt := func(name, value string) {
		mask(name, value)
		theirs[name] = value
		if ours[name] != "" {
			delete(theirs, name)
			if ours[name] != value {
				im.skip("variable "+name, "Chela's .env already sets it")
			}
		}
		all[name] = cmp.Or(all[name], value)
	}
	inFile := maps.Clone(theirs)
	for _, name := range slices.Sorted(maps.Keys(inFile)) {
		adopt(name, inFile[name])
	}
	block := take(im.theirs, "env")
	inner := take(block, "vars")
	for _, m := range append(membersAt(block), membersAt(inner)...) {
		if value, missing := config.Expand(all, m.Value.Text); m.Value.Kind >= json5.Array || len(missing) > 0 {
			im.skip("config: env."+m.Key, "it is no value that .env can hold")
		} else if inFile[m.Key] == "" {
			adopt(m.Key, value)
		}
	}
	if token := all["OPENCLAW_GATEWAY_TOKEN"]; token != "" && at(im.theirs, "gateway", "auth", "token") == nil {
		put(im.theirs, text(token), "gateway", "auth", "token")
	}
	im.vars = variables{all, theirs, setting.Vars{}}
	return nil
}

// hide returns the reference that stands for a secret in chela.json.
func (im *importer) hide(path []string, n *json5.Node) (string, error) {
	written := n.Text
	switch source, id := textAt(n, "source"), textAt(n, "id"); {
	case n.Kind < json5.Array:
	case source == "env":
		written = "${" + id + "}"
	default:
		var stored [][]string
		if source == "store" {
			stored = im.state.rows("secrets", `SELECT value FROM secret_store_entries WHERE name = ? AND scope_kind = 'team' AND deleted_at_ms IS NULL`, id)
		}
		if len(stored) == 0 {
			return "", errors.New("it comes from one of OpenClaw's secret providers; see docs/config.md for Chela's")
		}
		written = stored[0][0]
	}
	value, missing := config.Expand(im.vars.all, written)
	if len(missing) > 0 {
		return "", fmt.Errorf("the variable %s is not set; set it in Chela's .env and import again", missing[0])
	}
	if value == "" || regexp.MustCompile(`^\$\{[A-Z_][A-Z0-9_]*\}$`).MatchString(written) {
		return written, nil
	}
	im.secrets.Add(value)
	if strings.ContainsAny(value, "'\r\n") {
		return "", errors.New(".env cannot hold it; put it in a file, and name that as docs/config.md shows")
	}
	name := variableName(path)
	for n := 2; cmp.Or(im.vars.all[name], value) != value; n++ {
		name = fmt.Sprint(variableName(path), "_", n)
	}
	im.vars.all[name], im.vars.made[name] = value, value
	return "${" + name + "}", nil
}

// variableName turns channels.telegram.botToken into TELEGRAM_BOT_TOKEN.
func variableName(path []string) string {
	words := slices.DeleteFunc(slices.Clone(path), func(word string) bool {
		return slices.Contains([]string{"channels", "accounts", "providers", "entries", "agents", "defaults", "servers", "auth"}, word)
	})
	name := regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(strings.Join(words, "_"), "${1}_$2")
	return strings.ToUpper(regexp.MustCompile(`\W+`).ReplaceAllString(name, "_"))
}

// writeVariables writes the source's variables, and the secrets that changes refer to.
func (im *importer) writeVariables(changes []config.Change) error {
	wanted := maps.Clone(im.vars.theirs)
	for name, value := range im.vars.made {
		if slices.ContainsFunc(changes, func(c config.Change) bool { return strings.Contains(c.Literal, "${"+name+"}") }) {
			wanted[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		write := func(*store.Tx) (bool, error) {
			if im.Options.DryRun {
				return true, nil
			}
			return true, config.SetVar(im.Home, name, wanted[name])
		}
		_, needed := im.vars.made[name]
		added, err := false, error(nil)
		if needed {
			added, err = write(nil)
		} else {
			added, err = im.once("variable", name, write)
		}
		switch {
		case err != nil && needed:
			return err
		case err != nil:
			im.skip("variable "+name, "%v", err)
		case added:
			im.Variables++
		}
	}
	return nil
}

// A profile is a stored login of a model provider.
type profile struct {
	Type     string    `json:"type"`
	Provider string    `json:"provider"`
	Key      string    `json:"key"`
	KeyRef   codec.Raw `json:"keyRef"`
	Token    string    `json:"token"`
	Access   string    `json:"access"`
	Refresh  string    `json:"refresh"`
}

type profileStore struct {
	Profiles map[string]profile `json:"profiles"`
}

// addProfiles puts stored API keys into the config, ahead of those that it has.
func (im *importer) addProfiles() {
	var stores []profileStore
	rows := im.state.rows("logins", `SELECT value_json FROM config_machine_state WHERE state_key = 'authProfiles.store'`)
	for _, id := range im.agentFolders() {
		var s profileStore
		im.readJSON(&s, "agents", id, "agent", "auth-profiles.json")
		stores, rows = append(stores, s), append(rows, im.agentData[id].rows("logins", `SELECT store_json FROM auth_profile_store`)...)
	}
	for _, row := range rows {
		var s profileStore
		if codec.Unmarshal([]byte(row[0]), &s) != nil {
			im.skip("some stored logins", "they are in a form that Chela does not know")
		}
		stores = append(stores, s)
	}
	for _, s := range stores {
		for _, id := range slices.Sorted(maps.Keys(s.Profiles)) {
			im.addProfile(id, s.Profiles[id])
		}
	}
}

func (im *importer) addProfile(id string, p profile) {
	im.secrets.Add(p.Key, p.Token, p.Access, p.Refresh)
	key, err := text(p.Key), error(nil)
	if p.Key == "" {
		key, err = json5.Parse("", string(p.KeyRef))
	}
	settings := at(im.theirs, "models", "providers", p.Provider)
	known := slices.Concat(itemsAt(settings, "apiKeys"), []*json5.Node{at(settings, "apiKey")})
	switch {
	case p.Type != "api_key" || err != nil || p.Key == "" && p.KeyRef == nil:
		im.skip("login "+id, "it is a sign-in (%s), and Chela needs an API key for %s; see docs/models.md", p.Type, p.Provider)
	case settings == nil && !slices.ContainsFunc(provider.Vendors(), func(v provider.Vendor) bool { return v.Name == p.Provider }):
		im.skip("login "+id, "Chela does not know the provider %s; add it to models.providers", p.Provider)
	case slices.ContainsFunc(known, func(k *json5.Node) bool { return k != nil && json5.Format(k, "") == json5.Format(key, "") }):
	default:
		if earlier := at(settings, "apiKey"); earlier != nil {
			extend(settings, []*json5.Node{new(*earlier)}, "apiKeys")
		}
		put(im.theirs, key, "models", "providers", p.Provider, "apiKey")
	}
}
