// Package environment reads the GAUNTLET_ variables, which the command and suites in Go share.
package environment

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
)

// Flags has the settings that were given as flags, by name. Each takes the place of its variable.
type Flags map[string]string

// Setting returns a flag's value if it was given, and else that of its variable.
func (f Flags) Setting(name string) string {
	if value, isGiven := f[name]; isGiven {
		return value
	}
	return os.Getenv(variableOf(name))
}

func variableOf(flag string) string {
	return "GAUNTLET_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Folder returns the absolute path of a setting that names a folder, or "" if it is not set.
func (f Flags) Folder(name string) (string, error) {
	path := strings.TrimPrefix(f.Setting(name), "file://")
	if path == "" {
		return "", nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder; check --%s and %s", path, name, variableOf(name))
	}
	return filepath.Abs(path)
}

// Assets says where programs come from. Paths are made absolute, since programs are run from other folders.
func (f Flags) Assets() (asset.Store, error) {
	store := asset.Store{
		Mirror:    f.Setting("mirror"),
		Offline:   f.isOn("offline"),
		PlainHTTP: f.isOn("plain-http"),
		Default:   f.Setting("default-kubernetes"),
	}
	if _, err := release.Kubernetes(store.Default); store.Default != "" && err != nil {
		return asset.Store{}, fmt.Errorf("%s: %w", variableOf("default-kubernetes"), err)
	}
	if path, err := exec.LookPath("micromamba"); err == nil {
		store.Micromamba = path
	}
	var cacheErr, binariesErr, mirrorErr, authorityErr error
	store.Authority, authorityErr = f.Authority("ca-file")
	store.Cache, cacheErr = f.cache()
	store.Binaries, binariesErr = f.Folder("binaries")
	if !weburl.Is(store.Mirror) {
		store.Mirror, mirrorErr = f.Folder("mirror")
	}
	return store, errors.Join(cacheErr, binariesErr, mirrorErr, authorityErr)
}

func (f Flags) isOn(name string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(f.Setting(name)))
}

// Authority returns the certificates in the file that a setting names, or "" if it is not set.
func (f Flags) Authority(name string) (string, error) {
	file := f.Setting(name)
	if file == "" {
		return "", nil
	}
	authority, err := limit.ReadFile(file)
	if err != nil || !x509.NewCertPool().AppendCertsFromPEM(authority) {
		return "", fmt.Errorf("--%s: %w", name, cmp.Or(err, fmt.Errorf("%s holds no certificate in PEM", file)))
	}
	return string(authority), nil
}

func (f Flags) cache() (string, error) {
	if path := f.Setting("cache"); path != "" {
		return filepath.Abs(path)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for the cache (%w); name one with --cache", err)
	}
	return filepath.Join(base, "gauntlet"), nil
}

// StateDir returns the folder in which clusters are recorded: GAUNTLET_STATE, or else a folder in the cache.
func StateDir(assets asset.Store) string {
	return cmp.Or(os.Getenv("GAUNTLET_STATE"), filepath.Join(assets.Cache, "clusters"))
}
