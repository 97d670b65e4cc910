package check

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/values"
)

// mostExplained bounds the workloads of a case that get causes. Their violations are all in the result anyway.
const mostExplained = 200

// causesOf turns each violation into the fields that it is about, with the place where each is written and the value that sets it.
func (c Cell) causesOf(ctx context.Context, r result.Result, finders finders) (causes []result.Cause) {
	inspect := map[*chart.Release]func() *values.Chart{}
	charts := map[string]*chart.Release{}
	for _, cell := range append(slices.Clip(c.first), c) {
		if release := cell.input.Release; release != nil {
			inspect[release] = cell.withInspection(ctx).inspection
			for _, object := range cell.written {
				charts[object.ID()] = release
			}
		}
	}
	explained := map[string]bool{}
	for _, one := range r.Violations {
		if explained[one.Workload] = true; len(explained) > mostExplained {
			break
		}
		at := r.Locate(one)
		e := explanation{finder: finders.of(one.Workload), whole: result.Cause{Rule: one.Name(), Workload: one.Workload, File: at.File, Line: at.Line}}
		if release := charts[one.Workload]; release != nil {
			e.inspect = inspect[release]
		}
		causes = append(causes, e.of(one)...)
	}
	return causes
}

// withInspection returns the cell with its inspection ready to be called.
func (c Cell) withInspection(ctx context.Context) Cell {
	if c.inspection == nil && c.input.Release != nil {
		inspected := c
		c.inspection = sync.OnceValue(func() *values.Chart { return inspected.inspect(ctx) })
	}
	return c
}

// inspect returns nil if the chart cannot be looked into. Its causes then have no values, and the lines of their containers.
func (c Cell) inspect(ctx context.Context) *values.Chart {
	server, err := chart.Imagine(c.Kubernetes, c.kinds)
	if err != nil {
		return nil
	}
	inspected, err := values.Inspect(ctx, *c.input.Release, server, []string{"securityContext", "hostNetwork", "hostPID", "hostIPC", "hostPort"})
	if err != nil {
		return nil
	}
	return inspected
}

// explanation finds the causes of one violation.
type explanation struct {
	finder finder
	// whole is the cause with no field.
	whole result.Cause
	// inspect is nil unless the workload is a chart's.
	inspect func() *values.Chart
}

func (e explanation) of(one violation.Violation) (causes []result.Cause) {
	if object := e.finder.objects[one.Workload]; object.Body != nil && object.Role() == manifest.Workload {
		template, _ := object.Template() // a template that cannot be read has no fields to name
		for _, change := range rules.FieldsOf(one, template) {
			causes = append(causes, e.ofField(one, template, change))
		}
	}
	if len(causes) > 0 {
		return causes
	}
	e.whole.Containers = one.Containers
	e.whole.Message = one.Message
	return []result.Cause{e.whole}
}

var rangesPattern = regexp.MustCompile(`runAsUser: Invalid value: \d+: must be (in the ranges: \[[\d, ]+\])`)

func (e explanation) ofField(one violation.Violation, template corev1.PodTemplateSpec, change fieldpath.Change) result.Cause {
	cause := e.whole
	container, field := values.Split(change.Path)
	cause.Field = field.String()
	cause.Is = values.Show(change.Before)
	cause.MustBe = values.Show(change.After)
	cause.IsOfPod = container == ""
	cause.Containers = []string{container}
	if cause.IsOfPod {
		cause.Containers = inheritorsOf(field, template)
	}
	switch ranges := rangesPattern.FindStringSubmatch(one.Message); {
	case ranges != nil && one.Rule == "runAsUser":
		cause.MustBe += ", or " + strings.Replace(ranges[1], "ranges:", "range", 1)
	case one.Rule == "runAsUser" && change.After != nil:
		cause.MustBe = "another uid than 0, such as " + cause.MustBe
	}
	// The source of a volume may have a user's name or a server's address, which no verdict rests on.
	if field[0] == "volumes" && field[len(field)-1] != "hostPath" {
		cause.Is = "set"
	}
	if line := e.finder.fieldLine(one.Workload, change.Path); line > 0 {
		cause.Line = line
	}
	if e.inspect == nil || e.inspect() == nil {
		return cause
	}
	if at := e.inspect().Locate(one.Workload, change.Path); at.Line > 0 {
		cause.File = at.File
		cause.Line = at.Line
	}
	if keys := e.inspect().Keys(one.Workload, change.Path); len(keys) > 0 {
		cause.Value = keys[0].String()
	}
	return cause
}

// inheritorsOf returns the containers that take a field from their pod's security context.
func inheritorsOf(field fieldpath.Path, template corev1.PodTemplateSpec) (names []string) {
	if field[0] != "securityContext" || len(field) < 2 || !values.IsInherited(field[1]) {
		return nil
	}
	fieldpath.Walk(remedy.Fields(template)["spec"], func(at fieldpath.Path, container any) {
		if len(at) == 2 && strings.HasSuffix(at[0], "ontainers") && field[:2].In(container) == nil {
			name, _ := fieldpath.ItemName(at[1])
			names = append(names, name)
		}
	})
	return names
}
