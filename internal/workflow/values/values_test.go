package values_test

import (
	"cmp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/values"
)

// workload is a Pod with the container app. The texts go into the pod's spec and into the container.
func workload(inPod, inContainer string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n" + inPod + "  containers:\n    - name: app\n      image: app\n" + inContainer
}

const (
	escalation = "spec containers [app] securityContext allowPrivilegeEscalation"
	user       = "spec securityContext runAsUser"
	farAway    = "\n\n\n\n\n\n\n\n\n\n"
)

func TestValuesAreFoundByWhatTheyRender(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		set   string
		field string
		value any
		// Either the values in JSON, or a part of the reason why there are none.
		values, reason string
	}{
		"a key of any name, beside a decoy": {
			files: map[string]string{"values.yaml": "securityContext: {}\nfrobnicate: {}", "templates/a.yaml": workload("", "      securityContext: {{ toJson .Values.frobnicate }}\n")},
			field: escalation, value: false, values: `{"frobnicate": {"allowPrivilegeEscalation": false}}`,
		},
		"a key that only the template names": {
			files: map[string]string{"templates/a.yaml": workload("", "      {{- with .Values.extra }}\n      securityContext: {{ toJson . }}\n      {{- end }}\n")},
			field: escalation, value: false, values: `{"extra": {"allowPrivilegeEscalation": false}}`,
		},
		"a single number": {
			files: map[string]string{"values.yaml": "run: {as: 1000}", "templates/a.yaml": workload("  securityContext:\n    runAsUser: {{ .Values.run.as }}\n", "")},
			field: user, values: `{"run": {"as": null}}`,
		},
		"a default in a subchart with an alias": {
			files: map[string]string{
				"Chart.yaml":                  "apiVersion: v2\nname: c\nversion: 1.0.0\ndependencies: [{name: sub, version: 1.0.0, alias: db}]",
				"charts/sub/Chart.yaml":       "apiVersion: v2\nname: sub\nversion: 1.0.0",
				"charts/sub/values.yaml":      "ids: {runAsUser: 5, fsGroup: 5}",
				"charts/sub/templates/a.yaml": workload("  securityContext: {{ toJson .Values.ids }}\n", ""),
			},
			field: user, values: `{"db": {"ids": {"runAsUser": null}}}`,
		},
		"a helper far from its values, among keys that break the chart": {
			files: map[string]string{
				"values.yaml":      "deep: {thing: {}}\nfragile: {}\nalso: {}",
				"templates/_h.tpl": `{{ define "h" }}securityContext: {{ toJson . }}{{ end }}`,
				"templates/a.yaml": workload("", `      {{ include "h" .Values.deep.thing }}`+farAway+`{{ if or .Values.fragile .Values.also }}{{ fail "no" }}{{ end }}`),
			},
			field: escalation, value: false, values: `{"deep": {"thing": {"allowPrivilegeEscalation": false}}}`,
		},
		"a context that is switched off": {
			files: map[string]string{
				"values.yaml":      "ctx: {enabled: false, runAsGroup: 1}",
				"templates/a.yaml": workload("", "      {{- if .Values.ctx.enabled }}\n      securityContext: {{ omit .Values.ctx \"enabled\" | toJson }}\n      {{- end }}\n"),
			},
			field: escalation, value: false, values: `{"ctx": {"allowPrivilegeEscalation": false, "enabled": true}}`,
		},
		"a switch that guards a fixed value": {
			files: map[string]string{"values.yaml": "openshift: false", "templates/a.yaml": workload("  {{- if not .Values.openshift }}\n  securityContext: {runAsUser: 7}\n  {{- end }}\n", "")},
			field: user, values: `{"openshift": true}`,
		},
		"the containers' contexts in place of the pod's": {
			files: map[string]string{"values.yaml": "own: {}", "templates/a.yaml": workload("", "      securityContext: {{ toJson .Values.own }}\n")},
			field: "spec securityContext runAsNonRoot", value: true, values: `{"own": {"runAsNonRoot": true}}`,
		},
		"no switch that removes the workload": {
			files: map[string]string{"values.yaml": "on1: true", "templates/a.yaml": "{{ if .Values.on1 }}\n{{/* securityContext */}}\n" + workload("  securityContext: {runAsUser: 7}\n", "") + "{{ end }}"},
			field: user, reason: "chart/templates/a.yaml:8: no value makes securityContext.runAsUser of the pod unset",
		},
		"no switch that adds an object": {
			files: map[string]string{
				"values.yaml":      "hardened: false",
				"templates/a.yaml": workload("  {{- if not .Values.hardened }}\n  securityContext: {runAsUser: 7}\n  {{- end }}\n", ""),
				"templates/b.yaml": "{{ if .Values.hardened }}{apiVersion: v1, kind: Service, metadata: {name: s}}{{ end }}",
			},
			field: user, reason: "no value makes",
		},
		"no value at all": {
			files: map[string]string{"templates/a.yaml": workload("", "")},
			field: escalation, value: false, reason: "chart/templates/a.yaml:7: no value makes securityContext.allowPrivilegeEscalation of the container app false",
		},
		"a schema that forbids the key": {
			files: map[string]string{
				"values.yaml": "ctx: {}", "values.schema.json": `{"properties": {"ctx": {"additionalProperties": false}}}`,
				"templates/a.yaml": workload("", "      securityContext: {{ toJson .Values.ctx }}\n"),
			},
			field: escalation, value: false, reason: "values.schema.json does not let it be false",
		},
		"a --set that would win": {
			files: map[string]string{"values.yaml": "ids: {}", "templates/a.yaml": workload("  securityContext: {{ toJson .Values.ids }}\n", "")},
			set:   "ids.runAsUser=7", field: user, reason: "your --set gives ids.runAsUser",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			subject := chart.Release{Name: "r", Namespace: "app", Path: "chart", Files: chart.Files{"Chart.yaml": []byte("apiVersion: v2\nname: c\nversion: 1.0.0")}}
			for file, text := range test.files {
				subject.Files[file] = []byte(text)
			}
			server, err := chart.Imagine(release.V(1, 34, 3), nil)
			g.Expect(err).NotTo(HaveOccurred())
			subject.Settings, err = chart.ReadSettings(chart.Set, strings.Fields(test.set))
			g.Expect(err).NotTo(HaveOccurred())
			inspected, err := values.Inspect(t.Context(), subject, server, []string{"securityContext"})
			g.Expect(err).NotTo(HaveOccurred())

			outcomes, err := inspected.Reach(t.Context(), []values.Wish{{Workload: "app/Pod/web", Change: fieldpath.Change{Path: strings.Fields(test.field), After: test.value}}})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(outcomes[0].Reason).To(ContainSubstring(test.reason))
			g.Expect(string(values.Layer(outcomes[0].Settings))).To(MatchJSON(cmp.Or(test.values, "{}")), outcomes[0].Reason)
		})
	}
}
