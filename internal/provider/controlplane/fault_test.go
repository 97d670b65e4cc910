package controlplane

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestATakenPortIsGivenUpAndADeadEtcdIsAFailure(t *testing.T) {
	g := NewWithT(t)
	assets := testenv.Assets(t)
	version := release.V(1, 30, 3)
	programs, err := assets.Kubernetes(t.Context(), version, []string{apiServer, controllerManager}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	assets.Binaries = t.TempDir()
	for name, target := range map[string]string{
		apiServer:         testenv.Root("internal", "provider", "controlplane", "testdata", "held-back.sh"),
		"real":            filepath.Join(programs, apiServer),
		controllerManager: filepath.Join(programs, controllerManager),
	} {
		g.Expect(os.Symlink(target, filepath.Join(assets.Binaries, name))).To(Succeed())
	}
	spec := cluster.Spec{Kubernetes: version, WorkDir: t.TempDir(), LogDir: t.TempDir()}

	var plane *ControlPlane
	started := make(chan error, 1)
	go func() {
		var err error
		plane, err = Start(t.Context(), assets, spec, nil)
		started <- err
	}()
	var port []byte
	g.Eventually(func() string {
		port, _ = os.ReadFile(filepath.Join(spec.WorkDir, "port"))
		return string(port)
	}, "3m").Should(HaveSuffix("\n"))
	taken, err := net.Listen("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	g.Expect(err).NotTo(HaveOccurred())
	defer taken.Close()
	g.Expect(os.WriteFile(filepath.Join(spec.WorkDir, "go"), nil, 0o600)).To(Succeed())
	g.Expect(<-started).To(Succeed())
	defer func() { g.Expect(plane.Stop(t.Context())).To(Succeed()) }()
	g.Expect(plane.address).NotTo(Equal(taken.Addr().String()))

	plane.etcd.HardStop()
	g.Eventually(plane.Failure(), "1m").Should(Receive(MatchError("etcd stopped")))
}
