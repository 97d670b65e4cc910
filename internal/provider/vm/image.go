package vm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/guest"
)

// PlanImage is for the guest in the cache, or for one of the user's own.
func (p Provider) PlanImage(request bake.Request) (bake.Plan, error) {
	version := request.Kubernetes
	builder := guest.Builder{Assets: p.Assets, DebianMirror: request.DebianMirror}
	if request.Out == "" && len(request.Modules) > 0 {
		return bake.Plan{}, bake.ErrOwnGuest
	}
	if request.Out == "" {
		return bake.Plan{
			Kubernetes: version, Folder: string(guest.InCache(p.Assets, version)),
			Build: func(ctx context.Context, report progress.Func) error { return builder.Build(ctx, version, report) },
		}, nil
	}
	folder, err := filepath.Abs(request.Out)
	if _, statErr := os.Lstat(folder); statErr == nil {
		err = fmt.Errorf("--out: %s exists; remove it, or name a new folder", request.Out)
	}
	return bake.Plan{
		Kubernetes: version, Folder: folder,
		Build: func(ctx context.Context, report progress.Func) error {
			return builder.BuildOwn(ctx, version, request.Modules, folder, report)
		},
	}, cmp.Or(err, setup.CheckModuleNames(request.Modules))
}
