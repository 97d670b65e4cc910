package bake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

const (
	// Debian 13 is the first with containerd 1.7, which newer kubelets need.
	debianRelease = "trixie"
	debianKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
	// debianDescription is apt's own list of Debian's releases and archives, which Ubuntu has too.
	debianDescription = "/usr/share/python-apt/templates/Debian.info"
)

// Apt is the folder of a private apt state in which nothing is installed. It needs no root.
type Apt string

// NewApt reads the index of a Debian mirror. The default is the host's own or, on a host that has none and is online, Debian's main one.
func NewApt(ctx context.Context, dir, mirror string, isOffline bool) (Apt, error) {
	if _, err := os.Stat(debianKeyring); err != nil {
		return "", fmt.Errorf("cannot verify Debian's packages; install debian-archive-keyring: %w", err)
	}
	if mirror == "" {
		targets, err := process.Output(ctx, exec.Command("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)", "Component: main"))
		if err != nil {
			return "", err
		}
		described, _ := os.ReadFile(debianDescription) // without it there is no main archive
		mirror = defaultMirror(targets, string(described), isOffline)
	}
	if mirror == "" {
		return "", errors.New("apt's sources name no mirror of Debian; name one with --debian-mirror, or install python-apt-common and go online")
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

// defaultMirror prefers the host's own mirror to the main archive, which is a download site.
func defaultMirror(targets, description string, isOffline bool) string {
	if own := debianMirror(targets); own != "" || isOffline {
		return own
	}
	return mainArchive(description)
}

// debianMirror picks Debian's own archive from lines of release and address. It returns "" if there is none.
func debianMirror(targets string) string {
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
			return address
		}
		candidates = append(candidates, address)
	}
	return cmp.Or(candidates...)
}

var archivePattern = regexp.MustCompile(`(?m)^BaseURI: (\S+/debian/)$`)

// mainArchive returns the first archive in the text of debianDescription, or "".
func mainArchive(description string) string {
	if match := archivePattern.FindStringSubmatch(description); match != nil {
		return match[1]
	}
	return ""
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
