package manifest_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

func TestAPodOfAnOlderTemplateStaysInADump(t *testing.T) {
	const dump = `{apiVersion: v1, kind: List, items: [
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: d, uid: d}, spec: {template: {spec: {containers: [{name: a, image: new}]}}}},
  {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: r, uid: r, ownerReferences: [{uid: d, controller: true}]}, spec: {template: {spec: %s}}},
  {apiVersion: v1, kind: Pod, metadata: {name: p, uid: p, ownerReferences: [{uid: r, controller: true}]}, spec: %[1]s}]}`
	for spec, count := range map[string]int{
		"{containers: [{name: a, image: old}]}":                                  1,
		"{containers: [{name: a, image: old, securityContext: {runAsUser: 0}}]}": 2,
	} {
		NewWithT(t).Expect(manifest.Read("dump.yaml", fmt.Appendf(nil, dump, spec))).To(HaveLen(count), spec)
	}
}
