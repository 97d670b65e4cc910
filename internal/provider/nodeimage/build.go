package nodeimage

import (
	"context"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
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
		debian, err := bake.NewApt(ctx, filepath.Join(dir, "apt"), b.DebianMirror, b.Assets.Offline)
		if err != nil {
			return err
		}
		return build{version: version, dir: dir, kubernetes: kubernetes, debian: debian, report: report}.run(ctx, target)
	})
}

// build is one run of a Builder.
type build struct {
	version release.Version
	// dir is the work folder, and kubernetes is the folder with Kubernetes' programs.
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
	listed, err := process.Output(ctx, exec.Command(filepath.Join(b.kubernetes, "kubeadm"), "config", "images", "list", "--kubernetes-version", b.version.Tag()))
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

func nodePrograms() []string {
	return []string{"kubeadm", "kubectl", "kubelet"}
}

func (b build) nodeImage(ctx context.Context, podImages string) (v1.Image, error) {
	packages, err := b.debian.Download(ctx, recipe(), "node-packages")
	if err != nil {
		return nil, err
	}
	debian, err := bake.WriteLayer(b.dir, bake.DebFiles(ctx, packages))
	if err != nil {
		return nil, err
	}
	parts := []bake.Content{
		recipe().RootFS(), bake.Common().Links("pod-links"), recipe().Links("node-links"),
		bake.TextFile("kind/version", b.version.Tag()),
		bake.TextFile("kind/kubelet.env", "KUBELET_VERSION_ARGS="+kubeletFlag(b.version)+"\n"),
		bake.CopiedFile("kind/images.tar", bake.FileMode, podImages),
		bake.CopiedFile("kind/bin/"+bake.Enforcer, bake.ProgramMode, filepath.Join(b.dir, "programs", bake.Enforcer)),
	}
	for _, program := range nodePrograms() {
		parts = append(parts, bake.CopiedFile("usr/bin/"+program, bake.ProgramMode, filepath.Join(b.kubernetes, program)))
	}
	sysctls := cis.HostSysctls()
	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		parts = append(parts, bake.TextFile("kind/sysctls/"+name, sysctls[name]+"\n"))
	}
	kubernetes, err := bake.WriteLayer(b.dir, parts...)
	if err != nil {
		return nil, err
	}
	return bake.NewImage(v1.Config{
		Entrypoint: []string{"/kind/bin/entrypoint", "/sbin/init"},
		// systemd learns from this variable that it is in a container, and halts on this signal.
		Env:        []string{"container=docker"},
		StopSignal: "SIGRTMIN+3",
	}, debian, kubernetes)
}

// kubeletFlag lets the kubelet run on cgroup v1, which it refuses from 1.35.
func kubeletFlag(version release.Version) string {
	if version.AtLeast(1, 35, 0) {
		return "--fail-cgroupv1=false"
	}
	return ""
}
