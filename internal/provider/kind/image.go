package kind

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodeimage"
)

// image is what nodes are made from.
type image struct {
	kubernetes release.Version
	reference  string
	// built is true of an image from `gauntlet image build`, and false of kindest/node.
	built bool
}

// pinnedImages are the releases of kindest/node. Tags get pushed again, so each has its digest.
func pinnedImages() (images []image) {
	for _, pin := range release.Pins() {
		tag, _, _ := strings.Cut(pin.NodeImage, "@")
		if version, err := release.Parse(tag); err == nil {
			images = append(images, image{kubernetes: version, reference: "kindest/node:" + pin.NodeImage})
		}
	}
	return images
}

// candidateImages lists the images that would do, best first: the exact release, and then a built one before a pinned one.
func candidateImages(wanted release.Version, anyPatch bool, built []release.Version) []image {
	var known []image
	for _, version := range slices.Backward(built) {
		known = append(known, image{kubernetes: version, reference: nodeimage.Reference(version), built: true})
	}
	var exact, near []image
	for _, candidate := range append(known, pinnedImages()...) {
		switch {
		case candidate.kubernetes == wanted:
			exact = append(exact, candidate)
		case anyPatch && candidate.kubernetes.Series() == wanted.Series():
			near = append(near, candidate)
		}
	}
	return append(exact, near...)
}

// findImage returns the best image that can be had, and whether the engine has it already.
func (p Provider) findImage(ctx context.Context, engine engine.Engine, wanted release.Version, anyPatch bool) (_ image, isLoaded bool, _ error) {
	built := nodeimage.Cached(p.Assets)
	if !slices.Contains(built, wanted) && engine.HasImage(ctx, nodeimage.Reference(wanted)) {
		built = append(built, wanted)
	}
	for _, candidate := range candidateImages(wanted, anyPatch, built) {
		if isLoaded := engine.HasImage(ctx, candidate.reference); isLoaded || candidate.built || !p.Assets.Offline {
			return candidate, isLoaded, nil
		}
	}
	return image{}, false, engine.ExplainMissing(ctx, noImageError{kubernetes: wanted, offline: p.Assets.Offline})
}

// CheckStock checks that there is a node image, or one to pull.
func (p Provider) CheckStock(ctx context.Context, kubernetes release.Version) error {
	found, err := engine.Find(ctx)
	if err == nil {
		_, _, err = p.findImage(ctx, found, kubernetes, true)
	}
	return err
}

// ensureImage loads or pulls an image before kind looks for one, because kind would pull even offline, and ignores Ctrl-C.
func (p Provider) ensureImage(ctx context.Context, engine engine.Engine, spec cluster.Spec) (image, error) {
	found, isLoaded, err := p.findImage(ctx, engine, spec.Kubernetes, spec.AnyPatch)
	switch {
	case err != nil || isLoaded:
		return found, err
	case found.built:
		spec.Progress.Begin("loading the node image")
		archive := nodeimage.Archive(p.Assets, found.kubernetes)
		if err := engine.Stream(ctx, nil, nil, "load", "--input", archive); err != nil {
			return image{}, fmt.Errorf("loading %s into %s: %w", archive, engine, err)
		}
	default:
		spec.Progress.Begin("pulling the node image")
		// Podman has no default registry.
		if err := engine.Stream(ctx, nil, nil, "pull", "docker.io/"+found.reference); err != nil {
			return image{}, fmt.Errorf("pulling %s: %w; with no registry, %s", found.reference, err, buildAdvice(spec.Kubernetes))
		}
	}
	return found, nil
}

type noImageError struct {
	kubernetes release.Version
	offline    bool
}

func (e noImageError) Error() string {
	if e.offline {
		return fmt.Sprintf("a node image of Kubernetes %s is %s; %s", e.kubernetes, asset.ErrUnavailable, buildAdvice(e.kubernetes))
	}
	advice := buildAdvice(e.kubernetes)
	if near := candidateImages(e.kubernetes, true, nil); len(near) > 0 {
		advice = fmt.Sprintf("name only %s, which gives %s, or %s", e.kubernetes.Series(), near[0].kubernetes, advice)
	}
	return fmt.Sprintf("no kindest/node image is pinned for Kubernetes %s; %s", e.kubernetes, advice)
}

func (noImageError) Unwrap() error {
	return asset.ErrUnavailable
}

func buildAdvice(kubernetes release.Version) string {
	return fmt.Sprintf("run `gauntlet image build --kubernetes %s`", kubernetes)
}

// PlanImage plans the build of a node image in the cache.
func (p Provider) PlanImage(request bake.Request) (bake.Plan, error) {
	if request.IsCustom() {
		return bake.Plan{}, bake.ErrOwnGuest
	}
	version := request.Kubernetes
	builder := nodeimage.Builder{Assets: p.Assets, DebianMirror: request.DebianMirror}
	return bake.Plan{
		Kubernetes: version, Reference: nodeimage.Reference(version), Archive: nodeimage.Archive(p.Assets, version),
		Build: func(ctx context.Context, report progress.Func) error { return builder.Build(ctx, version, report) },
	}, nil
}
