// Package assertion holds objects in a cluster to a description: a part of an object, or an expression in CEL.
package assertion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// maxListed is how many objects, or differences in one object, a failure shows.
const maxListed = 10

// Check is an assertion on a cluster.
type Check struct {
	scenario.Assertion
	Client  *kube.Client
	Secrets *secret.Set
	// Deployed is all that the case has sent. It tells a kind that was removed from one that is mistyped.
	Deployed []manifest.Object
}

// Await returns nil as soon as the assertion holds. If the context ends first, the error says what was different.
func (c Check) Await(ctx context.Context) error {
	wanted, err := c.compile()
	if err != nil {
		return err
	}
	objects, err := c.Client.NewObjects()
	if err != nil {
		return err
	}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		found, err := c.Client.Select(ctx, objects, c.Object, c.Selector)
		isGone := apierrors.IsNotFound(err) || meta.IsNoMatchError(err) && slices.ContainsFunc(c.Deployed, c.definesKind)
		switch {
		case err != nil && !isGone:
			return err
		case c.Absent && len(found) == 0:
			return c.checkNamespace(ctx)
		case c.Absent:
			return wanted.holdsForNone(ctx, found)
		case len(found) == 0:
			return errors.New("there is no such object")
		case c.Count > 0 && len(found) != c.Count:
			return fmt.Errorf("there are %d, not %d", len(found), c.Count)
		default:
			return wanted.holdsForAll(ctx, found)
		}
	})
}

// checkNamespace fails for a namespace that neither the cluster nor the case knows, since anything is absent from a mistyped one.
func (c Check) checkNamespace(ctx context.Context) error {
	name := c.Object.Namespace
	if name == "" || slices.ContainsFunc(c.Deployed, func(object manifest.Object) bool { return object.Namespace() == name }) {
		return nil
	}
	if _, err := c.Client.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err != nil {
		return fmt.Errorf("%w; check the namespace", err)
	}
	return nil
}

func (c Check) definesKind(object manifest.Object) bool {
	isOfScope := (object.Text("spec", "scope") == "Namespaced") == (c.Object.Namespace != "")
	return object.Role() == manifest.Definition && object.Text("spec", "names", "kind") == c.Object.Kind && isOfScope &&
		(c.Object.Group == "" || c.Object.Group == object.Text("spec", "group"))
}

// description is what each object must be like.
type description struct {
	part       map[string]any
	expression *Expression
	comparer   comparer
}

func (c Check) compile() (wanted description, err error) {
	wanted.comparer = comparer{secrets: c.Secrets, hidesAll: c.Object.Kind == "Secret", isLoose: c.Absent}
	if len(c.Has) > 0 {
		if err := json.Unmarshal(c.Has, &wanted.part); err != nil {
			return wanted, err
		}
	}
	wanted.expression, err = Compile(c.CEL)
	return wanted, err
}

// differences is empty for an object that is as described. The error is for an expression that gives no answer.
func (d description) differences(ctx context.Context, object manifest.Object) ([]string, error) {
	if found := d.comparer.compareFields("", d.part, object.Body.Object); len(found) > 0 || d.expression == nil {
		return found, nil
	}
	isTrue, err := d.expression.evaluate(ctx, object.Body.Object)
	switch {
	case err != nil && d.comparer.hidesAll:
		return nil, errors.New("the expression gives no answer" + d.expression.inputs(object.Body.Object, d.comparer))
	case err != nil:
		return nil, fmt.Errorf("the expression gives no answer (%w)%s", err, d.expression.inputs(object.Body.Object, d.comparer))
	case isTrue:
		return nil, nil
	default:
		return []string{"the expression is false" + d.expression.inputs(object.Body.Object, d.comparer)}, nil
	}
}

func (d description) holdsForAll(ctx context.Context, objects []manifest.Object) error {
	var faults []string
	for _, object := range objects {
		differences, err := d.differences(ctx, object)
		if err != nil {
			differences = []string{err.Error()}
		}
		if len(differences) > 0 {
			faults = append(faults, object.Body.GetName()+": "+listed(differences, "; "))
		}
	}
	return failure(faults)
}

// holdsForNone fails for an object about which the expression gives no answer, since that may be one of those that are ruled out.
func (d description) holdsForNone(ctx context.Context, objects []manifest.Object) error {
	var faults []string
	for _, object := range objects {
		if differences, err := d.differences(ctx, object); err != nil {
			faults = append(faults, object.Body.GetName()+": "+err.Error())
		} else if len(differences) == 0 {
			faults = append(faults, object.Body.GetName()+" exists")
		}
	}
	return failure(faults)
}

func failure(faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	return errors.New(listed(faults, "\n"))
}

func listed(items []string, separator string) string {
	if len(items) > maxListed {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return strings.Join(items, separator)
}
