package json5

import (
	"slices"
	"strconv"
	"strings"
)

// Unset returns source without the value at path, in which a number picks an item
// of a list, and reports whether there was one. All else stays as it was written.
func Unset(file, source string, path []string) (string, bool, error) {
	node, err := Parse(file, source)
	if err != nil || len(path) == 0 {
		return source, false, err
	}
	parent := node
	for _, name := range path {
		parent, node = node, node.child(name)
		if node == nil {
			return source, false, nil
		}
	}
	from, end := parent.Start+1, node.End
	for _, sibling := range parent.values() {
		if sibling.End <= node.Start {
			from = sibling.End
		}
	}
	start := skip(source, from)
	if source[start] == ',' {
		start = skip(source, start+1)
	}
	if next := skip(source, end); source[next] == ',' {
		end = next + 1
	}
	// A line that held nothing else goes too.
	head, tail := strings.TrimRight(source[:start], " \t"), strings.TrimLeft(source[end:], " \t")
	if !strings.HasSuffix(head, "\n") || !strings.HasPrefix(tail, "\n") {
		return source[:start] + tail, true, nil
	}
	return head + tail[1:], true, nil
}

func (n *Node) child(name string) *Node {
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(n.Items) {
		return n.Items[i]
	}
	return n.Get(name)
}

func (n *Node) values() []*Node {
	values := slices.Clone(n.Items)
	for _, m := range n.Members {
		values = append(values, m.Value)
	}
	return values
}

// skip returns the offset of the first token from at on, in source that has parsed.
func skip(source string, at int) int {
	for {
		rest := strings.TrimSpace(source[at:] + ".")
		at = len(source) + 1 - len(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			at += strings.IndexAny(rest, "\r\n")
		case strings.HasPrefix(rest, "/*"):
			at += 2 + strings.Index(rest[2:], "*/") + 2
		default:
			return at
		}
	}
}
