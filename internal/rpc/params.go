package rpc

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/suggest"
)

// describe says what is wrong with parameters, without Go's names for things.
func describe[Params any](err error) string {
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok || wrong.JSONPointer == "" {
		return "params must be a JSON object."
	}
	name := wrong.JSONPointer.LastToken()
	if !errors.Is(err, json.ErrUnknownName) {
		return fmt.Sprintf("The parameter %q has the wrong type; expected %s.", name, wrong.GoType.Kind())
	}
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Params]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			names = append(names, key)
		}
	}
	return fmt.Sprintf("There is no parameter %q; %s", name, suggest.Choice(name, names))
}
