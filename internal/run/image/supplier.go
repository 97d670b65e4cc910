// Package image puts the images that workloads need on a cluster's nodes, without a registry.
package image

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
)

// Options say where images come from.
type Options struct {
	// Dir is a folder of image archives.
	Dir string `json:"dir,omitempty"`
	// StandIns lets a stand-in replace an image that cannot be had, if its USER is known.
	StandIns bool `json:"standIns,omitempty"`
	// Offline says that the nodes reach no registry.
	Offline bool `json:"offline,omitempty"`
}

// Supplier supplies the images of one cluster, loading each once. It is safe for concurrent use.
type Supplier struct {
	nodes   []cluster.Node
	options Options

	// turn guards the fields below. Unlike a mutex, it lets a case that is cancelled stop waiting.
	// They record only what succeeded, so that one case's cancellation is not the next one's error.
	turn *semaphore.Weighted
	// archived has the file name of each image in Dir. It is nil until all are loaded.
	archived map[reference]string
	userland *userland
	// preloaded are the images that the nodes came with.
	preloaded []string
	built     map[reference]bool
	standIns  map[reference]standIn
	pulled    map[reference]bool
}

// NewSupplier returns the supplier for a cluster's nodes.
func NewSupplier(nodes []cluster.Node, options Options) *Supplier {
	return &Supplier{
		nodes: nodes, options: options, turn: semaphore.NewWeighted(1),
		built: map[reference]bool{}, standIns: map[reference]standIn{}, pulled: map[reference]bool{},
	}
}

// LoadToolbox puts Toolbox(user) on every node, for a caller that makes its own pods and need not wait for the archives.
func (s *Supplier) LoadToolbox(ctx context.Context, user string) error {
	image, err := parseReference(Toolbox(user))
	if err != nil {
		return err
	}
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer s.turn.Release(1)
	return s.build(ctx, image, user)
}

func (s *Supplier) loadArchives(ctx context.Context) error {
	if s.archived != nil {
		return nil
	}
	archives, err := readDir(s.options.Dir)
	if err != nil {
		return err
	}
	archived := map[reference]string{}
	for _, archive := range archives {
		if err := load(ctx, s.nodes, archive.references(), archive.write); err != nil {
			return fmt.Errorf("loading %s: %w", archive.path, err)
		}
		for image := range archive.images {
			archived[image] = filepath.Base(archive.path)
		}
	}
	s.archived = archived
	return nil
}

func (s *Supplier) build(ctx context.Context, image reference, user string) (err error) {
	if s.built[image] {
		return nil
	}
	if len(s.nodes) == 0 {
		return fmt.Errorf("the cluster has no node to build %s from; use a provider with nodes", image)
	}
	if s.preloaded == nil {
		if s.preloaded, err = usableImages(ctx, s.nodes[0]); err != nil {
			return err
		}
	}
	// The nodes of a cluster come from one image.
	if slices.Contains(s.preloaded, image.String()) {
		return nil
	}
	if s.userland == nil {
		if s.userland, err = copyUserland(ctx, s.nodes[0]); err != nil {
			return err
		}
	}
	write := func(w io.Writer) error { return s.userland.write(w, image, user) }
	if err := load(ctx, s.nodes, []reference{image}, write); err != nil {
		return fmt.Errorf("loading %s: %w", image, err)
	}
	s.built[image] = true
	return nil
}

func (s *Supplier) onAnyNode(ctx context.Context, image reference) (bool, error) {
	for _, node := range s.nodes {
		usable, err := usableImages(ctx, node)
		if err != nil || slices.Contains(usable, image.String()) {
			return err == nil, err
		}
	}
	return false, nil
}

// canPull tries once for each cluster, so that its cases agree.
func (s *Supplier) canPull(ctx context.Context, image reference) (bool, error) {
	if pulled, tried := s.pulled[image]; tried || s.options.Offline {
		return pulled, nil
	}
	_, err := ctr(ctx, s.nodes[0], nil, "pull", image.String())
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	s.pulled[image] = err == nil
	return err == nil, nil
}
