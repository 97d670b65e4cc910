//go:build nodes

package main

import (
	"bytes"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodeimage"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/guest"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/qemu"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const guestCache = "/var/cache/gauntlet"

func TestTheProvidersRunOnCgroupV2(t *testing.T) {
	selinuxGuest := guest.Image(testenv.Guest(t))
	version, err := release.Kubernetes(testenv.Assets(t).DefaultKubernetes(t.Context()))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, name := range []engine.Engine{engine.Docker, engine.Podman} {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			machine := boot(t, selinuxGuest, name, version)
			g.Expect(machine.Exec(t.Context(), nil, "stat", "--file-system", "--format=%T", "/sys/fs/cgroup")).To(BeEquivalentTo("cgroup2fs\n"))
			environment := []string{
				"env", "--chdir=" + testenv.Root(), "CI=true", "GAUNTLET_OFFLINE=1", "GAUNTLET_CACHE=" + guestCache,
				"TESTCONTAINERS_RYUK_DISABLED=true", "DOCKER_HOST=unix:///run/docker.sock", "GAUNTLET_DEFAULT_KUBERNETES=" + version.Series(),
			}
			if name == engine.Podman {
				environment = append(environment, "DOCKER_HOST=unix:///run/podman/podman.sock")
			}
			for _, provider := range []string{"kind", "rke2"} {
				t.Run(provider, func(t *testing.T) {
					var output bytes.Buffer
					shown := io.MultiWriter(&output, t.Output())
					err := machine.Stream(t.Context(), nil, shown, t.Output(), append(environment, "rke2.test", "-test.v", "-test.run=^TestOnCgroupV2$/^"+provider+"$")...)
					NewWithT(t).Expect(err).NotTo(HaveOccurred())
					NewWithT(t).Expect(output.String()).To(ContainSubstring("--- PASS: TestOnCgroupV2/" + provider))
				})
			}
		})
	}
}

// boot starts a machine with one engine, the node image and the tests. It borrows the tools of the guest for SELinux.
func boot(t *testing.T, borrowed guest.Image, name engine.Engine, version release.Version) *qemu.Machine {
	g := NewWithT(t)
	dir := t.TempDir()
	tests := filepath.Join(dir, "rke2.test")
	build := exec.Command("go", "test", "-c", "-vet=off", "-tags=nodes", "-o", tests, testenv.Root("internal", "provider", "rke2"))
	g.Expect(process.Output(t.Context(), build)).Error().NotTo(HaveOccurred())

	assets := testenv.Assets(t)
	double := testenv.Root("internal", "provider", "rke2", "testdata")
	disk := filepath.Join(dir, "disk")
	packages := func(list string) []string {
		found, _ := filepath.Glob(filepath.Join(packageDir(assets), list+"-packages", "*.deb"))
		g.Expect(found).NotTo(BeEmpty(), "run make test-cgroup-v2, which downloads the packages")
		return found
	}
	kernel, modules, err := borrowed.UnpackKernel(t.Context(), packages("kernel"), dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(borrowed.WriteDisk(t.Context(), disk,
		bake.DebFiles(t.Context(), withoutRepeats(slices.Concat(packages("common"), packages(string(name))))), modules,
		bake.Recipe{Files: files}.RootFS(), bake.Common().Links("pod-links"),
		bake.CopiedFile("usr/bin/rke2.test", bake.ProgramMode, tests), bake.Tree(double[1:], os.DirFS(double)),
		bake.CopiedFile(nodeimage.Archive(asset.Store{Cache: guestCache}, version)[1:], bake.FileMode, nodeimage.Archive(assets, version)),
	)).To(Succeed())

	ctx, cancel := timeout.Within(t.Context(), 10*time.Minute, "booting Debian")
	defer cancel()
	machine, err := qemu.Boot(ctx, qemu.Config{Kernel: kernel, Disk: disk, KeepChanges: true, OwnPace: true, Scratch: dir, Console: filepath.Join(t.ArtifactDir(), "console.log")})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(machine.Stop()).To(Succeed()) })
	return machine
}

func withoutRepeats(paths []string) []string {
	byName := map[string]string{}
	for _, path := range paths {
		byName[filepath.Base(path)] = path
	}
	return slices.Sorted(maps.Values(byName))
}
