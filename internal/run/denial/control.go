package denial

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/control"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
)

const (
	probeContainer = "probe"
	// Any user may write these two, as far as file modes go.
	probeDir    = "/var/lib/gauntlet-control"
	deniedFile  = probeDir + "/denied"
	allowedFile = probeDir + "/allowed"
	knownDenial = "container_t:etc_t:file:write"
)

// Prove runs the controls of the profile selinux. The error names those that failed.
func Prove(ctx context.Context, target Target, supplier *image.Supplier) ([]result.Control, error) {
	probe, err := runProbe(ctx, target, supplier)
	if err != nil {
		return nil, fmt.Errorf("running a pod for the controls of SELinux: %w", err)
	}
	return proof.Run(ctx, []proof.Proof{
		{Name: "the kernel enforces SELinux", Prove: target.proveEnforcing},
		{Name: "a pod runs as container_t with categories", Prove: probe.proveConfined},
		{Name: "selinux allows a pod to write container_file_t", Prove: probe.proveAllowed},
		{Name: "selinux denies a pod etc_t, and audits it", Prove: probe.proveDenied},
	})
}

func runProbe(ctx context.Context, target Target, supplier *image.Supplier) (trial, error) {
	for file, label := range map[string]string{deniedFile: "etc_t", allowedFile: "container_file_t"} {
		if _, err := target.Node.Exec(ctx, nil, "install", "-D", "--mode=666", "--context=system_u:object_r:"+label+":s0", "/dev/null", file); err != nil {
			return trial{}, err
		}
	}
	// The pod mounts a folder of the node.
	labels := map[string]string{admission.EnforceLabel: string(admission.LevelPrivileged)}
	namespace, err := control.CreateNamespace(ctx, target.Client, labels)
	if err != nil {
		return trial{}, err
	}
	reader, err := NewReader(ctx, target)
	if err = errors.Join(err, supplier.LoadToolbox(ctx, "1000")); err != nil {
		return trial{}, err
	}
	return reader.try(ctx, probePod(namespace), probeContainer, target.Timeouts.Control)
}

func probePod(namespace string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "selinux"},
		Spec: corev1.PodSpec{
			AutomountServiceAccountToken: new(false),
			Volumes:                      []corev1.Volume{{Name: "node", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: probeDir}}}},
			Containers: []corev1.Container{{
				Name: probeContainer, Image: image.Toolbox("1000"), ImagePullPolicy: corev1.PullNever,
				Command:      []string{"sh", "-c", probeScript, "probe", allowedFile, deniedFile},
				VolumeMounts: []corev1.VolumeMount{{Name: "node", MountPath: probeDir}},
			}},
		},
	}
}

//go:embed probe.sh
var probeScript string

func (t Target) proveEnforcing(ctx context.Context) (string, error) {
	enforcing, err := t.isEnforcing(ctx)
	if err == nil && !enforcing {
		err = errors.New("it is permissive, so the hardening is off")
	}
	return "Enforcing", err
}

func (t Target) isEnforcing(ctx context.Context) (bool, error) {
	mode, err := t.Node.Exec(ctx, nil, "cat", "/sys/fs/selinux/enforce")
	return string(mode) == "1", err
}

var confinedPattern = regexp.MustCompile(`\w+:\w+:container_t:s0:c\d+,c\d+`)

func (t trial) proveConfined(context.Context) (string, error) {
	if context := confinedPattern.FindString(t.output); context != "" {
		return context, nil
	}
	first, _, _ := strings.Cut(t.output, "\n")
	return "", fmt.Errorf("it runs as %q, so the container runtime does not use SELinux", first)
}

func (t trial) proveAllowed(context.Context) (string, error) {
	if !strings.Contains(t.output, "wrote "+allowedFile) {
		return "", fmt.Errorf("the pod could not: %s", t.output)
	}
	return "written", nil
}

func (t trial) proveDenied(context.Context) (string, error) {
	if strings.Contains(t.output, "wrote "+deniedFile) {
		return "", errors.New("the pod wrote the file, so the hardening is off")
	}
	for _, event := range t.events {
		for _, denial := range event.Denials() {
			if denial.Rule == knownDenial && *denial.Enforced {
				return denial.Message, nil
			}
		}
	}
	return "", errors.New("the audit feed has no denial of " + knownDenial + " for the pod, so denials would go unseen")
}
