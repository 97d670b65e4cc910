package nodeimage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/progress"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

const lockRetryInterval = 100 * time.Millisecond

// Builder builds node images from Debian's packages, Kubernetes' programs and Go modules.
type Builder struct {
	Assets asset.Store
	// DebianMirror is the address of a Debian archive. It defaults to the one that the host's apt uses.
	DebianMirror string
}

// Build puts the image of a release at its Archive, unless it is there. Of several builds at once, one does the work.
func (b Builder) Build(ctx context.Context, version release.Version, report progress.Func) error {
	archive := Archive(b.Assets, version)
	if exists(archive) {
		return nil
	}
	if err := checkTools(); err != nil {
		return err
	}
	lock, err := lockCache(ctx, cacheDir(b.Assets), report)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if exists(archive) {
		return nil
	}
	// The name is fixed, so the next build removes what a killed one leaves.
	dir := filepath.Join(cacheDir(b.Assets), "build.partial")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return build{Builder: b, version: version, dir: dir, report: report}.run(ctx, archive)
}

// build is one run of a Builder.
type build struct {
	Builder
	version release.Version
	dir     string
	report  progress.Func
}

// ingredients are the files that an image is made of.
type ingredients struct {
	// kubernetes and compiled are folders of programs.
	kubernetes, compiled      string
	nodePackages, podPackages []string
}

func (b build) run(ctx context.Context, archive string) error {
	from, err := b.gather(ctx)
	if err != nil {
		return err
	}
	b.report.Begin("making the control plane's images")
	podImages := filepath.Join(b.dir, "images.tar")
	if err := b.writePodImages(ctx, from, podImages); err != nil {
		return err
	}
	b.report.Begin("making the node's image")
	image, err := b.nodeImage(ctx, from, podImages)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(Reference(b.version))
	if err != nil {
		return err
	}
	partial := filepath.Join(b.dir, "node.tar")
	if err := tarball.WriteToFile(partial, tag, image); err != nil {
		return err
	}
	return os.Rename(partial, archive)
}

func (b build) gather(ctx context.Context) (from ingredients, err error) {
	programs := append(nodePrograms(), "kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler")
	if from.kubernetes, err = b.Assets.Kubernetes(ctx, b.version, programs, b.report); err != nil {
		return from, err
	}
	b.report.Begin("downloading Debian's packages")
	debian, err := newApt(ctx, filepath.Join(b.dir, "apt"), b.DebianMirror)
	if err != nil {
		return from, err
	}
	if from.nodePackages, err = debian.download(ctx, "node-packages"); err != nil {
		return from, err
	}
	if from.podPackages, err = debian.download(ctx, "pod-packages"); err != nil {
		return from, err
	}
	from.compiled = filepath.Join(b.dir, "programs")
	return from, b.compile(ctx, from.compiled)
}

func checkTools() error {
	if runtime.GOOS != "linux" {
		return errors.New("a node image can be built only on Linux")
	}
	for _, tool := range []string{"apt-get", "dpkg-deb", "go"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not on PATH; building a node image needs Go, apt and dpkg", tool)
		}
	}
	return nil
}

func lockCache(ctx context.Context, dir string, report progress.Func) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot write to the cache; name another folder with --cache: %w", err)
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		report.Begin("waiting for another build")
		_, err = lock.TryLockContext(ctx, lockRetryInterval)
	}
	if err != nil {
		return nil, fmt.Errorf("locking the cache: %w", err)
	}
	return lock, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
