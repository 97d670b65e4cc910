package run

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

func TestAWaitWithoutTheBlockedWorkloadsStillLooksForAnOperatorsOwn(t *testing.T) {
	g := NewWithT(t)
	workload := func(name string) manifest.Object {
		body := &unstructured.Unstructured{}
		body.SetAPIVersion("apps/v1")
		body.SetKind("Deployment")
		body.SetNamespace("team")
		body.SetName(name)
		body.SetUID(types.UID(name))
		return manifest.Object{Body: body}
	}
	client := workload("client")
	operator := workload("operator")
	rest := without(observe.Query{
		Applied: []deploy.Applied{{Object: client}, {Object: operator}}, Scope: observe.Scope{Namespaces: []string{"team"}},
		Awaited: []string{"", client.ID(), "team/Deployment/added"}, ExpectAddition: true,
		Superseded: func(uid types.UID) bool { return uid == "deleted" },
	}, []observe.Finding{observe.Dormant(client, "it is decided")})

	g.Expect(rest.Applied).To(ConsistOf(HaveField("Object", operator)))
	g.Expect(rest.Awaited).To(ConsistOf("team/Deployment/added"))
	g.Expect(rest.ExpectAddition).To(BeTrue())
	g.Expect(rest.Scope.Namespaces).To(ConsistOf("team"))
	for uid, isLeftOut := range map[types.UID]bool{"client": true, "deleted": true, "added": false} {
		g.Expect(rest.Superseded(uid)).To(Equal(isLeftOut), string(uid))
	}
}
