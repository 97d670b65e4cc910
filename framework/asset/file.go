package asset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/lock"
)

// File is an upstream file. Without SHA256 it is not verified. Without URL it can come only from the mirror.
type File struct {
	URL    string
	SHA256 string
	// MirrorPath is where a mirror has it: PROJECT/VERSION/NAME.
	MirrorPath string
	// Indexed is set for a file that a repository's index lists. Like the index, it is fetched even offline if it is on loopback.
	Indexed bool
	// Private is set for a secret file on the user's own server. It is never cached, and is fetched even offline.
	Private bool
	// Authority is that server's CA certificate in PEM, if the system does not trust it already.
	Authority string
}

// File returns a file's content from the cache, the mirror or its own address, in that order.
func (s Store) File(ctx context.Context, file File) ([]byte, error) {
	switch {
	case file.Private:
		return s.private(ctx, file)
	case file.SHA256 == "":
		return s.unpinned(ctx, file)
	}
	dir := filepath.Join(s.Cache, "files")
	cached := filepath.Join(dir, file.SHA256)
	if !isIntact(cached) {
		unlock, err := lock.Cache(ctx, dir, nil)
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
	get := func(base, name string) error {
		return s.site(base).read(ctx, name, func(body io.Reader, _ int64) error { return install(body, target, file.SHA256) })
	}
	err := errAbsent
	if s.Mirror != "" {
		err = get(s.Mirror, file.MirrorPath)
	}
	switch {
	case !errors.Is(err, errAbsent):
		return err
	case !s.mayContact(file.URL), s.Offline && !file.Indexed:
		return fmt.Errorf("%s is %w; name a mirror that has it with --mirror", file.MirrorPath, ErrUnavailable)
	}
	slash := strings.LastIndex(file.URL, "/")
	if err := get(file.URL[:max(slash, 0)], file.URL[slash+1:]); err != nil {
		return fmt.Errorf("%w; name a mirror that has %s with --mirror", err, file.MirrorPath)
	}
	return nil
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// IsSHA256 reports whether the text can be a File's checksum.
func IsSHA256(text string) bool {
	return sha256Pattern.MatchString(text)
}
