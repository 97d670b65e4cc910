package run

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// unrunnableWords are those with which a shell, a runtime or a loader says that it could not run a file.
const unrunnableWords = `(?i:permission denied|failed to map segment)`

var unrunnablePattern = regexp.MustCompile(`(?m)^.*` + unrunnableWords + `.*$`)

// noexecViolation returns the violation for a container that could not run a program from a volume because of how the node mounts it.
func (w *workspace) noexecViolation(ctx context.Context, failure observe.Failure) ([]violation.Violation, error) {
	index := slices.IndexFunc(w.OwnNodes(), func(node cluster.Node) bool { return node.Name() == failure.Pod.Spec.NodeName })
	if index < 0 {
		return nil, nil
	}
	for _, line := range unrunnablePattern.FindAllString(failure.Output, -1) {
		for _, onNode := range pathsOnNode(failure.Pod, failure.Container, unrunFile(line)) {
			// The script prints nothing for a file that would not run on any mount.
			mount, err := w.OwnNodes()[index].Exec(ctx, nil, "sh", "-c", noexecMountScript, "noexec-mount", onNode, userOf(failure.Pod, failure.Container))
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

var (
	filePattern = regexp.MustCompile(`\.?/[\w./+-]+`)
	// asidePattern matches the files that are named beside the one that failed: the running script, and a script's interpreter.
	asidePattern   = regexp.MustCompile(`^\S+: (?:line )?\d+: |\S+: bad interpreter`)
	accessPattern  = regexp.MustCompile(`(?i)can(?:not|'t) (?:create|remove|touch|move)|\b(?:open|read|write|mkdir|chmod|rename|unlink)\b`)
	refusalPattern = regexp.MustCompile(unrunnableWords)
)

// unrunFile returns the file that a line is about, or "" if it could not be opened or changed, which noexec allows.
func unrunFile(line string) string {
	line = asidePattern.ReplaceAllString(line, "")
	sides := refusalPattern.Split(line, 2)
	if accessPattern.MatchString(filePattern.ReplaceAllString(sides[0], "")) {
		return ""
	}
	if before := filePattern.FindAllString(sides[0], -1); len(before) > 0 {
		return before[len(before)-1]
	}
	return filePattern.FindString(sides[len(sides)-1])
}

// userOf returns a container's uid, or "" if its image decides that.
func userOf(pod *corev1.Pod, name string) string {
	uid := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{}).RunAsUser
	for container := range podspec.Containers(&pod.Spec) {
		if container.Name == name && container.SecurityContext != nil {
			uid = cmp.Or(container.SecurityContext.RunAsUser, uid)
		}
	}
	if uid == nil {
		return ""
	}
	return strconv.FormatInt(*uid, 10)
}

// pathsOnNode returns where the node has a container's file, if that is in an emptyDir or a hostPath volume.
func pathsOnNode(pod *corev1.Pod, name, file string) (found []string) {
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
		if container.Name != name || file == "" {
			continue
		}
		if !path.IsAbs(file) {
			file = path.Join("/", container.WorkingDir, file)
		}
		for _, mount := range container.VolumeMounts {
			if below, err := filepath.Rel(mount.MountPath, file); sources[mount.Name] != "" && err == nil && filepath.IsLocal(below) {
				found = append(found, path.Join(sources[mount.Name], mount.SubPath, below))
			}
		}
	}
	return found
}
