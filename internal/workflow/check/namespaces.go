package check

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

// declaration is a Namespace object in a manifest. It applies to the workloads in its folder and below, never to another folder's.
type declaration struct {
	manifest.Object
	file manifestFile
	dir  string
	// hasOwnPods is set if its file makes pods, and isApart if nothing in its folder or below does.
	hasOwnPods, isApart bool
}

func folderOf(path string) string {
	dir, _ := filepath.Abs(filepath.Dir(path)) // the file has been read by that path
	return dir
}

func (r *reader) declaredNamespaces() (declared []declaration) {
	hasPods := map[string]bool{}
	for _, file := range r.manifests {
		if dir := folderOf(file.path); !hasPods[dir] && file.makesPods() {
			hasPods[dir] = true
		}
	}
	for _, file := range r.manifests {
		for _, object := range file.objects {
			if object.Role() == manifest.Namespace {
				dir := folderOf(file.path)
				isApart := !slices.ContainsFunc(slices.Collect(maps.Keys(hasPods)), func(other string) bool { return isWithin(dir, other) })
				declared = append(declared, declaration{Object: object, file: file, dir: dir, hasOwnPods: file.makesPods(), isApart: isApart})
			}
		}
	}
	return declared
}

// namespaces are the namespaces in which a set of files makes pods.
type namespaces struct {
	used map[string]bool
	// declared are the Namespace objects that apply to the files. leftOut are in other folders, for a namespace that has no other.
	declared, leftOut []declaration
}

var errNamespacesDiffer = errors.New("the files have different namespaces of one name")

func (r *reader) namespacesFor(files []manifestFile) (namespaces, error) {
	found := namespaces{used: map[string]bool{}}
	chosen := map[string][]declaration{}
	for _, file := range files {
		for _, name := range r.namespacesWithPods(file) {
			nearest := r.nearest(name, file, files)
			if earlier, isUsed := chosen[name]; isUsed && !maps.Equal(labelsAndAnnotations(earlier), labelsAndAnnotations(nearest)) {
				return found, errNamespacesDiffer
			} else if !isUsed || len(earlier) == 0 {
				chosen[name] = nearest
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		found.used[name] = true
		found.declared = append(found.declared, chosen[name]...)
	}
	for _, declared := range r.namespaces {
		if name := declared.Namespace(); found.used[name] && len(chosen[name]) == 0 && declared.isApart && len(declared.Body.GetLabels()) > 0 {
			found.leftOut = append(found.leftOut, declared)
		}
	}
	return found, nil
}

func (r *reader) namespacesWithPods(file manifestFile) (names []string) {
	for _, object := range file.objects {
		if name := cmp.Or(object.Namespace(), r.Namespace, "default"); !slices.Contains(names, name) && account.MayMakePods(object) {
			names = append(names, name)
		}
	}
	return names
}

// nearest returns the declarations of a namespace in the file itself, or else in the nearest folder, from the file's own upwards.
// Failing that, it returns those that the user has named, and that have no workloads of their own.
func (r *reader) nearest(name string, file manifestFile, together []manifestFile) []declaration {
	own := folderOf(file.path)
	distance := func(declared declaration) int {
		isTogether := func(other manifestFile) bool { return other.path == declared.file.path }
		switch {
		case declared.file.path == file.path:
			return 0
		case declared.dir == own && declared.hasOwnPods && !slices.ContainsFunc(together, isTogether):
			return -1
		case isWithin(declared.dir, own):
			return 1 + len(own) - len(declared.dir)
		case declared.file.isNamed && declared.isApart:
			return 1 + len(own)
		default:
			return -1
		}
	}
	var nearest []declaration
	for _, declared := range r.namespaces {
		switch {
		case declared.Namespace() != name || distance(declared) < 0:
		case len(nearest) == 0 || distance(declared) < distance(nearest[0]):
			nearest = []declaration{declared}
		case distance(declared) == distance(nearest[0]):
			nearest = append(nearest, declared)
		}
	}
	return nearest
}

// labelsAndAnnotations returns all that admission reads of a namespace.
func labelsAndAnnotations(declared []declaration) map[string]string {
	marks := map[string]string{}
	for _, one := range declared {
		maps.Copy(marks, one.Body.GetLabels())
		for key, value := range one.Body.GetAnnotations() {
			marks["annotation "+key] = value
		}
	}
	return marks
}

// gapOn returns a gap, and true, if deploying without this Namespace could admit a pod that its labels would have refused.
func (d declaration) gapOn(hardening profile.Profile, hasPolicies bool) (result.Gap, bool) {
	labels := d.Body.GetLabels()
	isStricter := hardening.PodSecurity != nil && admission.Level(labels[admission.EnforceLabel]).IsStricterThan(hardening.PodSecurity.Enforce.Level)
	isSelectable := slices.ContainsFunc(slices.Collect(maps.Keys(labels)), func(key string) bool { return !strings.HasPrefix(key, "pod-security.kubernetes.io/") })
	return result.Gap{Object: d.ID(), Kind: "Namespace", File: d.file.path, Accept: d.ID(), Reason: d.whyLeftOut()}, isStricter || hasPolicies && isSelectable
}

func (d declaration) whyLeftOut() string {
	return "its labels hold only for the workloads in its own folder; name " + d.file.path + " beside the other paths to have them hold for these"
}
