package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// registerBound is how long containerd may take to offer the kubelet an image that it has imported.
const registerBound = 15 * time.Second

// ctr runs a command on the images in the kubelet's namespace of containerd.
func ctr(ctx context.Context, node cluster.Node, input io.Reader, arguments ...string) ([]byte, error) {
	return node.Exec(ctx, input, append([]string{"ctr", "-n", "k8s.io", "images"}, arguments...)...)
}

// usableImages lists the references that the kubelet can start. containerd labels an image once that is so.
func usableImages(ctx context.Context, node cluster.Node) ([]string, error) {
	output, err := ctr(ctx, node, nil, "list", "--quiet", `labels."io.cri-containerd.image"==managed`)
	if err != nil {
		return nil, fmt.Errorf("listing the images of the node %s: %w", node.Name(), err)
	}
	return strings.Fields(string(output)), nil
}

// load streams an archive to every node, and returns once each can start the images.
func load(ctx context.Context, nodes []cluster.Node, images []reference, write func(io.Writer) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error {
			if err := importArchive(ctx, node, write); err != nil {
				return fmt.Errorf("on the node %s: %w", node.Name(), err)
			}
			return awaitImages(ctx, node, images)
		})
	}
	return group.Wait()
}

func importArchive(ctx context.Context, node cluster.Node, write func(io.Writer) error) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		writer.CloseWithError(err)
		written <- err
	}()
	_, err := ctr(ctx, node, reader, "import", "-")
	// ctr may end before it has read all, which would leave the writer waiting.
	reader.CloseWithError(io.ErrClosedPipe)
	if cause := <-written; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	}
	return err
}

func awaitImages(ctx context.Context, node cluster.Node, images []reference) error {
	ctx, cancel := timeout.Within(ctx, registerBound, "registering the image")
	defer cancel()
	return timeout.Poll(ctx, func(ctx context.Context) error {
		usable, err := usableImages(ctx, node)
		if err != nil {
			return timeout.Final(err)
		}
		for _, image := range images {
			if !slices.Contains(usable, image.String()) {
				return fmt.Errorf("the node %s cannot use %s; save the image for the node's architecture", node.Name(), image)
			}
		}
		return nil
	})
}
