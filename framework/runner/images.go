package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// supplyImages puts the objects' images on the nodes, for a case whose pods must run.
// A user's image that cannot be had leaves its workload stuck, and a component's makes the case a skip.
func (r *caseRun) supplyImages(ctx context.Context, objects []manifest.Object) ([]manifest.Object, error) {
	if !r.followsPods() {
		return objects, nil
	}
	upstream := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return object.Component == "" })
	supplied, err := r.images.Supply(ctx, upstream, r.StandIns)
	// A stand-in connects to nothing.
	needsReal, advice := r.RealImages || r.imports(), "name a folder that has its archive with --images"
	if !needsReal {
		advice += ", or allow --stand-ins"
	}
	if err == nil && len(supplied.Lacking) > 0 {
		return nil, fmt.Errorf("the image %s is %w; %s", strings.Join(supplied.Lacking, ", "), asset.ErrUnavailable, advice)
	}
	if err == nil {
		supplied, err = r.images.Supply(ctx, objects, r.StandIns)
	}
	if err != nil {
		return nil, fmt.Errorf("supplying images: %w", err)
	}
	if needsReal && len(supplied.Modelled) > 0 {
		return nil, cluster.Unprovable(fmt.Sprintf("only the real programs can prove this case, and it would have %s; %s", strings.Join(supplied.Modelled, ", "), advice))
	}
	r.result.Modelled = sorted.Set(r.result.Modelled, supplied.Modelled)
	for _, one := range supplied.Images {
		index := slices.IndexFunc(r.result.Images, func(other result.Image) bool { return other.Reference == one.Reference })
		if index < 0 {
			r.result.Images = append(r.result.Images, one)
		} else {
			r.result.Images[index].PullPolicyChanged = sorted.Set(r.result.Images[index].PullPolicyChanged, one.PullPolicyChanged)
		}
	}
	return supplied.Objects, nil
}
