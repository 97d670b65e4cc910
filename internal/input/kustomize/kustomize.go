// Package kustomize builds a kustomization from files on this machine.
package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/bounded"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
)

// Build does as kubectl kustomize. The path is a folder, or its kustomization file.
func Build(dir string) ([]manifest.Object, error) {
	objects, _, err := Trace(dir)
	return objects, err
}

// Trace is Build, and also returns the text of each file that went into it.
func Trace(dir string) (_ []manifest.Object, read map[string]string, _ error) {
	if IsKustomization(dir) {
		dir = filepath.Dir(dir)
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, nil, err
	}
	done, err := bounded.Run[output](context.Background(), jobName, dir)
	switch {
	case err != nil:
		return nil, nil, limit.Computed("what "+dir+" builds", err)
	case done.Fault != "":
		return nil, nil, fault(done)
	}
	objects, err := manifest.Read("what "+dir+" builds", done.YAML)
	return objects, done.Read, err
}

const jobName = "kustomization"

func init() { //nolint:gochecknoinits // any program that builds a kustomization must be able to be the process that does
	bounded.Serve(jobName, compute)
}

type output struct {
	YAML       []byte
	Read       map[string]string
	Fault      string
	IsExceeded bool
}

// fault is an error that has come from another process.
type fault output

func (f fault) Error() string { return f.Fault }

func (f fault) Is(target error) bool { return f.IsExceeded && target == limit.ErrExceeded }

func compute(dir string) (done output) {
	// An address that a patch puts in a plugin's settings is in no file that could be checked beforehand.
	http.DefaultTransport = noNetwork{}
	disk := &checkedDisk{FileSystem: filesys.MakeFsOnDisk(), read: map[string]string{}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if err == nil {
		done.YAML, err = built.AsYaml()
	}
	if len(done.YAML) > limit.FileBytes {
		err = limit.Computed("what "+dir+" builds", bounded.Exceeded(fmt.Sprintf("%d MB of text", limit.FileBytes>>20)))
		return output{Fault: err.Error(), IsExceeded: true}
	}
	if err = cmp.Or(disk.fault, withoutSecrets(err, &disk.secrets)); err != nil {
		return output{Fault: disk.values.HideError(err).Error(), IsExceeded: errors.Is(err, limit.ErrExceeded)}
	}
	done.Read = disk.read
	return done
}

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("it is not on this machine; copy what is remote with `kustomize localize`")
}

// IsKustomization goes by the name of a file.
func IsKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}
