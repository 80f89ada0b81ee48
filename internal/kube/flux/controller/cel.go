package controller

import (
	"errors"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
)

// celEnv has the language options and libraries of Flux's controllers, and the two variables of a readyExpr.
var celEnv = sync.OnceValue(func() *cel.Env {
	object := cel.ObjectType("google.protobuf.Struct")
	env, err := cel.NewEnv(
		cel.Variable("self", object), cel.Variable("dep", object),
		ext.Encoders(), ext.Sets(), ext.Strings(),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.HomogeneousAggregateLiterals(),
	)
	if err != nil {
		panic(fmt.Sprintf("the CEL environment: %v", err))
	}
	return env
})

// parseHealthCheck checks no name and no type. Flux does not either, since an object may have any fields.
func parseHealthCheck(text string) error {
	ast, issues := celEnv().Parse(text)
	if issues.Err() != nil {
		return firstIssue(issues)
	}
	return plan(ast)
}

// compileReadiness demands a type that is known to be bool, so Flux refuses a bare field such as dep.spec.suspend.
func compileReadiness(text string) error {
	ast, issues := celEnv().Compile(text)
	if issues.Err() != nil {
		return firstIssue(issues)
	}
	if !ast.OutputType().IsExactType(cel.BoolType) {
		return fmt.Errorf("its type is %s, not bool", ast.OutputType())
	}
	return plan(ast)
}

// plan fails where a constant is wrong, as in int('x').
func plan(ast *cel.Ast) error {
	_, err := celEnv().Program(ast, cel.EvalOptions(cel.OptOptimize))
	return err
}

// firstIssue leaves out the other issues, which mostly follow from the first.
func firstIssue(issues *cel.Issues) error {
	first := issues.Errors()[0]
	switch line, column := first.Location.Line(), first.Location.Column()+1; {
	case line < 1:
		return errors.New(first.Message)
	case line == 1:
		return fmt.Errorf("at column %d, %s", column, first.Message)
	default:
		return fmt.Errorf("at line %d, column %d, %s", line, column, first.Message)
	}
}
