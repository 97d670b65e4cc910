package asset

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// micromamba is the path of the program, which checks each package against its channel's checksums.
type micromamba string

func (m micromamba) fetch(ctx context.Context, wanted request) error {
	wanted.report.Begin("installing Kubernetes with micromamba")
	staging := filepath.Join(wanted.dir, "micromamba.partial")
	// A run that was killed may have left one.
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	prefix := filepath.Join(staging, "env")
	environment := []string{"--yes", "--root-prefix", filepath.Join(staging, "root"), "--prefix", prefix}
	// The programs need only the system's C library, so no other package is installed.
	err := m.run(ctx, slices.Concat([]string{"create"}, environment,
		[]string{"--override-channels", "--channel", "conda-forge", "--no-deps"}, condaPackages(wanted)))
	if err != nil {
		return err
	}
	// Deleting the folder alone would leave its name in the user's list of environments.
	defer func() { _ = m.run(ctx, append([]string{"env", "remove"}, environment...)) }()
	for _, name := range wanted.names {
		if err := installFile(filepath.Join(prefix, "bin", name), filepath.Join(wanted.dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// condaPackages names the packages that hold the wanted programs.
func condaPackages(wanted request) []string {
	var packages []string
	for _, name := range wanted.names {
		holder := "kubernetes-server"
		switch name {
		case "kubelet", "kubeadm", "kube-proxy":
			holder = "kubernetes-node"
		case "kubectl":
			holder = "kubernetes-client"
		}
		packages = append(packages, holder+"=="+wanted.version.String())
	}
	return sorted.Set(packages)
}

func (m micromamba) run(ctx context.Context, arguments []string) error {
	command := exec.Command(string(m), arguments...)
	var output strings.Builder
	command.Stdout = &output
	command.Stderr = &output
	err := process.Run(ctx, command)
	if err == nil {
		return nil
	}
	if strings.Contains(output.String(), "does not exist (perhaps") {
		return fmt.Errorf("this version is %w", errAbsent)
	}
	lines := strings.Split(strings.TrimSpace(output.String()), "\n")
	return fmt.Errorf("%w: %s", err, lines[len(lines)-1])
}

func installFile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return install(file, to, "")
}
