package plan

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"headrace/core"
	"headrace/core/ops/source"
)

// allOps returns every source and operator with its defaults, by name.
func allOps() map[string]core.Op {
	all := map[string]core.Op{"from_tensor_slices": &source.Slices{}, "from_arrow, a table": &source.ArrowTable{}}
	for _, table := range []map[string]func() core.Op{sources, operators} {
		for name, create := range table {
			all[name] = create()
		}
	}
	return all
}

// ownParts are the places where an operator recognizes itself, or its other half.
var ownParts = map[string]string{
	"core/ops/cache/recompute.go":          "cache.Cache",
	"core/ops/source/from_arrow_stream.go": "source.ArrowTable",
	"core/remote/send.go":                  "remote.ActorShare",
}

// labellers take a name for errors or for a hash, and decide nothing by it.
var labellers = []string{"core.NewNode", "ElementsOf", "ops.ElementsOf", "random.HashText"}

// mentions returns the ways in which a file tells operators apart other than by their traits.
func mentions(t *testing.T, name string, text []byte) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	require.NoError(t, err)
	ops, opTypes, opPackages := allOps(), map[string]bool{}, map[string]bool{}
	for _, op := range ops {
		opType := reflect.TypeOf(op).Elem()
		opTypes[opType.String()], opPackages[opType.PkgPath()] = true, true
	}
	checkType := func(e ast.Expr) {
		asserted := strings.TrimPrefix(types.ExprString(e), "*")
		if !strings.Contains(asserted, ".") {
			asserted = file.Name.Name + "." + asserted
		}
		if opTypes[asserted] && ownParts[name] != asserted {
			found = append(found, "the type "+asserted)
		}
	}
	builds := path.Dir(name) == "core/plan" || strings.HasPrefix(name, "capi/")
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.ImportSpec:
			if imported, _ := strconv.Unquote(n.Path.Value); opPackages[imported] && !builds {
				found = append(found, "the package "+imported)
			}
		case *ast.GenDecl:
			// Some kinds of cure, and some flows, are named after an operator.
			return n.Tok != token.CONST || name != "core/explain/report.go" && name != "core/traits/traits.go"
		case *ast.KeyValueExpr:
			return types.ExprString(n.Key) != "Op" // It builds a step.
		case *ast.CallExpr:
			return !slices.Contains(labellers, types.ExprString(n.Fun))
		case *ast.BasicLit:
			if literal, _ := strconv.Unquote(n.Value); ops[literal] != nil {
				found = append(found, "the name "+literal)
			}
		case *ast.SelectorExpr:
			if n.Sel.Name == "FieldByName" {
				found = append(found, "a field by its name")
			}
		case *ast.TypeAssertExpr:
			if n.Type != nil {
				checkType(n.Type)
			}
		case *ast.CaseClause:
			for _, e := range n.List {
				checkType(e)
			}
		}
		return true
	})
	return found
}

func TestNoPassNamesAnOperator(t *testing.T) {
	// The first two register the operators, and the third tests them. Expressions have names of their own, some of them the same.
	exempt := []string{"core/plan/steps.go", "core/plan/on_ray.go", "core/optest/", "core/expr/", "core/media/"}
	root, seen := os.DirFS("../.."), map[string]bool{}
	for _, layer := range []string{"core", "capi"} {
		require.NoError(t, fs.WalkDir(root, layer, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") ||
				slices.ContainsFunc(exempt, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
				return err
			}
			text, err := fs.ReadFile(root, name)
			seen[name] = true
			assert.Empty(t, mentions(t, name, text), "%s must read a trait instead", name)
			return err
		}))
	}
	assert.Subset(t, slices.Collect(maps.Keys(seen)), slices.Collect(maps.Keys(ownParts)))
}

func TestEachWayToNameAnOperatorIsFound(t *testing.T) {
	for code, want := range map[string]string{
		`import "headrace/core/ops/batch"`:                           "the package headrace/core/ops/batch",
		`var _ = n.Spec.Op == "take"`:                                "the name take",
		`var _ = []string{"prefetch"}`:                               "the name prefetch",
		`var _, _ = n.Op.(*Take)`:                                    "the type transform.Take",
		`func f() { switch n.Op.(type) { case *shuffle.Shuffle: } }`: "the type shuffle.Shuffle",
		`var _ = value.FieldByName("Columns")`:                       "a field by its name",
	} {
		assert.Equal(t, []string{want}, mentions(t, "core/ops/transform/new.go", []byte("package transform\n"+code)))
	}
}
