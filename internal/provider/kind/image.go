package kind

import (
	"context"
	"fmt"
	"slices"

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

// pinnedImages are the default images of kind's releases. Tags get pushed again, so each has its digest.
func pinnedImages() []image {
	pin := func(minor, patch int, digest string) image {
		version := release.V(1, minor, patch)
		return image{kubernetes: version, reference: "kindest/node:" + version.Tag() + "@sha256:" + digest}
	}
	return []image{
		pin(24, 0, "0866296e693efe1fed79d5e6c7af8df71fc73ae45e3679af05342239cdc5bc8e"),
		pin(25, 3, "f52781bc0d7a19fb6c405c2af83abfeb311f130707a0e219175677e366cc45d1"),
		pin(26, 3, "61b92f38dff6ccc29969e7aa154d34e38b89443af1a2c14e6cfbd2df6419c66f"),
		pin(27, 3, "3966ac761ae0136263ffdb6cfd4db23ef8a83cba8a463690e98317add2c9ba72"),
		pin(28, 0, "b7a4cad12c197af3ba43202d3efe03246b3f0793f162afb40a33c923952d5b31"),
		pin(29, 2, "51a1434a5397193442f0be2a297b488b6c919ce8a3931be0ce822606ea5ca245"),
		pin(30, 0, "047357ac0cfea04663786a612ba1eaba9702bef25227a794b52890dd8bcd692e"),
		pin(31, 2, "18fbefc20a7113353c7b75b5c869d7145a6abd6269154825872dc59c1329912e"),
		pin(32, 2, "f226345927d7e348497136874b6d207e0b32cc52154ad8323129352923a3142f"),
		pin(33, 1, "050072256b9a903bd914c0b2866828150cb229cea0efe5892e2b644d5dd3b34f"),
		pin(34, 0, "7416a61b42b1662ca6ca89f02028ac133a309a2a30ba309614e8ec94d976dc5a"),
		pin(35, 0, "452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f"),
		pin(36, 1, "3489c7674813ba5d8b1a9977baea8a6e553784dab7b84759d1014dbd78f7ebd5"),
		pin(37, 0, "a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5"),
	}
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

// ensureImage loads or pulls an image before kind looks for one, because kind would pull even offline, and ignores Ctrl-C.
func (p Provider) ensureImage(ctx context.Context, engine engine.Engine, spec cluster.Spec) (image, error) {
	built := nodeimage.Cached(p.Assets)
	if !slices.Contains(built, spec.Kubernetes) && engine.HasImage(ctx, nodeimage.Reference(spec.Kubernetes)) {
		built = append(built, spec.Kubernetes)
	}
	for _, candidate := range candidateImages(spec.Kubernetes, spec.AnyPatch, built) {
		switch {
		case engine.HasImage(ctx, candidate.reference):
			return candidate, nil
		case candidate.built:
			spec.Progress.Begin("loading the node image")
			archive := nodeimage.Archive(p.Assets, candidate.kubernetes)
			if err := engine.Stream(ctx, nil, nil, "load", "--input", archive); err != nil {
				return image{}, fmt.Errorf("loading %s into %s: %w", archive, engine, err)
			}
			return candidate, nil
		case !p.Assets.Offline:
			spec.Progress.Begin("pulling the node image")
			// Podman has no default registry.
			if err := engine.Stream(ctx, nil, nil, "pull", "docker.io/"+candidate.reference); err != nil {
				return image{}, fmt.Errorf("pulling %s: %w; with no registry, %s", candidate.reference, err, buildAdvice(spec.Kubernetes))
			}
			return candidate, nil
		}
	}
	return image{}, engine.ExplainMissing(ctx, noImageError{kubernetes: spec.Kubernetes, offline: p.Assets.Offline})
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
	if request.Out != "" || len(request.Modules) > 0 {
		return bake.Plan{}, bake.ErrOwnGuest
	}
	version := request.Kubernetes
	builder := nodeimage.Builder{Assets: p.Assets, DebianMirror: request.DebianMirror}
	return bake.Plan{
		Kubernetes: version, Reference: nodeimage.Reference(version), Archive: nodeimage.Archive(p.Assets, version),
		Build: func(ctx context.Context, report progress.Func) error { return builder.Build(ctx, version, report) },
	}, nil
}
