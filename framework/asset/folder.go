package asset

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

// findInFolder looks for a release in the user's folder, in a folder named after the version, and in bin below either.
// No checksum is known for the user's own programs, so each is asked for its version.
func findInFolder(ctx context.Context, root string, version release.Version, names []string) (string, error) {
	err := fmt.Errorf("%s does not hold %s", root, strings.Join(names, " and "))
	for _, below := range []string{version.Tag(), version.String(), "."} {
		for _, dir := range []string{filepath.Join(root, below), filepath.Join(root, below, "bin")} {
			isAbsent := func(name string) bool {
				_, err := os.Stat(filepath.Join(dir, name))
				return err != nil
			}
			if slices.ContainsFunc(names, isAbsent) {
				continue
			}
			if dir, err = filepath.Abs(dir); err != nil {
				return "", err
			}
			if err = checkVersions(ctx, dir, version, names); err == nil {
				return dir, nil
			}
		}
	}
	return "", err
}

func checkVersions(ctx context.Context, dir string, version release.Version, names []string) error {
	for _, name := range names {
		var output strings.Builder
		command := exec.Command(filepath.Join(dir, name), versionArguments(name)...)
		command.Stdout = &output
		if err := process.Run(ctx, command); err != nil {
			return fmt.Errorf("%s does not run: %w", command.Path, err)
		}
		printed := cmp.Or(printedVersionPattern.FindString(output.String()), "of no known version")
		if found, err := release.ParseBuild(printed); err != nil || found != version {
			return fmt.Errorf("%s is %s, not %s; ask for it with --kubernetes, or name another folder", command.Path, printed, version)
		}
	}
	return nil
}

// A program's own version comes before those of its parts, such as kubectl's Kustomize.
var printedVersionPattern = regexp.MustCompile(`v\d+\.\d+\.\d+`)

func versionArguments(program string) []string {
	switch program {
	case "kubeadm":
		return []string{"version"}
	case "kubectl":
		return []string{"version", "--client"}
	default:
		return []string{"--version"}
	}
}
