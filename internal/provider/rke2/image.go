package rke2

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodeimage"
)

// upstreamImage is the one on which RKE2's own tests run it.
const upstreamImage = "docker.io/rancher/systemd-node:v0.0.8"

// image is what nodes are made from. RKE2 brings its own Kubernetes, so the version in a node image does not matter.
type image struct {
	reference string
	// get is the engine's arguments to load or pull the image. It is nil if the engine has the image.
	get []string
}

func (p Provider) findImage(ctx context.Context, containers engine.Engine) (image, error) {
	wanted := image{reference: cmp.Or(p.Image, upstreamImage)}
	if built := nodeimage.Cached(p.Assets); len(built) > 0 && p.Image == "" {
		newest := built[len(built)-1]
		wanted = image{reference: nodeimage.Reference(newest), get: []string{"load", "--input", nodeimage.Archive(p.Assets, newest)}}
	}
	switch {
	case containers.HasImage(ctx, wanted.reference):
		wanted.get = nil
	case wanted.get != nil:
	case !p.Assets.Offline:
		wanted.get = []string{"pull", wanted.reference}
	default:
		return image{}, containers.ExplainMissing(ctx, fmt.Errorf("the image %s is %w; load it, or run `gauntlet image build`", wanted.reference, asset.ErrUnavailable))
	}
	return wanted, nil
}

func (p Provider) ensureImage(ctx context.Context, containers engine.Engine, report progress.Func) (string, error) {
	found, err := p.findImage(ctx, containers)
	if err != nil || found.get == nil {
		return found.reference, err
	}
	report.Begin("getting the image " + found.reference)
	if err := containers.Stream(ctx, nil, nil, found.get...); err != nil {
		return "", fmt.Errorf("getting the image %s: %w", found.reference, err)
	}
	return found.reference, nil
}
