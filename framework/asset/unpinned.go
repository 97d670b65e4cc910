package asset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	helmcli "helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/gauntlet-e2e/gauntlet/internal/base/lock"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
)

// maxUnpinnedSize is well above the index of the largest public chart repository.
const maxUnpinnedSize = 256 << 20

// unpinned returns a file whose checksum is not known. Since it may have changed, the cache serves it only offline.
func (s Store) unpinned(ctx context.Context, file File) ([]byte, error) {
	if file.MirrorPath != "" && s.Mirror != "" {
		if content, err := s.fromMirror(ctx, file.MirrorPath); !errors.Is(err, errAbsent) {
			return content, err
		}
	}
	cached := filepath.Join(s.Cache, "files", fmt.Sprintf("latest-%x", sha256.Sum256([]byte(file.URL))))
	switch {
	case file.URL == "":
		return nil, fmt.Errorf("%s is %w", file.MirrorPath, ErrUnavailable)
	case s.mayContact(file.URL):
	case isIntact(cached):
		return os.ReadFile(cached)
	default:
		return nil, fmt.Errorf("%s is %w", weburl.Redacted(file.URL), ErrUnavailable)
	}
	content, err := s.fromAddress(ctx, file.URL)
	if err != nil {
		return nil, err
	}
	unlock, err := lock.Cache(ctx, filepath.Dir(cached), nil)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return content, install(bytes.NewReader(content), cached, "")
}

// mayContact reports whether the address may be fetched. Loopback is allowed even offline.
func (s Store) mayContact(address string) bool {
	return !s.Offline || isLoopback(address)
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}

func (s Store) fromAddress(ctx context.Context, address string) ([]byte, error) {
	if registry.IsOCI(address) {
		return s.pullChart(address)
	}
	base, name := path.Split(address)
	return s.site(base).content(ctx, name)
}

// fromMirror reads a file from the mirror. If NAME.tgz is missing and the folder NAME holds the unpacked chart, it packs that.
func (s Store) fromMirror(ctx context.Context, file string) ([]byte, error) {
	content, err := s.site(s.Mirror).content(ctx, file)
	folder, isArchive := strings.CutSuffix(file, ".tgz")
	if info, statErr := os.Stat(filepath.Join(s.Mirror, folder)); !errors.Is(err, errAbsent) || !isArchive || statErr != nil || !info.IsDir() {
		return content, err
	}
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	tree := os.DirFS(filepath.Join(s.Mirror, folder))
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, readErr := fs.ReadFile(tree, name)
		headerErr := archive.WriteHeader(&tar.Header{Name: path.Join(path.Base(folder), name), Mode: 0o644, Size: int64(len(content))})
		_, writeErr := archive.Write(content)
		return errors.Join(readErr, headerErr, writeErr)
	})
	err = errors.Join(err, archive.Close(), compressed.Close())
	return packed.Bytes(), err
}

// pullChart downloads oci://HOST/PATH#VERSION, where the version may be a range or empty. It uses the logins of Helm and Docker.
func (s Store) pullChart(address string) ([]byte, error) {
	reference, version, _ := strings.Cut(address, "#")
	from := s.site("")
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(&http.Client{Transport: from.client.Transport, Timeout: from.stall}), registry.ClientOptCredentialsFile(helmcli.New().RegistryConfig),
	}
	if s.PlainHTTP || isLoopback(reference) && s.Authority == "" {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	parsed, parseErr := url.Parse(reference)
	puller, err := registry.NewClient(options...)
	if err = errors.Join(parseErr, err); err == nil {
		_, parsed, err = puller.ValidateReference(reference, version, parsed)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", weburl.Redacted(reference), err)
	}
	pulled, err := puller.Pull(parsed.Host + "/" + strings.TrimPrefix(parsed.Path, "/"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", weburl.Redacted(reference), err)
	}
	return pulled.Chart.Data, nil
}

// private returns a file of the user's own server. Its address is a secret, so errors name only the host.
func (s Store) private(ctx context.Context, file File) ([]byte, error) {
	parsed, err := url.Parse(file.URL)
	if err != nil {
		return nil, errors.New("the address is malformed")
	}
	base, name := path.Split(file.URL)
	from := s.site(base)
	if from.client, err = pki.Client([]byte(file.Authority)); err != nil {
		return nil, err
	}
	content, err := from.content(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", parsed.Host, errors.Unwrap(err))
	}
	return content, nil
}
