package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A script is what can be known of a command without running it.
type script struct {
	// calls are the simple commands in it, at any depth.
	calls [][]word
	// static says that it is only plain calls, joined by ; | && and ||, in which every
	// word is known.
	static bool
}

// A word is an argument, without its quotes.
type word struct {
	// text ends where the first expansion begins.
	text  string
	whole bool
	// tilde says that it starts with a "~" outside quotes.
	tilde bool
}

// parse knows nothing of a command that does not parse. The shell will say what is wrong.
func parse(command string) script {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return script{}
	}
	s := script{static: true}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.File, *syntax.BinaryCmd, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Stmt:
			s.static = s.static && !n.Background && !n.Coprocess
		case *syntax.Redirect:
			// A file's name could be a link by the next time. 2>&1 and /dev/null cannot.
			target := n.Word.Lit()
			s.static = s.static && (target == "/dev/null" || n.Op == syntax.DplOut && (target == "1" || target == "2")) && (n.N == nil || len(n.N.Value) == 1)
		case *syntax.Word:
			s.static = s.static && readWord(n).whole && !expands(n)
		case *syntax.CallExpr:
			var call []word
			for _, arg := range n.Args {
				call = append(call, readWord(arg))
			}
			if len(call) > 0 {
				s.calls = append(s.calls, call)
			}
		default:
			s.static = false
		}
		return true
	})
	return s
}

func readWord(w *syntax.Word) word {
	if len(w.Parts) == 0 {
		return word{whole: true}
	}
	var text strings.Builder
	var read func([]syntax.WordPart) bool
	read = func(parts []syntax.WordPart) bool {
		for _, part := range parts {
			switch p := part.(type) {
			case *syntax.Lit:
				plain, _, escaped := strings.Cut(p.Value, `\`)
				text.WriteString(plain)
				if escaped {
					return false
				}
			case *syntax.SglQuoted:
				if p.Dollar {
					return false
				}
				text.WriteString(p.Value)
			case *syntax.DblQuoted:
				if p.Dollar || !read(p.Parts) {
					return false
				}
			default:
				return false
			}
		}
		return true
	}
	whole := read(w.Parts)
	first, plain := w.Parts[0].(*syntax.Lit)
	return word{text.String(), whole, plain && strings.HasPrefix(first.Value, "~")}
}

// expands reports whether a word has a pattern or braces outside quotes.
func expands(w *syntax.Word) bool {
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok && strings.ContainsAny(lit.Value, "*?[{") {
			return true
		}
	}
	return false
}
