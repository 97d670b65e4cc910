package asset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

// File is an upstream file whose checksum is known.
type File struct {
	URL    string
	SHA256 string
	// MirrorPath is where a mirror has it: PROJECT/VERSION/NAME.
	MirrorPath string
}

// File returns a file's content from the cache, the mirror or its own address, in that order.
func (s Store) File(ctx context.Context, file File) ([]byte, error) {
	dir := filepath.Join(s.Cache, "files")
	cached := filepath.Join(dir, file.SHA256)
	if !isIntact(cached) {
		unlock, err := lockFolder(ctx, dir, nil)
		if err != nil {
			return nil, err
		}
		defer unlock()
		if err := s.fetchFile(ctx, file, cached); err != nil {
			return nil, err
		}
	}
	return os.ReadFile(cached)
}

func (s Store) fetchFile(ctx context.Context, file File, target string) error {
	stall := timeout.Config{Download: s.Stall}.WithDefaults().Download
	get := func(base, name string) error {
		return site{base: base, stall: stall}.read(ctx, name, func(body io.Reader, _ int64) error { return install(body, target, file.SHA256) })
	}
	err := errAbsent
	if s.Mirror != "" {
		err = get(s.Mirror, file.MirrorPath)
	}
	switch {
	case !errors.Is(err, errAbsent):
		return err
	case s.Offline:
		return fmt.Errorf("%s is %w; name a mirror that has it with --mirror", file.MirrorPath, ErrUnavailable)
	}
	slash := strings.LastIndex(file.URL, "/")
	if err := get(file.URL[:max(slash, 0)], file.URL[slash+1:]); err != nil {
		return fmt.Errorf("%w; name a mirror that has %s with --mirror", err, file.MirrorPath)
	}
	return nil
}
