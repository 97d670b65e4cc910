package run

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// unrunnablePattern matches the lines in which a shell, a runtime or a loader could not run a file.
var unrunnablePattern = regexp.MustCompile(`(?im)^.*(?:permission denied|failed to map segment).*$`)

// noexecViolation returns the violation for a container that could not run a program from a volume because of how the node mounts it.
func (w *workspace) noexecViolation(ctx context.Context, failure observe.Failure) ([]violation.Violation, error) {
	index := slices.IndexFunc(w.OwnNodes(), func(node cluster.Node) bool { return node.Name() == failure.Pod.Spec.NodeName })
	if index < 0 {
		return nil, nil
	}
	for _, line := range unrunnablePattern.FindAllString(failure.Output, -1) {
		for _, onNode := range pathsOnNode(failure.Pod, failure.Container, line) {
			// The script prints nothing for a file that would not run on any mount.
			mount, err := w.OwnNodes()[index].Exec(ctx, nil, "sh", "-c", noexecMountScript, "noexec-mount", onNode)
			if err != nil || len(mount) > 0 {
				return []violation.Violation{{
					Source: violation.Runtime, Rule: runtime.NoExec, Containers: []string{failure.Container},
					Message: fmt.Sprintf("%s (the node mounts %s noexec)", strings.TrimSpace(line), bytes.TrimSpace(mount)),
				}}, err
			}
		}
	}
	return nil, nil
}

//go:embed noexec-mount.sh
var noexecMountScript string

var filePattern = regexp.MustCompile(`\.?/[\w./+-]+`)

// pathsOnNode returns where the node has the files that a line names, as far as they are in a container's emptyDir or hostPath volumes.
func pathsOnNode(pod *corev1.Pod, name, line string) (found []string) {
	sources := map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.HostPath != nil:
			sources[volume.Name] = volume.HostPath.Path
		case volume.EmptyDir != nil:
			sources[volume.Name] = path.Join("/var/lib/kubelet/pods", string(kube.KubeletUID(pod)), "volumes/kubernetes.io~empty-dir", volume.Name)
		}
	}
	for container := range podspec.Containers(&pod.Spec) {
		for _, file := range filePattern.FindAllString(line, -1) {
			if !path.IsAbs(file) {
				file = path.Join("/", container.WorkingDir, file)
			}
			for _, mount := range container.VolumeMounts {
				if below, err := filepath.Rel(mount.MountPath, file); container.Name == name && sources[mount.Name] != "" && err == nil && filepath.IsLocal(below) {
					found = append(found, path.Join(sources[mount.Name], mount.SubPath, below))
				}
			}
		}
	}
	return found
}
