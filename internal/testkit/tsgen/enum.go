package tsgen

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
)

// Enums declares each of the string types as the union of its constants. Reflection does
// not know constants, so they are read from the Go files in source, in any package.
func (g *Generator) Enums(source fs.FS, types ...reflect.Type) error {
	constants := map[string][]string{}
	err := fs.WalkDir(source, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		addConstants(constants, file)
		return nil
	})
	for _, t := range types {
		values := slices.Compact(slices.Sorted(slices.Values(constants[t.String()])))
		if len(values) == 0 {
			g.fail("%s has no constants", t)
		}
		g.Custom[t] = strings.Join(values, " | ")
	}
	return err
}

// addConstants files the literals of typed string constants under "package.Type".
func addConstants(constants map[string][]string, file *ast.File) {
	for _, declaration := range file.Decls {
		group, ok := declaration.(*ast.GenDecl)
		if !ok || group.Tok != token.CONST {
			continue
		}
		for _, spec := range group.Specs {
			constant := spec.(*ast.ValueSpec)
			for _, value := range constant.Values {
				typ := constant.Type
				if conversion, ok := value.(*ast.CallExpr); ok && len(conversion.Args) == 1 {
					typ, value = conversion.Fun, conversion.Args[0]
				}
				if literal, ok := value.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					name := qualifiedName(file, typ)
					constants[name] = append(constants[name], literal.Value)
				}
			}
		}
	}
}

func qualifiedName(file *ast.File, typ ast.Expr) string {
	switch typ := typ.(type) {
	case *ast.Ident:
		return file.Name.Name + "." + typ.Name
	case *ast.SelectorExpr:
		if pkg, ok := typ.X.(*ast.Ident); ok {
			return pkg.Name + "." + typ.Sel.Name
		}
	}
	return ""
}
