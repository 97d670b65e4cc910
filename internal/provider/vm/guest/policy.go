package guest

import (
	"bytes"
	"compress/bzip2"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
)

// Policy returns the guest's policy with a change, in the kernel's form. It is compiled on the host and cached, since
// an emulated guest would need over a minute.
func (i Image) Policy(ctx context.Context, store asset.Store, change profile.PolicyChange) ([]byte, error) {
	dir, err := os.MkdirTemp("", "gauntlet-policy-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := i.writeModules(ctx, change.Modules, dir); err != nil {
		return nil, err
	}
	sources, err := i.sources(dir)
	if err != nil {
		return nil, err
	}
	key, err := digest(sources, change.ShowHidden)
	if err != nil {
		return nil, err
	}
	cached := filepath.Join(store.Cache, "selinux-policies", key)
	if policy, isIntact := readCached(cached); isIntact {
		return policy, nil
	}
	policy, _, err := i.compile(ctx, sources, change.ShowHidden, dir)
	if err != nil {
		return nil, errors.New(strings.NewReplacer(dir+"/", "", i.policyDir()+"/", "").Replace(err.Error()))
	}
	writeCached(cached, policy)
	return policy, nil
}

// writeModules writes each module into a folder as NAME.cil.
func (i Image) writeModules(ctx context.Context, modules []profile.PolicyModule, dir string) error {
	for _, module := range modules {
		source := module.Content
		if !strings.HasSuffix(module.File, ".cil") {
			var packaged io.Reader = bytes.NewReader(source)
			if bytes.HasPrefix(source, []byte("BZh")) {
				packaged = bzip2.NewReader(packaged)
			}
			command := i.tool("usr/libexec/selinux/hll/pp")
			command.Stdin = packaged
			converted, err := process.Output(ctx, command)
			if err != nil {
				return fmt.Errorf("%s is not a policy package; give a .pp from semodule_package, or a .cil: %w", module.File, err)
			}
			source = []byte(converted)
		}
		if err := os.WriteFile(filepath.Join(dir, module.Name()+".cil"), source, bake.FileMode); err != nil {
			return err
		}
	}
	return nil
}

// sources lists the guest's modules and those in a folder, which replace any of the same name.
func (i Image) sources(extraDir string) ([]string, error) {
	var sources []string
	replaced := map[string]bool{}
	for _, dir := range []string{extraDir, i.policyDir()} {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); strings.HasSuffix(name, ".cil") && !replaced[name] {
				sources = append(sources, filepath.Join(dir, name))
				replaced[name] = true
			}
		}
	}
	return sources, nil
}

func digest(sources []string, showHidden bool) (string, error) {
	hash := sha256.New()
	fmt.Fprintln(hash, showHidden)
	for _, source := range sources {
		content, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%d\n%s", len(content), content)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

func (i Image) compile(ctx context.Context, sources []string, showHidden bool, dir string) (policy, fileContexts []byte, err error) {
	policyFile := filepath.Join(dir, "compiled")
	contexts := filepath.Join(dir, "file_contexts")
	// The first three are semodule's own settings on Debian. The kernel reads no later version.
	arguments := []string{"--multiple-decls", "--mls=true", "--disable-neverallow", "--policyvers=33", "--output=" + policyFile, "--filecontext=" + contexts}
	if showHidden {
		arguments = append(arguments, "--disable-dontaudit")
	}
	if _, err := process.Output(ctx, i.tool("usr/bin/secilc", append(arguments, sources...)...)); err != nil {
		return nil, nil, fmt.Errorf("compiling the SELinux policy: %w", err)
	}
	policy, policyErr := os.ReadFile(policyFile)
	fileContexts, contextsErr := os.ReadFile(contexts)
	return policy, fileContexts, errors.Join(policyErr, contextsErr)
}

// writeCached caches a policy with its checksum, since a corrupt policy may still load. It ignores a cache that cannot be written.
func writeCached(path string, policy []byte) {
	dir := filepath.Dir(path)
	sum := sha256.Sum256(policy)
	if os.MkdirAll(dir, 0o755) == nil && renameio.WriteFile(path, policy, 0o644, renameio.WithTempDir(dir)) == nil {
		_ = os.WriteFile(path+".sha256", sum[:], 0o644)
	}
}

func readCached(path string) (policy []byte, isIntact bool) {
	policy, err := os.ReadFile(path)
	recorded, _ := os.ReadFile(path + ".sha256") // one that is missing matches nothing
	sum := sha256.Sum256(policy)
	return policy, err == nil && bytes.Equal(recorded, sum[:])
}
