package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var thisPackage = reflect.TypeFor[Rule]().PkgPath()

func TestProductUsesRulesAsCatalogued(t *testing.T) {
	a, packages := newAudit(t, "../../cmd/fluxpack")
	for _, p := range packages {
		if p.Module.Main {
			a.read(p.ImportPath, a.parse(p))
		}
	}
	for _, problem := range a.problems {
		t.Error(problem)
	}
	for _, info := range catalogue {
		if !a.used[info.Rule] {
			t.Errorf("nothing uses the rule %s", info.Rule)
		}
	}
}

func TestAuditFindsMisuse(t *testing.T) {
	source := `package p
import "` + thisPackage + `"
const untyped = "lock"
func f(at report.Place, found report.Finding) bool {
	report.Errorf("build", at, "")
	report.Errorf(untyped, at, "")
	report.Errorf(report.RuleUnreached, at, "")
	report.Warningf(report.RuleConfig, at, "")
	report.Warningf(report.RuleEmpty, at, "")
	return found.Rule == "typo"
}`
	a, _ := newAudit(t, ".")
	file, err := parser.ParseFile(a.fset, "p.go", source, 0)
	a.check(err)
	a.read("p", []*ast.File{file})
	want := []string{
		"p.go:5:16: write the rule build as its constant in package report",
		"p.go:6:16: write the rule lock as its constant in package report",
		"p.go:7:2: the catalogue says that unreached is always a warning",
		"p.go:8:2: the catalogue says that config is always an error",
		"p.go:10:23: the catalogue has no rule typo",
	}
	if diff := cmp.Diff(want, a.problems); diff != "" {
		t.Error(diff)
	}
	if !a.used[RuleEmpty] || a.used[RuleTag] {
		t.Errorf("the rules in use are %v", a.used)
	}
}

// audit finds every constant of type Rule in source files. It checks their types,
// so that it also sees a string that becomes a rule in a comparison or a helper's call.
type audit struct {
	t        *testing.T
	fset     *token.FileSet
	importer types.Importer
	info     types.Info

	used     map[Rule]bool
	problems []string
}

// listedPackage is an entry of go list.
type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
	Module                  struct{ Main bool }
}

// newAudit also returns the package in dir and all that it imports.
func newAudit(t *testing.T, dir string) (*audit, []listedPackage) {
	a := &audit{t: t, fset: token.NewFileSet(), used: map[Rule]bool{}}
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles,Module", dir)
	list.Stderr = t.Output()
	out, err := list.Output()
	a.check(err)

	var packages []listedPackage
	exports := map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listedPackage
		a.check(decoder.Decode(&p))
		packages = append(packages, p)
		exports[p.ImportPath] = p.Export
	}
	a.importer = importer.ForCompiler(a.fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	return a, packages
}

func (a *audit) parse(p listedPackage) []*ast.File {
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(a.fset, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		a.check(err)
		files = append(files, file)
	}
	return files
}

func (a *audit) read(path string, files []*ast.File) {
	a.info = types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Importer: a.importer}
	_, err := config.Check(path, a.fset, files, &a.info)
	a.check(err)
	for _, file := range files {
		name := filepath.Base(a.fset.File(file.Pos()).Name())
		declaresRules := path == thisPackage && (name == "rules.go" || name == "catalogue.go")
		ast.Inspect(file, func(n ast.Node) bool { return a.visit(n, declaresRules) })
	}
}

func (a *audit) visit(n ast.Node, declaresRules bool) (descend bool) {
	rule, isRule := a.ruleOf(n)
	if !isRule {
		if call, ok := n.(*ast.CallExpr); ok && len(call.Args) > 0 {
			a.checkLevel(call)
		}
		return true
	}
	named := a.info.Uses[nameOf(n)]
	switch {
	case levelOf(rule) == "":
		a.problemf(n, "the catalogue has no rule %s", rule)
	case declaresRules:
	case named == nil || !isRuleType(named.Type()):
		a.problemf(n, "write the rule %s as its constant in package report", rule)
	default:
		a.used[rule] = true
	}
	return false
}

// checkLevel judges a call of Errorf or Warningf, or of a helper that is named like them.
func (a *audit) checkLevel(call *ast.CallExpr) {
	rule, isRule := a.ruleOf(call.Args[0])
	function := nameOf(call.Fun)
	if !isRule || function == nil {
		return
	}
	name := strings.ToLower(function.Name)
	switch {
	case name == "errorf" && levelOf(rule) == LevelWarning:
		a.problemf(call, "the catalogue says that %s is always a warning", rule)
	case name == "warningf" && levelOf(rule) == LevelError:
		a.problemf(call, "the catalogue says that %s is always an error", rule)
	}
}

// ruleOf returns the value of a constant expression of type Rule, unless it is empty.
func (a *audit) ruleOf(n ast.Node) (Rule, bool) {
	expr, _ := n.(ast.Expr)
	typed := a.info.Types[expr]
	if typed.Value == nil || !isRuleType(typed.Type) {
		return "", false
	}
	rule := Rule(constant.StringVal(typed.Value))
	return rule, rule != ""
}

func isRuleType(t types.Type) bool { return t.String() == thisPackage+".Rule" }

// nameOf returns the last identifier of NAME or X.NAME, and nil for any other node.
func nameOf(n ast.Node) *ast.Ident {
	if selector, ok := n.(*ast.SelectorExpr); ok {
		return selector.Sel
	}
	name, _ := n.(*ast.Ident)
	return name
}

// levelOf returns "" for a rule that the catalogue lacks.
func levelOf(rule Rule) Level {
	i := slices.IndexFunc(catalogue, func(info RuleInfo) bool { return info.Rule == rule })
	if i < 0 {
		return ""
	}
	return catalogue[i].Level
}

func (a *audit) problemf(at ast.Node, format string, args ...any) {
	a.problems = append(a.problems, a.fset.Position(at.Pos()).String()+": "+fmt.Sprintf(format, args...))
}

func (a *audit) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}
