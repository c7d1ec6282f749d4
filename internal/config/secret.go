package config

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/textfile"
)

type secretRef struct {
	Source string `json:"source" enum:"env,file,exec"`
	// ID is the variable's name, the file's path or the command line.
	ID string `json:"id"`
	// PassEnv names variables that the command gets besides [commandVars].
	PassEnv []string `json:"passEnv"`
}

// commandVars are what password managers need to find their agents.
var commandVars = []string{"PATH", "HOME", "USER", "LANG", "DISPLAY", "GPG_TTY", "GNUPGHOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}

const commandTimeout = 30 * time.Second

func (d *decoder) decodeSecretRef(n *json5.Node, v reflect.Value, path string) {
	var ref secretRef
	before := len(d.problems)
	d.decode(n, reflect.ValueOf(&ref).Elem(), path, "")
	if len(d.problems) > before {
		return
	}
	value, err := d.fetch(ref, path)
	value = strings.TrimSpace(value)
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty or not set; put the secret there", ref.ID)
	}
	if err != nil {
		d.fail(n.Position, path, err)
	}
	v.SetString(value)
	d.config.Secrets, d.config.Digests[path] = append(d.config.Secrets, value), digest(v)
}

// fetch runs no command and reads no file in a trial, since a model may have named it.
func (d *decoder) fetch(ref secretRef, path string) (value string, err error) {
	key := fmt.Sprintf("%s %q", path, ref)
	if d.inForce == nil {
		d.config.fetched[key], err = ref.resolve(d.config)
		return d.config.fetched[key], err
	}
	if value, known := d.inForce.fetched[key]; known {
		return value, nil
	}
	return "", errors.New("where a secret comes from can be changed only in chela.json itself")
}

func (r secretRef) resolve(c *Config) (string, error) {
	switch {
	case r.ID == "" || r.Source == "":
		return "", errors.New(`a secret is a string, or {source: "env", "file" or "exec", id: the name, path or command}`)
	case r.Source == "env":
		return c.Vars.Get(r.ID), nil
	case r.Source == "file":
		return textfile.Read(c.Path(r.ID))
	}
	words, err := shell.Fields(r.ID, c.Vars.Get)
	if err != nil || len(words) == 0 {
		return "", errors.New("expected one program with its arguments; put pipes and the like in a script")
	}
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.Home, []string{}, time.Second
	for _, name := range append(r.PassEnv, commandVars...) {
		if value, ok := c.Vars[name]; ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	out, err := cmd.Output()
	if err != nil {
		// The command's output may be the secret, so the error leaves it out.
		return "", fmt.Errorf("%s failed (%w); run it by hand to see why", words[0], err)
	}
	return textfile.Decode(out), nil
}

var secretName = lazy.Regexp(`(?i)(^|_)(API_?KEY|ACCESS_KEY|PRIVATE_KEY|SECRET_KEY|TOKEN|SECRET|PASSWORD)$`)

// secretsIn returns the values of variables that are named like secrets.
func secretsIn(v setting.Vars) (values []string) {
	for name, value := range v {
		if secretName().MatchString(name) {
			values = append(values, value)
		}
	}
	return values
}
