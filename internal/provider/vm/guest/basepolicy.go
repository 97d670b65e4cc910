package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
)

// contextsFile says which label each path gets.
const contextsFile = "etc/selinux/default/contexts/files/file_contexts"

// basePolicy is what a guest's policy is made of, before the user's modules.
type basePolicy struct {
	modules []profile.PolicyModule
	// booleans differ from the modules' defaults.
	booleans map[string]bool
	// typeNames maps types of the modules to the names that they get.
	typeNames map[string]string
	withheld  withheld
	// beside are the files next to contextsFile, by the ending that they add to its name.
	beside map[string]string
	// relabelled are the patterns that beside has too. The modules' own lines for a single file would win.
	relabelled []string
}

// addPolicy compiles the policy with which the guest boots, and keeps its modules for the cases that add their own.
func (b *build) addPolicy(ctx context.Context) error {
	read := b.readDebiansPolicy
	glue := "recipe/policy/*.cil"
	if b.HostPolicy != "" {
		read = b.readHostPolicy
		glue = "recipe/host-policy/*.cil"
	}
	base, err := read(ctx)
	if err != nil {
		return err
	}
	ours, err := readModules(files, glue)
	if err != nil {
		return err
	}
	if err := b.writeBase(ctx, base); err != nil {
		return err
	}
	if err := b.image.writeModules(ctx, slices.Concat(ours, b.Modules), b.image.policyDir()); err != nil {
		return err
	}
	sources, err := b.image.sources(b.image.policyDir())
	if err != nil {
		return err
	}
	policy, contexts, err := b.image.compile(ctx, sources, false, b.dir)
	if err != nil {
		return err
	}
	// semodule would fill these templates in for each user with a home.
	lines := slices.DeleteFunc(strings.SplitAfter(string(contexts), "\n"), func(line string) bool {
		pattern, _, _ := strings.Cut(line, "\t")
		return slices.Contains(base.relabelled, pattern) || strings.Contains(line, "HOME_") || strings.Contains(line, "%{") || strings.Contains(line, "USER")
	})
	b.contents = append(b.contents, bake.TextFile("gauntlet/policy", string(policy)), bake.TextFile(contextsFile, strings.Join(lines, "")))
	for ending, content := range base.beside {
		b.contents = append(b.contents, bake.TextFile(contextsFile+ending, content))
	}
	return nil
}

// readDebiansPolicy returns Debian's policy with the names and labels of a real host.
func (b *build) readDebiansPolicy(context.Context) (basePolicy, error) {
	modules, modulesErr := readModules(os.DirFS(b.image.toolsDir()), "usr/share/selinux/default/*.pp.bz2")
	names, namesErr := recipe().Pairs("type-names")
	labels, labelsErr := recipe().Pairs("host-labels")
	rules, rulesErr := recipe().Pairs("withheld")
	base := basePolicy{
		modules: modules, typeNames: map[string]string{}, withheld: rules, beside: map[string]string{},
		// While the first is off, denials of cert_t are hidden. Without the second, a type that a module adds lacks the runtime's capabilities.
		booleans: map[string]bool{"authlogin_nsswitch_use_ldap": true, "container_use_host_all_caps": true},
	}
	for _, pair := range names {
		base.typeNames[pair[0]] = pair[1]
	}
	for _, pair := range labels {
		base.beside[".local"] += fmt.Sprintf("%s system_u:object_r:%s:s0\n", pair[0], pair[1])
		base.relabelled = append(base.relabelled, pair[0])
	}
	return base, errors.Join(modulesErr, namesErr, labelsErr, rulesErr)
}

func readModules(tree fs.FS, pattern string) ([]profile.PolicyModule, error) {
	paths, err := fs.Glob(tree, pattern)
	modules := make([]profile.PolicyModule, len(paths))
	for i := 0; err == nil && i < len(paths); i++ {
		modules[i].File = paths[i]
		modules[i].Content, err = fs.ReadFile(tree, paths[i])
	}
	return modules, err
}

// writeBase writes the modules in CIL, with their booleans and names changed.
func (b *build) writeBase(ctx context.Context, base basePolicy) error {
	dir := b.image.policyDir()
	if err := b.image.writeModules(ctx, base.modules, dir); err != nil {
		return err
	}
	sources, err := b.image.sources(dir)
	if err != nil {
		return err
	}
	for _, source := range sources {
		content, err := os.ReadFile(source)
		if err == nil {
			err = os.WriteFile(source, []byte(base.edit(string(content))), bake.FileMode)
		}
		if err != nil {
			return err
		}
	}
	if b.HostPolicy != "" {
		b.about.HostPolicy = &result.SELinuxPolicy{Name: filepath.Base(b.HostPolicy)}
		b.about.HostPolicy.Checksum, err = digest(sources, false)
		return err
	}
	return os.WriteFile(filepath.Join(dir, "gauntlet_names.cil"), []byte(base.aliases()+base.withheld.attributes()), bake.FileMode)
}

var (
	typePattern  = regexp.MustCompile(`\w+_t\b`)
	aliasPattern = regexp.MustCompile(`(?m)^ *\(typealias(?:actual)? (\w+).*\n`)
)

func (p basePolicy) edit(module string) string {
	for name, value := range p.booleans {
		module = strings.ReplaceAll(module, fmt.Sprintf("(boolean %s %t)", name, !value), fmt.Sprintf("(boolean %s %t)", name, value))
	}
	if len(p.typeNames) == 0 {
		return module
	}
	// Debian has some of the new names as aliases already.
	module = aliasPattern.ReplaceAllStringFunc(module, func(line string) string {
		if p.isNewName(aliasPattern.FindStringSubmatch(line)[1]) {
			return ""
		}
		return line
	})
	return p.withheld.cutFrom(typePattern.ReplaceAllStringFunc(module, func(name string) string { return cmp.Or(p.typeNames[name], name) }))
}

func (p basePolicy) isNewName(name string) bool {
	return slices.Contains(slices.Collect(maps.Values(p.typeNames)), name)
}

// podEngineType is a type for pods on a real host, and in gauntlet_container.cil. Debian gives that name to a far stronger one.
const podEngineType = "container_engine_t"

// aliases keeps the old names for modules that were written for Debian.
func (p basePolicy) aliases() string {
	var module strings.Builder
	for _, old := range slices.Sorted(maps.Keys(p.typeNames)) {
		if !p.isNewName(old) && old != podEngineType {
			fmt.Fprintf(&module, "(typealias %s)\n(typealiasactual %[1]s %s)\n", old, p.typeNames[old])
		}
	}
	return module.String()
}
