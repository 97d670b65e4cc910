package bake

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

// Enforcer is the name of the program that enforces network policies.
const Enforcer = "network-policies"

// Compile builds CoreDNS, etcd and the Enforcer from their Go modules into a folder. Debian and conda-forge have none that is new enough.
func Compile(ctx context.Context, dir string, report progress.Func) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// A folder with a file named go.mod could not be embedded.
	for from, to := range map[string]string{"go.mod.txt": "go.mod", "coredns.go": "coredns.go", "policies.go": "policies.go"} {
		text, err := files.ReadFile("recipe/programs/" + from)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, to), text, FileMode); err != nil {
			return err
		}
	}
	for _, program := range []struct{ name, source string }{{"coredns", "coredns.go"}, {"etcd", "go.etcd.io/etcd/server/v3"}, {Enforcer, "policies.go"}} {
		report.Begin("compiling " + program.name)
		command := exec.Command("go", "build", "-mod=mod", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", program.name, program.source)
		command.Dir = dir
		command.Env = append(command.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS=linux", "GOARCH="+runtime.GOARCH, "GOTMPDIR="+dir)
		if _, err := process.Output(ctx, command); err != nil {
			return err
		}
	}
	return nil
}
