package json5

import "strings"

// Format returns a value as JSON5. Its lines after the first begin with margin.
func Format(n *Node, margin string) string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, Format(item, margin+indentStep))
	}
	for _, m := range n.Members {
		parts = append(parts, key(m.Key)+": "+Format(m.Value, margin+indentStep))
	}
	open, end, pad := "[", "]", ""
	switch n.Kind {
	case String:
		return Quote(n.Text)
	case Null:
		return "null"
	case Bool, Number:
		return n.Text
	case Object:
		open, end, pad = "{", "}", strings.Repeat(" ", min(1, len(parts)))
	}
	if line := strings.Join(parts, ", "); len(line) <= 72 && !strings.Contains(line, "\n") {
		return open + pad + line + pad + end
	}
	return open + "\n" + margin + indentStep + strings.Join(parts, ",\n"+margin+indentStep) + ",\n" + margin + end
}
