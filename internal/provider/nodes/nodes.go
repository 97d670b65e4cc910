// Package nodes has the code that the providers with real nodes share.
package nodes

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
)

// Files maps absolute paths to contents.
type Files map[string]string

// Write creates files on a node that only root can read. It copies them, since a mount would not reach a remote engine and
// would need SELinux labels.
func Write(ctx context.Context, node cluster.Node, files Files) error {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	var faults []error
	for path, content := range files {
		faults = append(faults, writer.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o600, Size: int64(len(content))}))
		_, err := io.WriteString(writer, content)
		faults = append(faults, err)
	}
	if err := errors.Join(append(faults, writer.Close())...); err != nil {
		return fmt.Errorf("packing files for %s: %w", node.Name(), err)
	}
	_, err := node.Exec(ctx, &archive, "tar", "--extract", "--touch", "--file=-", "--directory=/")
	return err
}

var namePattern = regexp.MustCompile(`^gauntlet-[a-z0-9-]{0,20}[a-z0-9]$`)

// CheckName accepts only names that start with "gauntlet-", which keeps a provider away from the user's own clusters.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q cannot name a cluster; use a DNS label of at most 30 characters that starts with gauntlet-", name)
	}
	return nil
}

// OnEach works on nodes at the same time.
func OnEach[N cluster.Node](ctx context.Context, nodes []N, work func(context.Context, N) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error { return work(ctx, node) })
	}
	return group.Wait()
}

// CheckUnused fails if the engine already has a container with the label of the named cluster.
func CheckUnused(ctx context.Context, containers engine.Engine, name, label string) error {
	taken, err := containers.Containers(ctx, label)
	if err == nil && len(taken) > 0 {
		return fmt.Errorf("a cluster named %s exists already; remove it with `gauntlet clean`", name)
	}
	return err
}
