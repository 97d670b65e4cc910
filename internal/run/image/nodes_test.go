//go:build nodes

package image

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func startCluster(t *testing.T) cluster.Cluster {
	t.Helper()
	testenv.Sandbox(t)
	provider := kind.Provider{Assets: testenv.Assets(t)}
	kubernetes := release.V(1, 34, 3)
	hardening, err := profile.Resolve(profile.Request{Kubernetes: kubernetes, Names: []profile.Name{profile.Privileged}})
	check(t, err)
	started, err := provider.Start(t.Context(), cluster.Spec{
		Name: "gauntlet-test-" + strings.ToLower(rand.Text()[:6]), Kubernetes: kubernetes, Profile: hardening,
		WorkDir: t.TempDir(), LogDir: t.TempDir(),
	})
	check(t, err)
	t.Cleanup(func() { check(t, started.Stop(context.WithoutCancel(t.Context()))) })
	return started
}

// runnableImage is a toolbox that the supplier does not know as one.
func runnableImage(t *testing.T, node cluster.Node, user string) v1.Image {
	t.Helper()
	programs, err := copyUserland(t.Context(), node)
	check(t, err)
	var archive bytes.Buffer
	check(t, programs.write(&archive, reference{repository: "example.com/unused", version: ":1"}, user))
	image, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }, nil)
	check(t, err)
	return image
}

func TestNodesRunSuppliedImages(t *testing.T) {
	started := startCluster(t)
	client, err := kube.Connect(t.Context(), started.RESTConfig())
	check(t, err)
	check(t, client.AwaitServiceAccount(t.Context(), "default", "default"))
	pods := client.Typed.CoreV1().Pods("default")

	saved := runnableImage(t, started.Nodes()[0], "1001")
	pinned := runnableImage(t, started.Nodes()[0], "1002")
	dir := testenv.WriteFiles(t, map[string]string{
		"docker.tar": dockerArchive(t, map[string]v1.Image{"saved:latest": saved, "example.invalid/second:1": saved}),
		"oci.tar.gz": gzipped(t, ociArchive(t, map[string]v1.Image{"team/pinned:1": pinned})),
	})
	supplier := NewSupplier(started.Nodes(), Options{Dir: dir, StandIns: true, Offline: true})

	succeeds := HaveField("Phase", corev1.PodSucceeded)
	ready := HaveField("ContainerStatuses", HaveEach(And(HaveField("Ready", true), HaveField("RestartCount", BeZero()))))
	refused := func(message string) OmegaMatcher {
		return HaveField("ContainerStatuses", HaveEach(HaveField("State.Waiting.Message", ContainSubstring(message))))
	}
	runsAs := func(image, user string) string {
		return `containers: [{name: c, image: "` + image + `", command: [sh, -c, 'test $(id -u) = ` + user + `']}]`
	}
	nonRoot := func(image string) string {
		return `containers: [{name: c, image: "` + image + `", securityContext: {runAsNonRoot: true}}]`
	}
	cases := map[string]struct {
		spec   string
		status OmegaMatcher
	}{
		"docker":     {runsAs("saved", "1001"), succeeds},
		"second":     {runsAs("example.invalid/second:1", "1001"), succeeds},
		"oci":        {runsAs("team/pinned:1", "1002"), succeeds},
		"oci-digest": {runsAs("team/pinned:1@"+digestOf(t, pinned), "1002"), succeeds},
		"tools": {`containers: [{name: c, image: "` + Toolbox("nobody") + `", command: [bash, -ec,
			'mkdir /tmp/d; touch /tmp/d/f; chown nobody /tmp/d/f; timeout 5 cat /tmp/d/f; ls /tmp; env test $(id -un) = nobody']}]`, succeeds},
		"stays-up":      {nonRoot(Toolbox("1000")), ready},
		"root":          {nonRoot(Toolbox("root")), refused("image will run as root")},
		"non-numeric":   {nonRoot(Toolbox("nobody")), refused("non-numeric user (nobody)")},
		"root-stand-in": {nonRoot("rancher/rancher-agent:v2.7.0"), refused("image will run as root")},
		"named":         {`containers: [{name: c, image: "named:1"}]`, ready},
		"stand-in": {`initContainers: [{name: init, image: "rancher/fleet-agent:v0.10.2", command: [fleetagent, register]}],
			containers: [{name: c, image: "openpolicyagent/gatekeeper:v3.23.1", imagePullPolicy: Always, command: [/manager], args: [--port=1],
			readinessProbe: {httpGet: {port: 9090}}, securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true}}]`, ready},
	}
	for name, c := range cases {
		pod := "{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", namespace: default}, spec: {restartPolicy: Never, " + c.spec + "}}"
		began := time.Now()
		supplied := supply(t, supplier, objectsOf(t, "---\n"+strings.ReplaceAll(pod, "\t", " ")), map[string]string{"named:1": "app:staff"})
		t.Logf("%s: supplied in %s", name, time.Since(began).Round(time.Millisecond))
		NewWithT(t).Expect(supplied.Lacking).To(BeEmpty())
		check(t, client.Objects.Create(t.Context(), supplied.Objects[0].Body))
	}
	status := func(name string) (corev1.PodStatus, error) {
		pod, err := pods.Get(t.Context(), name, metav1.GetOptions{})
		return pod.Status, err
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Eventually(status).WithArguments(name).WithPolling(200 * time.Millisecond).WithTimeout(time.Minute).Should(c.status)
		})
	}

	t.Run("SIGTERM ends the toolbox long before its grace period", func(t *testing.T) {
		check(t, pods.Delete(t.Context(), "stays-up", *metav1.NewDeleteOptions(120)))
		NewWithT(t).Eventually(func() error {
			_, err := status("stays-up")
			return err
		}).WithPolling(200 * time.Millisecond).WithTimeout(30 * time.Second).Should(MatchError(ContainSubstring("not found")))
	})

	t.Run("no stand-in has the name of what it replaced", func(t *testing.T) {
		const agent = "rancher/fleet-agent:v0.10.2"
		supplied := supply(t, NewSupplier(started.Nodes(), Options{Offline: true}), podOf(t, agent, "team/pinned:1"), nil)
		NewWithT(t).Expect(supplied.Lacking).To(Equal([]string{agent}))
	})
}
