package nodeimage

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

func nodePrograms() []string {
	return []string{"kubeadm", "kubectl", "kubelet"}
}

func (b build) nodeImage(ctx context.Context, from ingredients, podImages string) (v1.Image, error) {
	debian, err := writeLayer(b.dir, debFiles(ctx, from.nodePackages))
	if err != nil {
		return nil, err
	}
	parts := []content{
		recipeFiles, recipeLinks("pod-links"), recipeLinks("node-links"),
		textFile("kind/version", b.version.Tag()),
		textFile("kind/kubelet.env", "KUBELET_VERSION_ARGS="+kubeletFlag(b.version)+"\n"),
		copiedFile("kind/images.tar", fileMode, podImages),
	}
	for _, program := range nodePrograms() {
		parts = append(parts, copiedFile("usr/bin/"+program, programMode, filepath.Join(from.kubernetes, program)))
	}
	sysctls := profile.HostSysctls()
	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		parts = append(parts, textFile("kind/sysctls/"+name, sysctls[name]+"\n"))
	}
	kubernetes, err := writeLayer(b.dir, parts...)
	if err != nil {
		return nil, err
	}
	return newImage(v1.Config{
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
