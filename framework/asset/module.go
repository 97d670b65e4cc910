package asset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

// build compiles the program inside its own module, whose go.sum pins all else.
func (p Program) build(ctx context.Context, wanted request) error {
	wanted.report.Begin(fmt.Sprintf("building %s %s, which takes several minutes and happens once", p.Name, p.Version))
	// A run that was killed may have left this folder.
	staging := filepath.Join(wanted.dir, "build.partial")
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	source, err := p.downloadModule(ctx, staging)
	if err != nil {
		return err
	}
	built := filepath.Join(staging, p.Name)
	linking := fmt.Sprintf("-ldflags=-s -w -X %s=%s", p.VersionVariable, p.Version)
	if _, err := runGo(ctx, source, "build", "-mod=readonly", "-buildvcs=false", "-trimpath", linking, "-o", built, p.Package); err != nil {
		return err
	}
	return errors.Join(
		installFile(filepath.Join(source, p.ManifestPath), filepath.Join(wanted.dir, ManifestName)),
		installFile(built, filepath.Join(wanted.dir, p.Name)),
	)
}

// downloadModule returns the folder of the program's source. The command runs in an empty module, so that it changes no go.sum of the user's.
func (p Program) downloadModule(ctx context.Context, staging string) (string, error) {
	if _, err := runGo(ctx, staging, "mod", "init", "staging"); err != nil {
		return "", err
	}
	printed, err := runGo(ctx, staging, "mod", "download", "-json", p.Module+"@"+p.Version)
	var module struct{ Dir, Sum, Error string }
	switch decodeErr := json.Unmarshal([]byte(printed), &module); {
	case module.Error != "":
		return "", errors.New(module.Error)
	case err != nil || decodeErr != nil:
		return "", cmp.Or(err, decodeErr)
	case module.Sum != p.ModuleSum:
		return "", fmt.Errorf("%w for %s: it is %s, and should be %s; nothing was built", errChecksum, p.Module, module.Sum, p.ModuleSum)
	}
	return module.Dir, nil
}

func runGo(ctx context.Context, dir string, arguments ...string) (string, error) {
	command := exec.Command("go", arguments...)
	command.Dir = dir
	command.Env = append(command.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=", "GOOS=linux", "GOARCH="+runtime.GOARCH)
	return process.Output(ctx, command)
}
