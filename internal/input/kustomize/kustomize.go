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

// Build builds a kustomization as kubectl kustomize does, in a child process with limits. The path is a folder or its kustomization file.
func Build(dir string) ([]manifest.Object, error) {
	objects, _, err := Trace(dir)
	return objects, err
}

// Trace is like Build, and also returns the text of each file that it read.
func Trace(dir string) (_ []manifest.Object, read map[string]string, _ error) {
	if IsKustomization(dir) {
		dir = filepath.Dir(dir)
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, nil, err
	}
	out, err := bounded.Run[output](context.Background(), jobName, dir)
	switch {
	case err != nil:
		return nil, nil, limit.ExplainExceeded("what "+dir+" builds", err)
	case out.Fault != "":
		return nil, nil, childError(out)
	}
	objects, err := manifest.Read("what "+dir+" builds", out.YAML)
	return objects, out.Read, err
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

// childError is the error that the child process reported.
type childError output

func (f childError) Error() string { return f.Fault }

func (f childError) Is(target error) bool { return f.IsExceeded && target == limit.ErrExceeded }

func compute(dir string) (out output) {
	// A patch can put a URL into a plugin's settings, where no check of the files would see it.
	http.DefaultTransport = noNetwork{}
	disk := &checkedDisk{FileSystem: filesys.MakeFsOnDisk(), read: map[string]string{}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if err == nil {
		out.YAML, err = built.AsYaml()
	}
	if len(out.YAML) > limit.FileBytes {
		err = limit.ExplainExceeded("what "+dir+" builds", bounded.Exceeded(fmt.Sprintf("%d MB of text", limit.FileBytes>>20)))
		return output{Fault: err.Error(), IsExceeded: true}
	}
	if err = cmp.Or(disk.fault, withoutSecrets(err, &disk.secrets)); err != nil {
		return output{Fault: disk.values.HideError(err).Error(), IsExceeded: errors.Is(err, limit.ErrExceeded)}
	}
	out.Read = disk.read
	return out
}

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("it is not on this machine; copy what is remote with `kustomize localize`")
}

// IsKustomization reports whether a file has one of the names that Kustomize looks for.
func IsKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}
