package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

// globalFlags apply to every command.
type globalFlags struct {
	output                  display.Format
	cache, mirror, binaries string
	offline                 bool
}

func (g *globalFlags) register(root *cobra.Command) {
	g.output = display.Text
	flags := root.PersistentFlags()
	flags.VarP(&g.output, "output", "o", "with json, print one document, and all else to standard error")
	flags.StringVar(&g.cache, "cache", "", "`folder` for downloaded programs (GAUNTLET_CACHE; default ~/.cache/gauntlet)")
	flags.StringVar(&g.mirror, "mirror", "", "`folder or URL` to look in before an upstream site (GAUNTLET_MIRROR)")
	flags.StringVar(&g.binaries, "binaries", "", "`folder` of your own Kubernetes programs (GAUNTLET_BINARIES)")
	flags.BoolVar(&g.offline, "offline", false, "contact no download site or registry; a mirror and micromamba still serve (GAUNTLET_OFFLINE=1)")
	completeWith(root, "output", []display.Format{display.Text, display.JSON})
}

// assets joins the flags with the environment. Paths are made absolute, since programs are run from other folders.
func (g *globalFlags) assets(command *cobra.Command) (asset.Store, error) {
	store := asset.Store{Mirror: strings.TrimPrefix(setting(command, "mirror", g.mirror), "file://"), Offline: g.offline}
	if !command.Flags().Changed("offline") {
		store.Offline = !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(os.Getenv("GAUNTLET_OFFLINE")))
	}
	if path, err := exec.LookPath("micromamba"); err == nil {
		store.Micromamba = path
	}
	var cacheErr, binariesErr, mirrorErr error
	store.Cache, cacheErr = cacheFolder(setting(command, "cache", g.cache))
	store.Binaries, binariesErr = existingFolder("binaries", setting(command, "binaries", g.binaries))
	if !weburl.Is(store.Mirror) {
		store.Mirror, mirrorErr = existingFolder("mirror", store.Mirror)
	}
	return store, errors.Join(cacheErr, binariesErr, mirrorErr)
}

// setting returns a flag's value if it was given, and else that of its variable.
func setting(command *cobra.Command, flag, value string) string {
	if command.Flags().Changed(flag) {
		return value
	}
	return os.Getenv(variableOf(flag))
}

func variableOf(flag string) string {
	return "GAUNTLET_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func cacheFolder(path string) (string, error) {
	if path != "" {
		return filepath.Abs(path)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for the cache (%w); name one with --cache", err)
	}
	return filepath.Join(base, "gauntlet"), nil
}

func existingFolder(flag, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder; check --%s and %s", path, flag, variableOf(flag))
	}
	return filepath.Abs(path)
}
