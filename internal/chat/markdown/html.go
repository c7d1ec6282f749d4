package markdown

import (
	"html"
	"slices"
	"strings"
)

// HTML returns the format of services that show HTML as a browser does. It has no limit
// yet, and never an image, which would fetch any address that the model writes.
func HTML() Format {
	return Format{Tags: htmlTags, Escape: func(text string, in []Style) string {
		text = html.EscapeString(text)
		if slices.Contains(in, CodeBlock) {
			return text
		}
		return strings.ReplaceAll(text, "\n", "<br>")
	}}
}

func htmlTags(s Span, _ string) (open, end string) {
	switch {
	case s.Style == Link:
		return `<a href="` + html.EscapeString(s.Detail) + `">`, "</a>"
	case s.Style == CodeBlock && s.Detail != "":
		return `<pre><code class="language-` + html.EscapeString(s.Detail) + `">`, "</code></pre>"
	case s.Style == CodeBlock:
		return "<pre><code>", "</code></pre>"
	}
	name := [...]string{Bold: "strong", Italic: "em", Strike: "del", Code: "code", Quote: "blockquote"}[s.Style]
	return "<" + name + ">", "</" + name + ">"
}
