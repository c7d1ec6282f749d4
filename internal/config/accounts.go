package config

import (
	"errors"
	"reflect"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/chat"
)

func eachSecretField(v reflect.Value, f func(reflect.Value)) {
	if v.Type() == reflect.TypeFor[setting.Secret]() || v.Type() == reflect.TypeFor[map[string]setting.Secret]() {
		f(v)
	} else if v.Kind() == reflect.Struct {
		for i := range v.NumField() {
			eachSecretField(v.Field(i), f)
		}
	}
}

var accountID = lazy.Regexp(`^[a-z0-9]+([_-][a-z0-9]+)*$`)

// CheckAccountID refuses an id that could not stand in an address or a variable's name.
func CheckAccountID(id string) error {
	if !accountID().MatchString(id) {
		return errors.New(`an account's id is lower-case letters and digits, with "-" or "_" between them`)
	}
	return nil
}

// decodeAccounts fills a field of service, whose other keys have been read.
func (d *decoder) decodeAccounts(n *json5.Node, service reflect.Value, field []int, path string) {
	accounts := reflect.MakeMap(service.FieldByIndex(field).Type())
	for _, m := range n.Members {
		if err := CheckAccountID(m.Key); err != nil {
			d.fail(m.Position, join(path, m.Key), err)
		}
		account := reflect.New(service.Type())
		account.Elem().Set(service)
		if m.Key != chat.DefaultAccount {
			eachSecretField(account.Elem(), reflect.Value.SetZero)
		}
		d.decode(m.Value, account.Elem(), join(path, m.Key), "")
		if !account.Elem().FieldByIndex(field).IsNil() {
			d.fail(m.Position, join(path, m.Key), errors.New("an account cannot have accounts of its own; move them up"))
		}
		accounts.SetMapIndex(reflect.ValueOf(m.Key), account)
	}
	service.FieldByIndex(field).Set(accounts)
}
