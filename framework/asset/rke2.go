package asset

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/lock"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

const rke2Upstream = "https://github.com/rancher/rke2/releases/download"

// RKE2Files are the paths of a release's files, each of which has matched its checksum.
type RKE2Files struct {
	// Programs is unpacked in /usr/local.
	Programs string
	// Images are archives of the images that RKE2 would otherwise pull.
	Images []string
}

func rke2Checksums() string { return "sha256sum-" + runtime.GOARCH + ".txt" }

func rke2Programs() string { return "rke2.linux-" + runtime.GOARCH + ".tar.gz" }

func (s Store) rke2Dir(rke2 release.RKE2) string {
	return filepath.Join(s.Cache, "rke2", rke2.String())
}

// rke2Site returns the first place that has the release, and the checksums that it lists. Files in a folder are not copied.
func (s Store) rke2Site(ctx context.Context, rke2 release.RKE2) (from site, checksums map[string]string, err error) {
	var bases []string
	if s.RKE2Folder != "" {
		isWanted, err := holdsRelease(filepath.Join(s.RKE2Folder, rke2Programs()), rke2)
		if err != nil {
			return site{}, nil, fmt.Errorf("%w; --rke2-files needs the release's %s and %s", err, rke2Programs(), rke2Checksums())
		}
		if isWanted {
			bases = append(bases, s.RKE2Folder)
		}
	}
	bases = append(bases, s.rke2Dir(rke2))
	escaped := strings.ReplaceAll(rke2.String(), "+", "%2B")
	switch {
	case weburl.Is(s.Mirror):
		bases = append(bases, strings.TrimSuffix(s.Mirror, "/")+"/rke2/"+escaped)
	case s.Mirror != "":
		bases = append(bases, filepath.Join(s.Mirror, "rke2", rke2.String()))
	}
	if !s.Offline {
		bases = append(bases, cmp.Or(s.RKE2Upstream, rke2Upstream)+"/"+escaped)
	}
	for _, base := range bases {
		from = s.site(base)
		if checksums, err = from.checksumList(ctx, rke2Checksums()); !errors.Is(err, errAbsent) || base == s.RKE2Folder {
			return from, checksums, err
		}
	}
	if s.Offline {
		err = fmt.Errorf("RKE2 %s is %w; name a folder of its release files with --rke2-files", rke2, ErrUnavailable)
	}
	return site{}, nil, err
}

// HasRKE2 returns ErrUnavailable if the store is offline and lacks the release, and otherwise nil. It downloads no release.
func (s Store) HasRKE2(ctx context.Context, rke2 release.RKE2) error {
	if !s.Offline {
		return nil
	}
	if _, _, err := s.rke2Site(ctx, rke2); errors.Is(err, ErrUnavailable) {
		return err
	}
	return nil
}

// RKE2 returns a release from the air-gap folder, the cache, the mirror or the upstream site, in that order.
func (s Store) RKE2(ctx context.Context, rke2 release.RKE2, report progress.Func) (RKE2Files, error) {
	from, checksums, err := s.rke2Site(ctx, rke2)
	if err != nil {
		return RKE2Files{}, err
	}
	dir := from.base
	if weburl.Is(from.base) {
		dir = s.rke2Dir(rke2)
		if err := from.downloadRKE2(ctx, checksums, dir, report); err != nil {
			return RKE2Files{}, err
		}
	}
	files := RKE2Files{Programs: filepath.Join(dir, rke2Programs())}
	for _, name := range slices.Sorted(maps.Keys(checksums)) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil && isImageArchive(name) {
			files.Images = append(files.Images, filepath.Join(dir, name))
		}
	}
	if len(files.Images) == 0 && s.Offline {
		return RKE2Files{}, fmt.Errorf("%s has no images, which RKE2 cannot pull offline; add the release's rke2-images.linux-%s.tar.zst", dir, runtime.GOARCH)
	}
	report.Begin("checking RKE2's files")
	for _, file := range append([]string{files.Programs}, files.Images...) {
		if actual, err := checksumOf(file); err != nil || actual != checksums[filepath.Base(file)] {
			return RKE2Files{}, cmp.Or(err, fmt.Errorf("%w for %s; delete the folder's files, and get them again", errChecksum, file))
		}
	}
	return files, nil
}

func isImageArchive(name string) bool {
	return strings.HasPrefix(name, "rke2-images") && strings.Contains(name, ".linux-"+runtime.GOARCH+".tar")
}

// downloadRKE2 downloads a release into the cache. It writes the list of checksums last, so a folder with that list is complete.
func (s site) downloadRKE2(ctx context.Context, checksums map[string]string, dir string, report progress.Func) error {
	unlock, err := lock.Cache(ctx, dir, report)
	if err != nil {
		return err
	}
	defer unlock()
	images := "rke2-images.linux-" + runtime.GOARCH + ".tar.zst"
	if checksums[images] == "" {
		images = strings.Replace(images, ".zst", ".gz", 1)
	}
	var list strings.Builder
	for _, name := range []string{rke2Programs(), images} {
		if checksums[name] == "" {
			return fmt.Errorf("%w: %s/%s does not list %s", errChecksum, weburl.Redacted(s.base), rke2Checksums(), name)
		}
		if target := filepath.Join(dir, name); !isIntact(target) {
			if err := s.transfer(ctx, name, target, checksums[name], report); err != nil {
				return err
			}
		}
		fmt.Fprintf(&list, "%s  %s\n", checksums[name], name)
	}
	return install(strings.NewReader(list.String()), filepath.Join(dir, rke2Checksums()), "")
}

// checksumLinePattern does not match a file name that has a folder in it.
var checksumLinePattern = regexp.MustCompile(`(?m)\b([0-9a-fA-F]{64}) +\*?([\w.+-]+)\r?$`)

// checksumList reads the output of sha256sum.
func (s site) checksumList(ctx context.Context, file string) (map[string]string, error) {
	data, err := s.content(ctx, file)
	if err != nil {
		return nil, err
	}
	text, err := yamlfile.Text(file, data)
	checksums := map[string]string{}
	for _, match := range checksumLinePattern.FindAllStringSubmatch(text, -1) {
		checksums[match[2]] = strings.ToLower(match[1])
	}
	return checksums, err
}

// holdsRelease reports whether an archive is of the release. Only the program names its release, so this searches its bytes.
func holdsRelease(archive string, rke2 release.RKE2) (bool, error) {
	file, err := os.Open(archive)
	if err != nil {
		return false, err
	}
	defer file.Close()
	content, err := gzip.NewReader(file)
	if err != nil {
		return false, fmt.Errorf("%s: %w", archive, err)
	}
	name := []byte(rke2.String())
	window := make([]byte, 1<<20)
	for kept := 0; ; kept = copy(window, window[len(window)-len(name):]) {
		count, err := io.ReadFull(content, window[kept:])
		if found := bytes.Contains(window[:kept+count], name); found || err != nil {
			return found, nil
		}
	}
}
