package assertion

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxCost is what the API server allows one expression of a policy.
const maxCost = 1_000_000

// Expression is a compiled condition on the variable object.
type Expression struct {
	text    string
	program cel.Program
}

// Compile checks an expression. It returns nil for an empty one.
func Compile(text string) (*Expression, error) {
	if text == "" {
		return nil, nil
	}
	environment, err := cel.NewEnv(cel.Variable("object", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Sets(), ext.Lists())
	if err != nil {
		return nil, err
	}
	tree, faults := environment.Compile(text)
	if faults.Err() != nil {
		first := faults.Errors()[0]
		return nil, fmt.Errorf("the expression is wrong at column %d: %s; write it like object.spec.replicas >= 2", first.Location.Column()+1, first.Message)
	}
	if !tree.OutputType().IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("the expression gives a value of the type %s; compare that with something, so that it is true or false", tree.OutputType())
	}
	program, err := environment.Program(tree, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(100))
	return &Expression{text: text, program: program}, err
}

func (e *Expression) evaluate(ctx context.Context, object map[string]any) (bool, error) {
	value, _, err := e.program.ContextEval(ctx, map[string]any{"object": object})
	if err != nil {
		return false, err
	}
	isTrue, isBool := value.Value().(bool)
	if !isBool {
		return false, errors.New("it is neither true nor false")
	}
	return isTrue, nil
}

// fieldPattern finds a path from the object. A parenthesis after it makes its last name that of a function.
var fieldPattern = regexp.MustCompile(`\bobject((?:\.\??\w+)+)(\s*\()?`)

// inputs returns a clause with the values of the fields that the expression names.
func (e *Expression) inputs(object map[string]any, c comparer) string {
	var clauses []string
	for _, match := range fieldPattern.FindAllStringSubmatch(e.text, -1) {
		path := strings.Split(strings.ReplaceAll(match[1][1:], "?", ""), ".")
		if match[2] != "" {
			path = path[:len(path)-1]
		}
		value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
		if clause := strings.Join(path, ".") + " is " + c.quote(value); len(path) > 0 && !slices.Contains(clauses, clause) {
			clauses = append(clauses, clause)
		}
	}
	if len(clauses) == 0 {
		return ""
	}
	return ", where " + strings.Join(clauses, " and ")
}
