package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
)

// diskSize is the size of a sparse file, so little of it is used on the host.
const diskSize = "16G"

func (b *build) getKubernetes(ctx context.Context) (err error) {
	// The control plane's programs are fetched now too, so that the guest can be used offline.
	programs := []string{"kubelet", "kube-proxy", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}
	b.kubernetes, err = b.Assets.Kubernetes(ctx, b.version, programs, b.report)
	return err
}

func (b *build) addPackages(ctx context.Context) (err error) {
	if b.debian, err = bake.NewApt(ctx, filepath.Join(b.dir, "apt"), b.DebianMirror, b.Assets.Offline); err != nil {
		return err
	}
	packages, err := b.debian.Download(ctx, recipe(), "node-packages")
	if err != nil {
		return err
	}
	b.contents = append(b.contents, bake.DebFiles(ctx, packages), recipe().RootFS(), bake.Common().Links("pod-links"), recipe().Links("node-links"))
	tools, err := b.debian.Download(ctx, recipe(), "tool-packages")
	if err != nil {
		return err
	}
	return bake.Extract(ctx, tools, b.image.toolsDir())
}

var kernelPackagePattern = regexp.MustCompile(`^linux-image-(\d[^_]*)_`)

func (b *build) addKernel(ctx context.Context) error {
	packages, err := b.debian.Download(ctx, recipe(), "kernel-packages")
	if err != nil {
		return err
	}
	kernel, modules, err := b.image.UnpackKernel(ctx, packages, b.dir)
	if err != nil {
		return err
	}
	b.contents = append(b.contents, modules)
	return os.Rename(kernel, b.image.Kernel())
}

// UnpackKernel unpacks the one of Debian's packages that has a kernel into a folder. It returns the kernel's path, and its modules for a disk.
func (i Image) UnpackKernel(ctx context.Context, packages []string, dir string) (kernel string, modules bake.Content, _ error) {
	index := slices.IndexFunc(packages, func(path string) bool { return kernelPackagePattern.MatchString(filepath.Base(path)) })
	if index < 0 {
		return "", nil, errors.New("no package has a kernel")
	}
	version := kernelPackagePattern.FindStringSubmatch(filepath.Base(packages[index]))[1]
	dir = filepath.Join(dir, "kernel")
	if err := bake.Extract(ctx, packages[index:index+1], dir); err != nil {
		return "", nil, err
	}
	_, err := process.Output(ctx, i.tool("usr/sbin/depmod", "--basedir", filepath.Join(dir, "usr"), version))
	return filepath.Join(dir, "boot", "vmlinuz-"+version), bake.Tree("usr/lib/modules", os.DirFS(filepath.Join(dir, "usr/lib/modules"))), err
}

// addPrograms adds the node's programs, and the images with which a scenario can run a control plane in pods.
func (b *build) addPrograms(ctx context.Context) error {
	compiled := filepath.Join(b.dir, "programs")
	archive := filepath.Join(b.dir, "images.tar")
	if err := bake.Compile(ctx, compiled, b.report); err != nil {
		return err
	}
	b.contents = append(b.contents, bake.CopiedFile("gauntlet/images.tar", bake.FileMode, archive))
	for _, program := range []string{filepath.Join(b.kubernetes, "kubelet"), filepath.Join(b.kubernetes, "kube-proxy"), filepath.Join(compiled, "coredns"), filepath.Join(compiled, bake.Enforcer)} {
		b.contents = append(b.contents, bake.CopiedFile("usr/bin/"+filepath.Base(program), bake.ProgramMode, program))
	}
	return bake.WritePodImages(ctx, b.debian, map[string]string{
		"gauntlet.invalid/kube-apiserver:guest": filepath.Join(b.kubernetes, "kube-apiserver"),
		"gauntlet.invalid/etcd:guest":           filepath.Join(compiled, "etcd"),
	}, archive)
}

func (b *build) makeDisk(ctx context.Context) error {
	return b.image.WriteDisk(ctx, b.image.Disk(), b.contents...)
}

// WriteDisk makes a disk with the guest's tools.
func (i Image) WriteDisk(ctx context.Context, disk string, contents ...bake.Content) error {
	archive, err := bake.WriteLayer(filepath.Dir(disk), contents...)
	if err != nil {
		return err
	}
	defer os.Remove(archive.Path())
	// Nothing on the disk outlives a run, so it has no journal, and its inode tables stay holes.
	command := i.tool("usr/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-E", "root_owner=0:0,assume_storage_prezeroed=1",
		"-d", archive.Path(), disk, diskSize)
	command.Env = []string{"MKE2FS_CONFIG=" + filepath.Join(i.toolsDir(), "etc/mke2fs.conf"), "LC_ALL=C.UTF-8"}
	if _, err := process.Output(ctx, command); err != nil {
		return fmt.Errorf("mke2fs: %w", err)
	}
	return nil
}
