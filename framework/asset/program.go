package asset

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"

	"github.com/gauntlet-e2e/gauntlet/internal/base/lock"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

// Program is one release of a Go program that runs beside a control plane, such as a policy engine.
type Program struct {
	Name, Version string
	// Image is its maker's image, whose entry point is the program.
	Image string
	// Module has its source, and ModuleSum is that module's hash as go.sum writes it. Package is the program's folder in the module.
	Module, ModuleSum, Package string
	// VersionVariable is the Go variable from which the program learns its version.
	VersionVariable string
	// Manifest installs the release in a cluster. ManifestPath is where the module has the same file.
	Manifest     File
	ManifestPath string
}

// ManifestName is the name of a program's manifest, in the folder that holds the program.
const ManifestName = "manifest.yaml"

// Program returns a folder that holds the program, for Linux on this machine's architecture, and its manifest.
// It looks in the cache, the mirror, the maker's image and the Go module, in that order.
func (s Store) Program(ctx context.Context, program Program, report progress.Func) (string, error) {
	dir := s.programDir(program)
	names := []string{program.Name, ManifestName}
	if len(missingFrom(dir, names)) == 0 {
		return dir, nil
	}
	unlock, err := lock.Cache(ctx, dir, report)
	if err != nil {
		return "", err
	}
	defer unlock()

	// Another run may have filled the cache while this one waited.
	if len(missingFrom(dir, names)) == 0 {
		return dir, nil
	}
	err = s.fetchFromFirst(ctx, s.programSources(program), request{dir: dir, report: report}, shortage{
		what:   program.Name + " " + program.Version,
		advice: "install Go, which builds it, or name a mirror with --mirror",
	})
	if err != nil {
		return "", err
	}
	return dir, nil
}

func (s Store) programDir(program Program) string {
	return filepath.Join(s.Cache, program.Name, program.Version, "linux-"+runtime.GOARCH)
}

// ProgramSources lists the places that a program would be taken from, in order.
func (s Store) ProgramSources(program Program) (names []string) {
	if _, err := os.Stat(filepath.Join(s.programDir(program), program.Name+checksumSuffix)); err == nil {
		return []string{"the cache"}
	}
	for _, source := range s.programSources(program) {
		names = append(names, source.name)
	}
	return names
}

func (s Store) programSources(program Program) (sources []source) {
	withManifest := func(fetch func(context.Context, request) error) func(context.Context, request) error {
		return func(ctx context.Context, wanted request) error {
			if err := fetch(ctx, wanted); err != nil {
				return err
			}
			return s.fetchFile(ctx, program.Manifest, filepath.Join(wanted.dir, ManifestName))
		}
	}
	if s.Mirror != "" {
		sources = append(sources, source{"the mirror", withManifest(func(ctx context.Context, wanted request) error {
			file := path.Join(program.Name, program.Version, "bin", "linux", runtime.GOARCH, program.Name)
			return s.site(s.Mirror).download(ctx, file, filepath.Join(wanted.dir, program.Name), wanted.report)
		})})
	}
	if s.mayContact("oci://" + program.Image) {
		sources = append(sources, source{"its image", withManifest(program.extractFromImage)})
	}
	if _, err := exec.LookPath("go"); err == nil {
		sources = append(sources, source{"its Go module", program.build})
	}
	return sources
}
