package markdown

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
)

var sharedParser = sync.OnceValue(func() parser.Parser {
	return parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser()))
})

// Parse reads Markdown. HTML in it is kept as visible text.
func Parse(source string) Text {
	source = strings.ToValidUTF8(source, "\uFFFD")
	if !withinLimits(source) {
		return Text{Plain: source}
	}
	w := writer{source: []byte(source), addresses: new(4 * len(source))}
	w.blocks(sharedParser().Parse(w.source), "\n\n")
	return Text{Plain: w.out.String(), Spans: w.spans}
}

type writer struct {
	source []byte
	out    bytes.Buffer
	spans  []Span
	active []Style
	indent string
	// addresses is how many more bytes of them may be written: references repeat theirs.
	addresses *int
}

// styled applies a style to what body writes. Services refuse a style inside itself.
func (w *writer) styled(style Style, detail string, body func()) {
	if slices.Contains(w.active, style) {
		body()
		return
	}
	i := len(w.spans)
	w.spans, w.active = append(w.spans, Span{Start: w.out.Len(), Style: style, Detail: detail}), append(w.active, style)
	body()
	w.spans[i].End, w.active = w.out.Len(), w.active[:len(w.active)-1]
}

func (w *writer) blocks(parent ast.Node, gap string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n != parent.FirstChild() {
			w.out.WriteString(gap)
		}
		w.block(n)
	}
}

func (w *writer) block(node ast.Node) {
	switch n := node.(type) {
	case *ast.Heading:
		w.styled(Bold, "", func() { w.inlines(n) })
	case *ast.Blockquote:
		w.styled(Quote, "", func() { w.blocks(n, "\n\n") })
	case *ast.CodeBlock:
		language, _, _ := strings.Cut(n.Info.Value(w.source), " ")
		w.styled(CodeBlock, language, func() { w.out.WriteString(strings.TrimRight(n.Value.Str(w.source), "\n")) })
	case *ast.HTMLBlock:
		w.out.WriteString(strings.TrimRight(n.Value.Str(w.source), "\n"))
	case *ast.LinkReferenceDefinition:
		fmt.Fprintf(&w.out, "[%s]: %s", n.Label.Value(w.source), n.Destination.Value(w.source))
	case *ast.ThematicBreak:
		w.out.WriteString("———")
	case *ast.List:
		w.list(n)
	case *gfm.Table:
		w.styled(CodeBlock, "", func() { w.table(n) })
	default:
		w.inlines(n)
	}
}

func (w *writer) list(list *ast.List) {
	outer := w.indent
	w.indent += "   "
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		if item != list.FirstChild() {
			w.out.WriteByte('\n')
		}
		if list.IsOrdered() {
			fmt.Fprintf(&w.out, "%s%d. ", outer, number)
		} else {
			w.out.WriteString(outer + "• ")
		}
		w.blocks(item, "\n")
		number++
	}
	w.indent = outer
}

func (w *writer) inlines(parent ast.Node) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		w.inline(n)
	}
}

func (w *writer) inline(node ast.Node) {
	children := func() { w.inlines(node) }
	switch n := node.(type) {
	case *ast.Text:
		w.out.WriteString(n.Value.Value(w.source))
		if n.SoftLineBreak() || n.HardLineBreak() {
			w.out.WriteByte('\n')
		}
	case *ast.RawHTML:
		w.out.WriteString(n.Value.Value(w.source))
	case *ast.AutoLink:
		w.out.WriteString(n.Label.Value(w.source))
	case *ast.CodeSpan:
		w.styled(Code, "", func() { w.out.WriteString(n.Value.Value(w.source)) })
	case *ast.Strong:
		w.styled(Bold, "", children)
	case *ast.Emphasis:
		w.styled(Italic, "", children)
	case *gfm.Strikethrough:
		w.styled(Strike, "", children)
	case *ast.Link:
		w.link(n, n.Destination.Value(w.source))
	case *ast.Image:
		w.link(n, n.Destination.Value(w.source))
	default:
		children()
	}
}

var webAddress = regexp.MustCompile(`(?i)^(https?://|mailto:)\S+$`)

// link hides only web addresses behind their label. Any other is shown, not linked.
func (w *writer) link(label ast.Node, address string) {
	*w.addresses -= len(address)
	switch {
	case *w.addresses < 0:
		w.inlines(label)
	case label.FirstChild() == nil:
		w.out.WriteString(address)
	case webAddress.MatchString(address):
		w.styled(Link, address, func() { w.inlines(label) })
	default:
		w.inlines(label)
		w.out.WriteString(" (" + address + ")")
	}
}
