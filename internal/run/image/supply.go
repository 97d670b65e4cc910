package image

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// The sources of an image, besides the name of an archive.
const (
	sourceStandIn = "stand-in"
	sourceToolbox = "toolbox"
	sourceNode    = "node"
)

// Supplied is a case's objects as they can run, and what was done to get there.
type Supplied struct {
	// Objects are deep copies.
	Objects []manifest.Object
	Images  []result.Image
	// Modelled has "stand-in-image:REF" for each stand-in.
	Modelled []string
	// Lacking lists the images that no pod will get, because the cluster is offline.
	Lacking []string
}

// origin is where a container's image comes from. With no source, the node has to pull it.
type origin struct {
	source string
	// standIn is set if that is the source.
	standIn reference
}

// Supply loads the images of every workload, and returns the objects changed to use them. standIns maps the references
// that must be replaced to their USER. Given its own output, it changes nothing and reports the same stand-ins.
// Where there are no nodes, nothing is loaded or changed.
func (s *Supplier) Supply(ctx context.Context, objects []manifest.Object, standIns map[string]string) (Supplied, error) {
	users, err := usersByReference(standIns)
	if err != nil {
		return Supplied{}, err
	}
	var supplied Supplied
	var containers []container
	for _, object := range objects {
		object.Body = object.Body.DeepCopy()
		supplied.Objects = append(supplied.Objects, object)
		containers = append(containers, containersOf(object)...)
	}
	if len(s.nodes) == 0 {
		return supplied, nil
	}
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return Supplied{}, context.Cause(ctx)
	}
	defer s.turn.Release(1)
	// An operator may start pods that no manifest names, so every archive is loaded. The toolbox is no operator.
	if slices.ContainsFunc(containers, func(c container) bool { return !strings.HasPrefix(c.text("image"), Toolbox("")) }) || slices.ContainsFunc(objects, isForAnOperator) {
		if err := s.loadArchives(ctx); err != nil {
			return Supplied{}, err
		}
	}
	origins := map[string]origin{}
	for _, c := range containers {
		written := c.text("image")
		image, err := parseReference(written)
		if err != nil {
			continue // the API server or the kubelet will say what is wrong with it
		}
		if _, done := origins[written]; !done {
			if origins[written], err = s.provide(ctx, written, image, users); err != nil {
				return Supplied{}, fmt.Errorf("%s: %w", c.id, err)
			}
		}
		s.adapt(c, origins[written], &supplied)
	}
	supplied.Modelled = sorted.Set(supplied.Modelled)
	supplied.Lacking = sorted.Set(supplied.Lacking)
	return supplied, nil
}

func isForAnOperator(object manifest.Object) bool {
	return object.Role() == manifest.Custom
}

// provide decides where an image comes from, and builds it if it is one of gauntlet's own.
func (s *Supplier) provide(ctx context.Context, written string, image reference, users map[reference]string) (origin, error) {
	if user, asked := users[image]; asked {
		return s.replace(ctx, image, standIn{replaces: written, KnownImage: product.KnownImage{User: user}})
	}
	switch {
	case strings.HasPrefix(image.repository, standInPrefix):
		if _, ours := s.standIns[image]; !ours {
			return origin{}, fmt.Errorf("%s is a stand-in of another run; name the image that it replaced", written)
		}
		return origin{source: sourceStandIn, standIn: image}, nil
	case image.repository == toolboxRepository:
		user, err := toolboxUser(image)
		if err != nil {
			return origin{}, err
		}
		return origin{source: sourceToolbox}, s.build(ctx, image, user)
	case s.archived[image] != "":
		return origin{source: s.archived[image]}, nil
	default:
		return s.provideForeign(ctx, written, image)
	}
}

// provideForeign is for an image that gauntlet was not given.
func (s *Supplier) provideForeign(ctx context.Context, written string, image reference) (origin, error) {
	described, known := product.Image(image.repository)
	replaceable := known && s.options.StandIns
	if !replaceable && !s.options.Offline {
		return origin{}, nil
	}
	had, err := s.onAnyNode(ctx, image)
	if had && s.options.Offline {
		return origin{source: sourceNode}, nil
	}
	if err != nil || had || !replaceable {
		return origin{}, err
	}
	if had, err = s.canPull(ctx, image); err != nil || had {
		return origin{}, err
	}
	return s.replace(ctx, image, standIn{replaces: written, KnownImage: described})
}

func (s *Supplier) replace(ctx context.Context, original reference, with standIn) (origin, error) {
	image := with.reference(original)
	if err := s.build(ctx, image, with.User); err != nil {
		return origin{}, err
	}
	s.standIns[image] = with
	return origin{source: sourceStandIn, standIn: image}, nil
}

// adapt changes a container to use the image from its origin, and records that.
func (s *Supplier) adapt(c container, from origin, supplied *Supplied) {
	written := c.text("image")
	if from.source == "" {
		if s.options.Offline {
			supplied.Lacking = append(supplied.Lacking, written)
		}
		return
	}
	// The default policy depends on the image, so this comes before a stand-in takes its place.
	policyChanged := c.stopPulling()
	if from.source == sourceStandIn {
		written = s.standIns[from.standIn].replaces
		c.runStandIn(from.standIn, s.standIns[from.standIn])
		supplied.Modelled = append(supplied.Modelled, "stand-in-image:"+written)
	}
	at := slices.IndexFunc(supplied.Images, func(image result.Image) bool {
		return image.Reference == written && image.Source == from.source
	})
	if at < 0 {
		at = len(supplied.Images)
		supplied.Images = append(supplied.Images, result.Image{Reference: written, Source: from.source})
	}
	if policyChanged {
		supplied.Images[at].PullPolicyChanged = append(supplied.Images[at].PullPolicyChanged, c.id)
	}
}
