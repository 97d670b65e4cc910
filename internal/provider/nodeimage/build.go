package nodeimage

import (
	"context"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
)

// Builder builds node images from Debian's packages, Kubernetes' programs and Go modules.
type Builder struct {
	Assets asset.Store
	// DebianMirror is the address of a Debian archive. It defaults to the one that the host's apt uses.
	DebianMirror string
}

// Build puts the image of a release at its Archive, unless it is there.
func (b Builder) Build(ctx context.Context, version release.Version, report progress.Func) error {
	return cache(b.Assets).Fill(ctx, version, report, func(dir, target string) error {
		programs := append(nodePrograms(), "kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler")
		kubernetes, err := b.Assets.Kubernetes(ctx, version, programs, report)
		if err != nil {
			return err
		}
		report.Begin("reading Debian's index")
		debian, err := bake.NewApt(ctx, filepath.Join(dir, "apt"), b.DebianMirror)
		if err != nil {
			return err
		}
		return build{version: version, dir: dir, kubernetes: kubernetes, debian: debian, report: report}.run(ctx, target)
	})
}

// build is one run of a Builder.
type build struct {
	version release.Version
	// dir is to work in, and kubernetes has its programs.
	dir, kubernetes string
	debian          bake.Apt
	report          progress.Func
}

func (b build) run(ctx context.Context, archive string) error {
	podImages := filepath.Join(b.dir, "images.tar")
	if err := b.writePodImages(ctx, podImages); err != nil {
		return err
	}
	b.report.Begin("making the node's image")
	image, err := b.nodeImage(ctx, podImages)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(Reference(b.version))
	if err != nil {
		return err
	}
	return tarball.WriteToFile(archive, tag, image)
}

// writePodImages writes all the images that kubeadm would pull, under the names that it expects.
func (b build) writePodImages(ctx context.Context, archive string) error {
	compiled := filepath.Join(b.dir, "programs")
	if err := bake.Compile(ctx, compiled, b.report); err != nil {
		return err
	}
	b.report.Begin("making the control plane's images")
	listed, err := bake.Output(ctx, exec.Command(filepath.Join(b.kubernetes, "kubeadm"), "config", "images", "list", "--kubernetes-version", b.version.Tag()))
	if err != nil {
		return err
	}
	programs := map[string]string{}
	for reference := range strings.FieldsSeq(listed) {
		switch program, _, _ := strings.Cut(path.Base(reference), ":"); program {
		// containerd is told to use the one that every node has.
		case "pause":
		case "coredns", "etcd":
			programs[reference] = filepath.Join(compiled, program)
		default:
			programs[reference] = filepath.Join(b.kubernetes, program)
		}
	}
	return bake.WritePodImages(ctx, b.debian, programs, archive)
}
