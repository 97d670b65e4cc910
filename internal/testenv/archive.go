package testenv

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Pack returns a .tar.gz of executable files, by path.
func Pack(t testing.TB, files map[string]string) string {
	t.Helper()
	var packed strings.Builder
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		faults = append(faults, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := io.WriteString(archive, files[name])
		faults = append(faults, err)
	}
	if err := errors.Join(append(faults, archive.Close(), compressed.Close())...); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// ReadFiles returns the files in a folder and below it, by relative path.
func ReadFiles(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// RKE2Release returns the files of a release whose program is the test double, by name.
func RKE2Release(t testing.TB, version string) map[string]string {
	t.Helper()
	programs := ReadFiles(t, Root("internal", "provider", "rke2", "testdata", "double"))
	programs["bin/rke2"] = strings.Replace(programs["bin/rke2"], "=RELEASE ", "="+version+" ", 1)
	files := map[string]string{
		"rke2.linux-" + runtime.GOARCH + ".tar.gz":        Pack(t, programs),
		"rke2-images.linux-" + runtime.GOARCH + ".tar.gz": Pack(t, map[string]string{"manifest.json": "[]"}),
	}
	var checksums strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256([]byte(files[name])), name)
	}
	files["sha256sum-"+runtime.GOARCH+".txt"] = checksums.String()
	return files
}
