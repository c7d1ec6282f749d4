package feature

import (
	"errors"
	"reflect"
)

// A Cache passes values from one state of the config to the next, so that a reload does not
// cost a browser its tabs or a provider its cooldowns.
type Cache struct {
	held, inherited map[string]*reusable
}

type reusable struct {
	settings, value any
	close           func() error
}

// NewCache returns a cache that can take over what another holds. That may be nil.
func NewCache(previous *Cache) *Cache {
	c := &Cache{held: map[string]*reusable{}}
	if previous != nil {
		c.inherited = previous.held
	}
	return c
}

// Reuse returns what the last config had under a name, if the settings are equal. Otherwise
// it calls create, which also returns what closes the value, or nil. It may only be called
// while features are built.
func Reuse[T any](env *Env, name string, settings any, create func() (T, func() error)) T {
	r := env.Cache.inherited[name]
	if r == nil || !reflect.DeepEqual(r.settings, settings) {
		r = &reusable{settings: settings}
		r.value, r.close = create()
	}
	env.Cache.held[name] = r
	return r.value.(T)
}

// Close closes the values that the successor does not hold too. That may be nil.
func (c *Cache) Close(successor *Cache) (err error) {
	var kept map[string]*reusable
	if successor != nil {
		kept, successor.inherited = successor.held, nil
	}
	for name, r := range c.held {
		if r != kept[name] && r.close != nil {
			err = errors.Join(err, r.close())
		}
	}
	return err
}
