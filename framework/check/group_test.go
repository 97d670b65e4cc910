package check_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/check"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestManifestsThatAreToldApartKeepWhatTheyShare(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {hostname: %s}}"
	inputs, err := check.Read(check.Request{Namespace: "app", Paths: []string{testenv.WriteFiles(t, map[string]string{
		"namespace.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: app}}", "dev/web.yaml": fmt.Sprintf(pod, "a"), "prod/web.yaml": fmt.Sprintf(pod, "b"),
	})}})
	objects := HaveField("Objects", ConsistOf(HaveField("ID()", "Namespace/app"), HaveField("ID()", "app/Pod/web")))
	NewWithT(t).Expect(inputs, err).To(HaveExactElements(And(HaveField("Name", "dev"), objects), And(HaveField("Name", "prod"), objects)))
}
