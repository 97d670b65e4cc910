// Package nodes has what all providers with real nodes do to them.
package nodes

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
)

// Files are contents by absolute path.
type Files map[string]string

// Write creates files that only root can read. A mount would not reach a remote engine, and would need SELinux labels.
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
