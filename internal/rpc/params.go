package rpc

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/base/suggest"
)

// describe says what is wrong with parameters, without Go's names for things.
func describe(err error, params reflect.Type) string {
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok || wrong.JSONPointer == "" || wrong.GoType == nil {
		return "params must be a JSON object."
	}
	name := wrong.JSONPointer.LastToken()
	if !errors.Is(err, json.ErrUnknownName) {
		return fmt.Sprintf("The parameter %q has the wrong type; expected %s.", name, wrong.GoType.Kind())
	}
	return fmt.Sprintf("There is no parameter %q; %s", name, suggest.Choice(name, keys(params)))
}

// keys lists the JSON names of a struct's fields.
func keys(t reflect.Type) (names []string) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			names = append(names, key)
		}
	}
	return names
}
