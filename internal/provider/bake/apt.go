package bake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

const (
	// Debian 13 is the first with containerd 1.7, which newer kubelets need.
	debianRelease = "trixie"
	debianKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
)

// Apt is the folder of a private apt state in which nothing is installed. It needs no root.
type Apt string

// NewApt reads the index of a Debian mirror. The default is the host's own.
func NewApt(ctx context.Context, dir, mirror string) (Apt, error) {
	if _, err := os.Stat(debianKeyring); err != nil {
		return "", fmt.Errorf("cannot verify Debian's packages; install debian-archive-keyring: %w", err)
	}
	if mirror == "" {
		targets, err := process.Output(ctx, exec.Command("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)", "Component: main"))
		if err != nil {
			return "", err
		}
		if mirror, err = debianMirror(targets); err != nil {
			return "", err
		}
	}
	config, err := files.ReadFile("recipe/apt.conf")
	err = errors.Join(err,
		os.MkdirAll(filepath.Join(dir, "none"), 0o755),
		os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755),
		os.WriteFile(filepath.Join(dir, "apt.conf"), config, FileMode),
		os.WriteFile(filepath.Join(dir, "status"), nil, FileMode),
		// The address may hold a password.
		os.WriteFile(filepath.Join(dir, "sources.list"), fmt.Appendf(nil, "deb [signed-by=%s] %s %s main\n", debianKeyring, mirror, debianRelease), 0o600),
	)
	if err != nil {
		return "", err
	}
	if err := Apt(dir).get(ctx, "update"); err != nil {
		return "", fmt.Errorf("cannot read Debian's index; name another mirror with --debian-mirror: %w", err)
	}
	return Apt(dir), nil
}

// debianMirror picks Debian's own archive from lines of release and address.
func debianMirror(targets string) (string, error) {
	releases := []string{"bullseye", "bookworm", "trixie", "forky", "sid", "oldstable", "stable", "testing", "unstable"}
	var candidates []string
	lines := strings.Split(targets, "\n")
	for _, line := range lines {
		release, address, _ := strings.Cut(line, " ")
		if !slices.Contains(releases, release) {
			continue
		}
		// Vendors use Debian's release names too, but publish no suite of updates.
		if slices.Contains(lines, release+"-updates "+address) {
			return address, nil
		}
		candidates = append(candidates, address)
	}
	if len(candidates) == 0 {
		return "", errors.New("apt's sources name no mirror of Debian; name one with --debian-mirror")
	}
	return candidates[0], nil
}

// Download downloads the packages in one of a recipe's lists and their dependencies, and returns the files' paths.
func (a Apt) Download(ctx context.Context, recipe Recipe, list string) ([]string, error) {
	packages, err := recipe.words(list)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(string(a), list)
	if err := os.MkdirAll(filepath.Join(dir, "partial"), 0o755); err != nil {
		return nil, err
	}
	if err := a.get(ctx, append([]string{"install", "--download-only", "--yes", "--option", "Dir::Cache::Archives=" + dir}, packages...)...); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".deb" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

func (a Apt) get(ctx context.Context, arguments ...string) error {
	command := exec.Command("apt-get", append([]string{"--config-file", "apt.conf"}, arguments...)...)
	command.Dir = string(a)
	_, err := process.Output(ctx, command)
	return err
}
