package guest

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
)

var (
	archivePattern = regexp.MustCompile(`\.(?:rpm|tar|tgz|tar\.\w+|zip)$`)
	// storedPattern matches a module in a policy store. Its groups are the priority and the name.
	storedPattern  = regexp.MustCompile(`(?:^|/)(\d{3})/([^/]+)/cil$`)
	loosePattern   = regexp.MustCompile(`\.(?:cil|pp|pp\.bz2)$`)
	settingPattern = regexp.MustCompile(`(?m)^(\w+)\s*=\s*(\w+)`)
)

// packagedPriority is the one at which packages install their modules, above the distribution's own.
const packagedPriority = 200

// hostPolicy gathers a policy from the files of a host.
type hostPolicy struct {
	basePolicy
	chosen     map[string]profile.PolicyModule
	priorities map[string]int
	disabled   []string
}

// readHostPolicy reads a copy of a policy store, packages, or modules, each of which may be in an archive.
func (b *build) readHostPolicy(ctx context.Context) (basePolicy, error) {
	unpacked := filepath.Join(b.dir, "host-policy")
	found := newHostPolicy()
	err := errors.Join(os.Mkdir(unpacked, 0o755), walkFiles(b.HostPolicy, func(file string) error {
		if !archivePattern.MatchString(file) {
			return found.add(file)
		}
		_, err := process.Output(ctx, b.image.tool("usr/bin/bsdtar", "--extract", "--no-same-owner", "--no-same-permissions", "--file", file, "--directory", unpacked))
		return err
	}))
	if err = cmp.Or(err, walkFiles(unpacked, found.add)); err != nil {
		return basePolicy{}, fmt.Errorf("--host-policy: %w", err)
	}
	base, err := found.finish()
	if err != nil {
		return base, fmt.Errorf("--host-policy: %s %w", b.HostPolicy, err)
	}
	return base, nil
}

func newHostPolicy() *hostPolicy {
	return &hostPolicy{
		basePolicy: basePolicy{booleans: map[string]bool{}, beside: map[string]string{}},
		chosen:     map[string]profile.PolicyModule{}, priorities: map[string]int{},
	}
}

func walkFiles(root string, visit func(file string) error) error {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return visit(file)
	})
}

func (h *hostPolicy) add(file string) error {
	name := filepath.Base(file)
	stored := storedPattern.FindStringSubmatch(file)
	ending, isBeside := strings.CutPrefix(name, "file_contexts")
	isBeside = isBeside && slices.Contains([]string{".local", ".subs", ".subs_dist"}, ending)
	// A store keeps the state before its last change too, and that of a change that has failed.
	if strings.Contains(file, "/previous/modules/") || strings.Contains(file, "/tmp/modules/") {
		return nil
	}
	if strings.HasSuffix(filepath.Dir(file), "modules/disabled") {
		h.disabled = append(h.disabled, name)
		return nil
	}
	if stored == nil && !loosePattern.MatchString(name) && name != "booleans.local" && !isBeside {
		return nil
	}
	content, err := readUnpacked(file)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", file, err)
	case stored != nil:
		priority, _ := strconv.Atoi(stored[1])
		h.choose(profile.PolicyModule{File: stored[2] + ".cil", Content: content}, priority)
	case isBeside:
		h.beside[ending] = text.Decode(content)
	case name == "booleans.local":
		for _, setting := range settingPattern.FindAllStringSubmatch(text.Decode(content), -1) {
			h.booleans[setting[1]], _ = strconv.ParseBool(setting[2])
		}
	default:
		h.choose(profile.PolicyModule{File: file, Content: content}, packagedPriority)
	}
	return nil
}

func readUnpacked(file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	if bytes.HasPrefix(content, []byte("BZh")) {
		return io.ReadAll(bzip2.NewReader(bytes.NewReader(content)))
	}
	return content, err
}

func (h *hostPolicy) choose(module profile.PolicyModule, priority int) {
	if priority >= h.priorities[module.Name()] {
		h.chosen[module.Name()] = module
		h.priorities[module.Name()] = priority
	}
}

// finish returns the policy. Its error completes a sentence about the path.
func (h *hostPolicy) finish() (basePolicy, error) {
	for _, name := range h.disabled {
		delete(h.chosen, name)
	}
	for _, needed := range [][2]string{{"base", "selinux-policy-targeted"}, {"container", "container-selinux"}} {
		if _, has := h.chosen[needed[0]]; !has {
			return basePolicy{}, fmt.Errorf("has no module %s; give a copy of the host's /var/lib/selinux/targeted, or a folder that has the package %s too", needed[0], needed[1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.chosen)) {
		h.modules = append(h.modules, h.chosen[name])
	}
	// Older policies label /run by its former name.
	if _, has := h.beside[".subs_dist"]; !has && bytes.Contains(h.chosen["base"].Content, []byte("/var/run/.*")) {
		h.beside[".subs"] += "/run /var/run\n"
	}
	return h.basePolicy, nil
}
