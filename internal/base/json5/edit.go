package json5

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
)

const indentStep = "  "

// Set returns source with the value at path replaced by literal, which is JSON5.
// Objects on the way are made, in place of any other value. All else stays as it
// was written, comments included, also those in a list that is replaced by one without any.
func Set(file, source string, path []string, literal string) (string, error) {
	node, err := Parse(file, source)
	if err != nil {
		return "", err
	}
	if node.End == 0 {
		// The source has only blanks and comments.
		if source != "" && !strings.HasSuffix(source, "\n") {
			source += "\n"
		}
		return Set(file, source+"{\n}\n", path, literal)
	}
	for ; len(path) > 0 && (node.Kind == Object || node.Kind == Array); path = path[1:] {
		child := node.child(path[0])
		if _, err := strconv.Atoi(path[0]); child == nil && node.Kind == Array {
			if err != nil {
				break
			}
			return "", fmt.Errorf("%s: the list has %d items, so there is no item %s; set the whole list", node.Position, len(node.Items), path[0])
		} else if child == nil {
			return addMember(source, node, path, literal), nil
		}
		node = child
	}
	if len(path) == 0 {
		literal = withComments(source, node, literal)
	}
	return source[:node.Start] + inline(path, literal) + source[node.End:], nil
}

// addMember appends to an object: on lines of its own if the closing brace has one.
func addMember(source string, object *Node, path []string, literal string) string {
	head := strings.TrimRight(source[:object.End-1], " \t")
	var member string
	if strings.HasSuffix(head, "\n") {
		margin := source[len(head) : object.End-1]
		member = lines(path, literal, margin+indentStep) + margin
	} else {
		member = " " + key(path[0]) + ": " + inline(path[1:], literal) + " "
	}
	if n := len(object.Members); n > 0 {
		// A comma may hide behind comments. If there is none, one more still parses.
		end := object.Members[n-1].Value.End
		if _, err := Parse("", "[0,"+source[end:object.End-1]+"]"); err == nil {
			head = head[:end] + "," + head[end:]
		}
	}
	return head + member + source[object.End-1:]
}

func inline(path []string, literal string) string {
	if len(path) == 0 {
		return literal
	}
	return "{ " + key(path[0]) + ": " + inline(path[1:], literal) + " }"
}

func lines(path []string, literal, margin string) string {
	if len(path) > 1 {
		literal = "{\n" + lines(path[1:], literal, margin+indentStep) + margin + "}"
	}
	return margin + key(path[0]) + ": " + literal + ",\n"
}

var bareKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func key(name string) string {
	if bareKey.MatchString(name) {
		return name
	}
	return Quote(name)
}

// Quote returns text as a string literal.
func Quote(text string) string {
	data, _ := codec.Marshal(text) // A string always encodes.
	return string(data)
}
