package rpc

import "reflect"

// Types returns the Go types of the method's parameters and of its result.
func (e Entry) Types() (params, result reflect.Type) { return e.params, e.result }
