package fix

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// Apply returns the case with the changes made. It ignores exemptions, which change the cluster and not the case.
func Apply(c scenario.Case, changes []result.Change) (scenario.Case, error) {
	added, err := addedBy(changes)
	if err != nil {
		return c, err
	}
	c.Steps = slices.Clone(c.Steps)
	for i := range c.Steps {
		step := &c.Steps[i]
		if step.Action() != "deploy" {
			continue
		}
		step.Deploy = slices.Concat(added, step.Deploy)
		step.Installs = slices.Clone(step.Installs)
		added = nil
		for _, change := range changes {
			if change.Patch != nil {
				err = errors.Join(err, patchStep(step, change))
			}
		}
	}
	return c, err
}

// Exempted returns the namespaces that the changes exempt.
func Exempted(changes []result.Change) (namespaces []string) {
	for _, change := range changes {
		if change.Kind == result.Exemption {
			namespaces = append(namespaces, strings.TrimPrefix(change.Object, "Namespace/"))
		}
	}
	return namespaces
}

func addedBy(changes []result.Change) ([]manifest.Object, error) {
	var bundle manifest.Bundle
	for _, change := range changes {
		for _, object := range change.Objects {
			read, err := manifest.Read("the fix", object)
			if err != nil {
				return nil, err
			}
			bundle.Objects = append(bundle.Objects, read...)
		}
	}
	return manifest.Combine(bundle)
}

func patchStep(step *scenario.Step, change result.Change) error {
	ref, err := manifest.ParseRef(change.Object)
	patch := manifest.Patch{Object: ref, Content: change.Patch}
	apply := func(objects *[]manifest.Object) bool {
		index := slices.IndexFunc(*objects, func(object manifest.Object) bool { return object.ID() == change.Object })
		if index < 0 || err != nil {
			return false
		}
		// An object with a generated name has an empty name, and the patch must match that.
		own := patch
		own.Object.Name = (*objects)[index].Body.GetName()
		var patched []manifest.Object
		if patched, err = own.Apply((*objects)[index : index+1]); err == nil {
			*objects = slices.Replace(slices.Clone(*objects), index, index+1, patched...)
		}
		return true
	}
	apply(&step.Deploy)
	for i := range step.Installs {
		install := &step.Installs[i]
		apply(&install.Then)
		if apply(&install.Preview) && install.Chart != nil {
			release := *install.Chart
			release.Patches = append(slices.Clone(release.Patches), patch)
			install.Chart = &release
		}
	}
	return err
}

// Patches returns the changes to objects of the case, as strategic merge patches that Kustomize takes. It is empty if there is none.
func Patches(c scenario.Case, changes []result.Change) ([]byte, error) {
	var documents []string
	for _, change := range changes {
		if change.Patch == nil {
			continue
		}
		object := (&Search{Case: c}).find(change.Object)
		patch := &unstructured.Unstructured{}
		if object.Body.GetName() == "" {
			documents = append(documents, commentOn(change)+"# No patch can name it, so make this change where it is written: "+string(change.Patch)+"\n")
			continue
		}
		if err := json.Unmarshal(change.Patch, &patch.Object); err != nil {
			return nil, err
		}
		patch.SetGroupVersionKind(object.Body.GroupVersionKind())
		patch.SetName(object.Body.GetName())
		if !object.Placed {
			patch.SetNamespace(object.Body.GetNamespace())
		}
		text, err := kubeyaml.Marshal(patch.Object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, commentOn(change)+string(text))
	}
	return []byte(strings.Join(documents, "---\n")), nil
}

// Additions returns the objects that the changes add, as a manifest. It is empty if there is none.
func Additions(changes []result.Change) ([]byte, error) {
	var documents, seen []string
	for _, change := range changes {
		comment := commentOn(change)
		for _, object := range change.Objects {
			text, err := kubeyaml.JSONToYAML(object)
			if err != nil {
				return nil, err
			}
			// Workloads may share an account.
			if !slices.Contains(seen, string(text)) {
				documents = append(documents, comment+string(text))
				seen = append(seen, string(text))
				comment = ""
			}
		}
	}
	return []byte(strings.Join(documents, "---\n")), nil
}

func commentOn(change result.Change) string {
	return fmt.Sprintf("# %s: %s.\n# What it gives away: %s\n", report.OneLine(change.Object), report.OneLine(change.Summary), report.OneLine(change.GivesAway))
}
