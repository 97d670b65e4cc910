package fix

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Diff is a change to the user's manifests, as git apply takes it.
type Diff struct {
	// Dir is the folder to apply it in. It is empty for the working folder.
	Dir  string
	Text []byte
	// HasNoContext is set if the lines beside the changes were left out, since they have text that must not be copied.
	HasNoContext bool
}

// Command returns the command that applies the diff in a file.
func (d Diff) Command(file string) []string {
	command := []string{"git", "apply"}
	if absolute, err := filepath.Abs(file); d.Dir != "" && err == nil {
		command = []string{"git", "-C", d.Dir, "apply"}
		file = absolute
	}
	if d.HasNoContext {
		command = append(command, "--unidiff-zero")
	}
	return append(command, file)
}

// Written returns the file and the line at which an object is written, or no line.
type Written func(manifest.Object) yamlfile.Position

// DiffOf makes the changes in the manifests' text, and reads that again to check that it says what was tried.
// isPrivate reports whether a line of the user's has text that the diff must not have.
func DiffOf(c scenario.Case, changes []result.Change, written Written, isPrivate func(line string) bool) (Diff, error) {
	hasPrivateLine := func(diff Diff) bool {
		return slices.ContainsFunc(strings.Split(string(diff.Text), "\n"), func(line string) bool {
			isTheUsers := strings.HasPrefix(line, " ") || strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "--- a/")
			return isTheUsers && !plainLinePattern.MatchString(line[1:]) && isPrivate(line[1:])
		})
	}
	// One line of context is the least that git apply takes by default.
	diff, err := diffWithContext(c, changes, written, 1)
	if err == nil && hasPrivateLine(diff) {
		diff, err = diffWithContext(c, changes, written, 0)
	}
	if hasPrivateLine(diff) {
		return Diff{}, errors.New("a line that has to change may have a secret, and a diff would copy it; add --evidence full if the artifacts stay private")
	}
	return diff, err
}

func diffWithContext(c scenario.Case, changes []result.Change, written Written, contextLines int) (Diff, error) {
	files, err := editsOf(c, changes, written)
	if err != nil || len(files) == 0 {
		return Diff{}, err
	}
	paths := slices.Sorted(maps.Keys(files))
	diff := Diff{Dir: baseOf(paths), HasNoContext: contextLines == 0}
	for _, path := range paths {
		before, err := limit.ReadFile(path)
		if err != nil {
			return Diff{}, err
		}
		if !utf8.Valid(before) {
			return Diff{}, fmt.Errorf("%s is not in UTF-8, so git takes it for a binary file", path)
		}
		after, err := files[path].apply(path, before)
		if err != nil {
			return Diff{}, err
		}
		name := relativeTo(diff.Dir, path)
		text, err := udiff.ToUnified("a/"+name+"\t", "b/"+name+"\t", string(before), udiff.Lines(string(before), string(after)), contextLines)
		if err != nil {
			return Diff{}, err
		}
		diff.Text = append(diff.Text, text...)
	}
	return diff, nil
}

// baseOf returns "" if the working folder holds all the files, and otherwise the deepest folder that does.
func baseOf(paths []string) string {
	holdsAll := func(dir string) bool {
		return !slices.ContainsFunc(paths, func(path string) bool { return !filepath.IsLocal(relativeTo(dir, path)) })
	}
	if holdsAll("") {
		return ""
	}
	dir, _ := filepath.Abs(filepath.Dir(paths[0])) // the file has been read by that path
	for !holdsAll(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

func relativeTo(dir, path string) string {
	dir, _ = filepath.Abs(dir) // as above
	path, _ = filepath.Abs(path)
	relative, _ := filepath.Rel(dir, path) // both are absolute
	return filepath.ToSlash(relative)
}

// fileEdits are the changes to one file.
type fileEdits struct {
	// patches are by the line at which their object starts.
	patches map[int][]json.RawMessage
	added   []result.Change
}

// editsOf sorts the changes by file. New objects go into the file of the workload that they are for, or of one in their namespace.
func editsOf(c scenario.Case, changes []result.Change, written Written) (map[string]*fileEdits, error) {
	files := map[string]*fileEdits{}
	objects := c.Objects()
	for _, change := range changes {
		if change.Patch == nil && len(change.Objects) == 0 {
			continue
		}
		index := slices.IndexFunc(objects, func(object manifest.Object) bool { return object.ID() == change.Object })
		if index < 0 {
			index = slices.IndexFunc(objects, func(object manifest.Object) bool {
				return "Namespace/"+object.Namespace() == change.Object && written(object).Line > 0
			})
		}
		if index < 0 || written(objects[index]).Line == 0 {
			return nil, fmt.Errorf("%s is not written in a file of the input", change.Object)
		}
		at := written(objects[index])
		if files[at.File] == nil {
			files[at.File] = &fileEdits{patches: map[int][]json.RawMessage{}}
		}
		if change.Patch != nil {
			files[at.File].patches[at.Line] = append(files[at.File].patches[at.Line], change.Patch)
		}
		files[at.File].added = append(files[at.File].added, change)
	}
	return files, nil
}

func (e *fileEdits) apply(path string, data []byte) ([]byte, error) {
	wanted, err := manifest.Read(path, data)
	if err != nil {
		return nil, err
	}
	// The last object comes first, so that the lines of the others stay as they are.
	for _, line := range slices.Backward(slices.Sorted(maps.Keys(e.patches))) {
		at := yamlfile.Position{File: path, Line: line}
		index := slices.IndexFunc(wanted, func(object manifest.Object) bool { return object.Origin == at.String() })
		if index < 0 {
			return nil, at.Errorf("the file has changed since it was checked")
		}
		for _, content := range e.patches[line] {
			if wanted[index], data, err = patchInText(wanted[index], content, at, data); err != nil {
				return nil, err
			}
		}
	}
	edited, err := manifest.Read(path, data)
	if err != nil || !slices.EqualFunc(edited, wanted, func(a, b manifest.Object) bool { return len(fieldpath.Diff(a.Body.Object, b.Body.Object)) == 0 }) {
		return nil, fmt.Errorf("%s shares these fields through an alias or a merge key in a way that gauntlet cannot edit", path)
	}
	return e.withAdded(path, data)
}

// plainLinePattern matches a line that is only a key, or whose value is no secret.
var plainLinePattern = regexp.MustCompile(`^\s*(?:- )?(?:\w+:\s*|---\s*|(?:name|image|imagePullPolicy|serviceAccountName|restartPolicy|containerPort|mountPath): \S+\s*|\w+: (?:true|false|\d{1,5})\s*)?$`)

func patchInText(object manifest.Object, content json.RawMessage, at yamlfile.Position, data []byte) (manifest.Object, []byte, error) {
	patch := manifest.Patch{Object: manifest.Ref{Kind: object.Body.GetKind(), Name: object.Body.GetName()}, Content: content}
	patched, err := patch.Apply([]manifest.Object{object})
	if err != nil {
		return object, nil, err
	}
	for _, change := range fieldpath.Diff(object.Body.Object, patched[0].Body.Object) {
		// The lines around a change are copied into the diff.
		place := yamlfile.Place{Name: object.ID(), Line: at.Line, MayInsert: func(before, after string) bool {
			return plainLinePattern.MatchString(before) && plainLinePattern.MatchString(after)
		}}
		for _, element := range change.Path {
			name, _ := fieldpath.ItemName(element)
			place.Path = append(place.Path, name)
		}
		value, err := json.Marshal(change.After)
		if err == nil {
			data, err = yamlfile.Set(at.File, data, place, value)
		}
		if err != nil {
			return object, nil, err
		}
	}
	return patched[0], data, nil
}

// withAdded appends the new objects as documents, with the file's own line ends.
func (e *fileEdits) withAdded(path string, data []byte) ([]byte, error) {
	added, err := Additions(e.added)
	if err != nil || len(added) == 0 {
		return data, err
	}
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return nil, fmt.Errorf("%s is JSON, and cannot take more documents", path)
	}
	added = append([]byte("---\n"), added...)
	if !bytes.HasSuffix(data, []byte("\n")) {
		added = append([]byte("\n"), added...)
	}
	if bytes.Contains(data, []byte("\r\n")) {
		added = bytes.ReplaceAll(added, []byte("\n"), []byte("\r\n"))
	}
	return append(data, added...), nil
}
