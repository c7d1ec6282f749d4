// Package json5 parses JSON5 into a tree that remembers where each value stood,
// so that errors can name a line and edits can leave comments alone.
package json5

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

const maxDepth = 64

// A Kind is the type of a value.
type Kind int

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

// A Position is a line of a file. Line is zero for a source that has none.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// A Node is a value.
type Node struct {
	Kind Kind
	// Text is a string's content, or the literal of any other scalar. Numbers stay
	// text, so that long ids never pass through a float.
	Text    string
	Items   []*Node
	Members []Member
	Position
	// Start and End are the value's byte offsets in its source.
	Start, End int
}

// A Member is a key of an object, with its value.
type Member struct {
	Key   string
	Value *Node
	Position
}

// Get returns the value of a key, or nil. Of repeated keys, the last counts.
func (n *Node) Get(key string) *Node {
	for i := len(n.Members) - 1; i >= 0; i-- {
		if n.Members[i].Key == key {
			return n.Members[i].Value
		}
	}
	return nil
}

// Parse reads the one value in source. Only blanks and comments make an empty object.
func Parse(file, source string) (*Node, error) {
	p := &parser{lexer: js.NewLexer(parse.NewInputString(source)), file: file, line: 1}
	p.advance()
	if p.atEnd() {
		return &Node{Kind: Object, Position: p.position()}, nil
	}
	node, err := p.value(0)
	if err == nil && !p.atEnd() {
		err = p.expected("the end of the file")
	}
	return node, err
}

type parser struct {
	lexer *js.Lexer
	file  string
	token js.TokenType
	text  string
	line  int
	// start and end are the offsets of the current token.
	start, end int
	// lastEnd is where the previous token ended.
	lastEnd int
}

func (p *parser) advance() {
	p.lastEnd = p.end
	for {
		p.line += strings.Count(p.text, "\n")
		token, text := p.lexer.Next()
		p.token, p.text, p.start = token, string(text), p.end
		p.end += len(text)
		switch token {
		case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
		default:
			return
		}
	}
}

func (p *parser) atEnd() bool { return p.token == js.ErrorToken && errors.Is(p.lexer.Err(), io.EOF) }

func (p *parser) position() Position { return Position{p.file, p.line} }

// expected never quotes a string or a word, which may be a secret.
func (p *parser) expected(what string) error {
	found := fmt.Sprintf("%q", p.text)
	switch {
	case p.atEnd():
		found = "the end of the file"
	case strings.ContainsAny(p.text, "“”‘’"):
		found = "a curly quote (use straight quotes)"
	case p.token == js.StringToken:
		found = "a string"
	case js.IsIdentifierName(p.token) || js.IsNumeric(p.token):
		found = "text without quotes"
	case p.token == js.ErrorToken || len(p.text) > 3:
		found = "an unclosed quote or comment, or a stray character"
	}
	return fmt.Errorf("%s: expected %s, found %s", p.position(), what, found)
}

func (p *parser) value(depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("%s: values nest deeper than %d levels", p.position(), maxDepth)
	}
	n := &Node{Position: p.position(), Start: p.start, Text: p.text}
	if p.token == js.AddToken || p.token == js.SubToken {
		sign := strings.TrimPrefix(p.text, "+")
		p.advance()
		if !p.atNumber() {
			return nil, p.expected("a number")
		}
		n.Text = sign + p.text
	}
	var err error
	switch {
	case p.token == js.OpenBraceToken:
		n.Kind, n.Text = Object, ""
		err = p.sequence(js.CloseBraceToken, `"," or "}"`, func() error { return p.member(n, depth) })
	case p.token == js.OpenBracketToken:
		n.Kind, n.Text = Array, ""
		err = p.sequence(js.CloseBracketToken, `"," or "]"`, func() error {
			item, err := p.value(depth + 1)
			n.Items = append(n.Items, item)
			return err
		})
	case p.token == js.StringToken:
		n.Kind = String
		n.Text, err = p.unquote()
	case p.token == js.TrueToken || p.token == js.FalseToken:
		n.Kind = Bool
	case p.atNumber():
		n.Kind = Number
	case p.token != js.NullToken:
		err = p.expected("a value")
	}
	if err != nil {
		return nil, err
	}
	p.advance()
	n.End = p.lastEnd
	return n, nil
}

func (p *parser) atNumber() bool {
	return js.IsNumeric(p.token) || p.text == "Infinity" || p.text == "NaN"
}

// sequence reads comma-separated elements and stops on the closing token.
func (p *parser) sequence(closing js.TokenType, separator string, element func() error) error {
	for p.advance(); p.token != closing; {
		if err := element(); err != nil {
			return err
		}
		if p.token == js.CommaToken {
			p.advance()
		} else if p.token != closing {
			return p.expected(separator)
		}
	}
	return nil
}

func (p *parser) member(object *Node, depth int) (err error) {
	m := Member{Key: p.text, Position: p.position()}
	if p.token == js.StringToken {
		if m.Key, err = p.unquote(); err != nil {
			return err
		}
	} else if !js.IsIdentifierName(p.token) && !js.IsNumeric(p.token) {
		return p.expected(`a key or "}"`)
	}
	p.advance()
	if p.token != js.ColonToken {
		return p.expected(`":"`)
	}
	p.advance()
	m.Value, err = p.value(depth + 1)
	object.Members = append(object.Members, m)
	return err
}
