// Package testenv gives tests what they need of the machine.
package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/input/environment"
)

// Assets returns the store that the command would use in this environment, with the upstream material beside the
// checkout as its mirror. A test that needs it is no unit test.
func Assets(t testing.TB) asset.Store {
	t.Helper()
	NeedsCluster(t)
	store, err := environment.Flags{}.Assets()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(Root("..", "shared", "corpus")); store.Mirror == "" && err == nil {
		store.Mirror = Root("..", "shared", "corpus")
	}
	return store
}

// Root returns a path in the checkout.
func Root(parts ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, parts...)...)
}

// Shared returns a path in the folder of upstream material that lies beside the checkout.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	path := Root(append([]string{"..", "shared"}, parts...)...)
	if _, err := os.Stat(path); err != nil {
		Lacking(t, err.Error())
	}
	return path
}

// Lacking skips a test that the machine cannot run. In CI, where nothing may be skipped, it fails the test.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(what)
	}
	t.Skip(what)
}

// WriteFiles creates files in a new temporary folder, and returns the folder.
func WriteFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// NeedsCluster skips a test that starts a control plane, if only the unit tests are wanted.
func NeedsCluster(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test starts a cluster")
	}
}
