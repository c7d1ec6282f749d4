package json5

import (
	"regexp"
	"slices"
	"strings"
)

// gaps returns what stands before each item of a list and after the last, without the commas.
func gaps(source string, list *Node) (found []string) {
	from := list.Start + 1
	for i := 0; i <= len(list.Items); i++ {
		end := list.End - 1
		if i < len(list.Items) {
			end = list.Items[i].Start
		}
		gap := source[from:end]
		if at := skip(source, from); source[at] == ',' {
			gap = source[from:at] + source[at+1:end]
		}
		found = append(found, gap)
		if i < len(list.Items) {
			from = list.Items[i].End
		}
	}
	return found
}

// hasComments reports whether a value, or one within it, has a comment.
func hasComments(source string, n *Node) bool {
	if n.Kind != Array && n.Kind != Object {
		return false
	}
	isComment := func(between string) bool { return strings.Contains(between, "//") || strings.Contains(between, "/*") }
	from := n.Start
	for _, inner := range n.values() {
		if isComment(source[from:inner.Start]) || hasComments(source, inner) {
			return true
		}
		from = inner.End
	}
	return isComment(source[from:n.End])
}

var restOfLine = regexp.MustCompile(`^[ \t]*(/\*.*\*/[ \t]*)?(//.*)?\r?\n`)

// withComments returns literal, unless it is a list without comments that replaces one with
// some. It then returns the old list with items added and taken out, and every comment in place.
func withComments(source string, old *Node, literal string) string {
	if old.Kind != Array || !hasComments(source, old) {
		return literal
	}
	list, err := Parse("", literal)
	if err != nil || list.Kind != Array || hasComments(literal, list) {
		return literal
	}
	places := map[string][]int{}
	for i, item := range old.Items {
		places[Format(item, "")] = append(places[Format(item, "")], i)
	}
	// added has the new items by the old item that they come before.
	kept, added, next := map[int]bool{}, map[int][]string{}, 0
	for _, item := range list.Items {
		same := places[Format(item, "")]
		if i, _ := slices.BinarySearch(same, next); i < len(same) {
			kept[same[i]], next = true, same[i]+1
		} else {
			added[next] = append(added[next], literal[item.Start:item.End]+",")
		}
	}
	between := gaps(source, old)
	margin := between[0][len(strings.TrimRight(between[0], " \t")):]
	out := []byte("[")
	for i, gap := range between {
		line := restOfLine.FindString(gap)
		if i > 0 && !kept[i-1] && line != "" && strings.TrimSpace(line) == "" {
			// A line that held nothing but the item goes with it.
			head := strings.TrimRight(string(out[max(0, len(out)-len(margin)-1):]), " \t")
			if head == "\n" {
				out, gap, line = out[:len(out)-len(margin)], gap[len(line):], ""
			}
		}
		out = append(out, line...)
		for _, item := range added[i] {
			if out[len(out)-1] == '\n' {
				out = append(out, margin+item+"\n"...)
			} else {
				out = append(out, " "+item...)
			}
		}
		out = append(out, gap[len(line):]...)
		if kept[i] {
			out = append(out, source[old.Items[i].Start:old.Items[i].End]+","...)
		}
	}
	return string(out) + "]"
}

// At returns the value at a path, in which a number picks an item of a list, or nil.
func (n *Node) At(path []string) *Node {
	for _, name := range path {
		if n != nil {
			n = n.child(name)
		}
	}
	return n
}
