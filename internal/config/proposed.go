package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
)

// Literal takes what is typed as JSON5 if all of it is, and else as text.
func Literal(typed string) string {
	if n, err := json5.Parse("", typed); err == nil && n.Start == 0 && n.End == len(typed) && typed != "" && typed[0] != '+' {
		return typed
	}
	return json5.Quote(typed)
}

// IsSecret reports whether the key at a path holds a secret.
func IsSecret(path []string) (is bool) {
	text, _ := Apply("", Change{path, `"some"`}) // A path that cannot be set has no secret.
	_, _ = replaceSecrets(text, func(string, *json5.Node) string {
		is = true
		return ""
	})
	return is
}

// CheckProposed refuses a change that a model may not propose, because its question could not
// show all that it does, or because the model would have to know a secret.
func CheckProposed(change Change) error {
	text, err := Apply("", Change{change.Path, cmp.Or(change.Literal, "null")})
	if err != nil {
		return err
	}
	root, secrets := nodeAt(text, nil), map[*json5.Node]bool{}
	if includes(root) {
		return errors.New("$include can be changed only in chela.json itself")
	}
	// Each text is tried as a written secret, to learn whether it stands where one does.
	written := map[*json5.Node]string{}
	eachScalar(root, func(n *json5.Node) { written[n], n.Text = n.Text, "some" })
	eachWrittenSecret(root, reflect.TypeFor[Config](), "", func(path string, n *json5.Node) {
		secrets[n] = true
		if value := written[n]; value != "" && !onlyNames(value) && (isSecretValue(path, value) || reference().MatchString(value)) {
			err = fmt.Errorf("%s is a secret, which you must never write; leave it out, and Chela asks the user for it", path)
		}
	})
	for n, value := range written {
		if !secrets[n] && reference().MatchString(value) {
			err = errors.New("a variable such as ${NAME} can stand only for a secret; give the value itself")
		}
	}
	return err
}

// onlyNames reports whether a text names a variable, and holds no part of a secret beside it.
func onlyNames(text string) bool {
	name := strings.TrimPrefix(text, "Bearer ")
	return name != "" && reference().FindString(name) == name
}

func includes(n *json5.Node) bool {
	return slices.ContainsFunc(n.Items, includes) ||
		slices.ContainsFunc(n.Members, func(m json5.Member) bool { return m.Key == "$include" || includes(m.Value) })
}
