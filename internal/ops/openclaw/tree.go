package openclaw

import (
	"slices"

	"github.com/chela-agent/chela/internal/base/json5"
)

// at returns the value at a path, or nil. n may be nil.
func at(n *json5.Node, path ...string) *json5.Node {
	for _, key := range path {
		if n == nil {
			break
		}
		n = n.Get(key)
	}
	return n
}

func textAt(n *json5.Node, path ...string) string {
	n = at(n, path...)
	if n == nil || n.Kind == json5.Null {
		return ""
	}
	return n.Text
}

func membersAt(n *json5.Node, path ...string) []json5.Member {
	n = at(n, path...)
	if n == nil {
		return nil
	}
	return slices.Clone(n.Members)
}

func itemsAt(n *json5.Node, path ...string) []*json5.Node {
	n = at(n, path...)
	if n == nil {
		return nil
	}
	return n.Items
}

// take removes the value at a path, with the objects that it leaves empty, and returns it.
func take(n *json5.Node, path ...string) *json5.Node {
	child := at(n, path[0])
	if child == nil {
		return nil
	}
	taken := child
	if len(path) > 1 {
		taken = take(child, path[1:]...)
		if taken == nil || len(child.Members) > 0 {
			return taken
		}
	}
	n.Members = slices.DeleteFunc(n.Members, func(m json5.Member) bool { return m.Key == path[0] })
	return taken
}

// put sets the value at a path, unless it is nil.
func put(n, value *json5.Node, path ...string) {
	if value == nil {
		return
	}
	child := n.Get(path[0])
	if child == nil {
		child = &json5.Node{Kind: json5.Object}
		n.Members = append(n.Members, json5.Member{Key: path[0], Value: child})
	}
	if len(path) == 1 {
		*child = *value
	} else {
		put(child, value, path[1:]...)
	}
}

// extend adds to the list at a path.
func extend(n *json5.Node, items []*json5.Node, path ...string) {
	put(n, &json5.Node{Kind: json5.Array, Items: slices.Concat(itemsAt(n, path...), items)}, path...)
}

func text(s string) *json5.Node { return &json5.Node{Kind: json5.String, Text: s} }

func boolean(literal string) *json5.Node { return &json5.Node{Kind: json5.Bool, Text: literal} }

// walk calls visit for each object at or below n.
func walk(n *json5.Node, visit func(object *json5.Node)) {
	if n == nil {
		return
	}
	if n.Kind == json5.Object {
		visit(n)
	}
	for _, item := range n.Items {
		walk(item, visit)
	}
	for _, m := range n.Members {
		walk(m.Value, visit)
	}
}
