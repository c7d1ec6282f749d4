package chela_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheAPINamesOnlyItsOwnTypesAndTheStandardLibrarys(t *testing.T) {
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		require.NoError(t, err)
		foreign := map[string]bool{}
		for _, spec := range file.Imports {
			foreign[path.Base(strings.Trim(spec.Path.Value, `"`))] = strings.Contains(spec.Path.Value, ".")
		}
		if !ast.FileExports(file) || strings.HasSuffix(name, "_test.go") {
			continue
		}
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.FuncDecl:
				return n.Recv == nil || ast.IsExported(receiver(n))
			case *ast.SelectorExpr:
				if pkg, ok := n.X.(*ast.Ident); ok {
					require.False(t, foreign[pkg.Name], "%s exposes %s.%s", name, pkg.Name, n.Sel.Name)
				}
			}
			_, isBody := n.(*ast.BlockStmt)
			return !isBody
		})
	}
}

func receiver(f *ast.FuncDecl) string {
	t := f.Recv.List[0].Type
	if pointer, ok := t.(*ast.StarExpr); ok {
		t = pointer.X
	}
	return t.(*ast.Ident).Name
}
