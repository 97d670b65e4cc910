package nodeimage

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

func nodePrograms() []string {
	return []string{"kubeadm", "kubectl", "kubelet"}
}

func (b build) nodeImage(ctx context.Context, podImages string) (v1.Image, error) {
	packages, err := b.debian.Download(ctx, recipe(), "node-packages")
	if err != nil {
		return nil, err
	}
	debian, err := bake.WriteLayer(b.dir, bake.DebFiles(ctx, packages))
	if err != nil {
		return nil, err
	}
	parts := []bake.Content{
		recipe().RootFS(), bake.Common().Links("pod-links"), recipe().Links("node-links"),
		bake.TextFile("kind/version", b.version.Tag()),
		bake.TextFile("kind/kubelet.env", "KUBELET_VERSION_ARGS="+kubeletFlag(b.version)+"\n"),
		bake.CopiedFile("kind/images.tar", bake.FileMode, podImages),
	}
	for _, program := range nodePrograms() {
		parts = append(parts, bake.CopiedFile("usr/bin/"+program, bake.ProgramMode, filepath.Join(b.kubernetes, program)))
	}
	sysctls := cis.HostSysctls()
	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		parts = append(parts, bake.TextFile("kind/sysctls/"+name, sysctls[name]+"\n"))
	}
	kubernetes, err := bake.WriteLayer(b.dir, parts...)
	if err != nil {
		return nil, err
	}
	return bake.NewImage(v1.Config{
		Entrypoint: []string{"/kind/bin/entrypoint", "/sbin/init"},
		// systemd learns from this variable that it is in a container, and halts on this signal.
		Env:        []string{"container=docker"},
		StopSignal: "SIGRTMIN+3",
	}, debian, kubernetes)
}

// kubeletFlag lets the kubelet run on cgroup v1, which it refuses from 1.35.
func kubeletFlag(version release.Version) string {
	if version.AtLeast(1, 35, 0) {
		return "--fail-cgroupv1=false"
	}
	return ""
}
