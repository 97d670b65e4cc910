// Package dump streams the objects in what kubectl get and kubectl cluster-info dump write, so that a file can be larger than the memory.
package dump

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
)

// Receiver takes what a dump has.
type Receiver interface {
	Add(object *unstructured.Unstructured, at yamlfile.Position) error
	// Listed is called for a list that has one kind in its name, such as a PodList, even if it is empty.
	Listed(kind schema.GroupKind)
}

// ReadPath reads a file, or all the JSON and YAML files in and below a folder.
func ReadPath(path string, to Receiver) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: no such file or folder; check the path", path)
	case err != nil:
		return err
	case !info.IsDir():
		return readFile(path, to)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(path, name)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if _, err := os.Stat(filepath.Join(file, artifacts.RecordFile)); err == nil && name != "." {
			return fs.SkipDir
		}
		if entry.IsDir() || !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))) {
			return nil
		}
		return readFile(file, to)
	})
}

func readFile(path string, to Receiver) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return Read(path, file, to)
}

// Read reads one stream. Errors and positions call it by the name.
func Read(name string, source io.Reader, to Receiver) error {
	const bufferBytes = 64 << 10
	whole := &bounded{Reader: source, left: limit.DumpBytes, exceeded: fmt.Errorf("its size %w of %d GB; dump one namespace at a time", limit.ErrExceeded, limit.DumpBytes>>30)}
	content := bufio.NewReaderSize(&withoutLogs{source: bufio.NewReaderSize(text.NewReader(whole), bufferBytes)}, bufferBytes)
	// A fault in reading comes again below, with its place.
	start, _ := content.Peek(bufferBytes)
	if opening := strings.TrimLeftFunc(string(start), unicode.IsSpace); strings.HasPrefix(opening, "{") && strings.HasPrefix(strings.TrimSpace(opening[1:]), `"`) {
		return readJSON(name, content, to)
	}
	return readYAML(name, content, to)
}

// bounded fails once more than a number of bytes have been read.
type bounded struct {
	io.Reader
	left     int64
	exceeded error
}

func (b *bounded) Read(buffer []byte) (int, error) {
	if b.left < 0 {
		return 0, b.exceeded
	}
	count, err := b.Reader.Read(buffer)
	b.left -= int64(count)
	return count, err
}

func objectTooLarge() error {
	return fmt.Errorf("the size of one object %w of %d MB; check that this is what kubectl wrote", limit.ErrExceeded, limit.FileBytes>>20)
}

const cutOff = "the dump is cut off; make it again, and check that kubectl succeeds"

// list passes on the items of one document. The items of a PodList have no kind of their own, and in YAML the list's kind comes after them.
type list struct {
	to       Receiver
	hasItems bool
	// kind is that of the items, once it is known. Until then, those that have none wait.
	kind    schema.GroupVersionKind
	waiting []item
}

type item struct {
	content []byte
	at      yamlfile.Position
}

func (l *list) add(one item) error {
	object, err := one.decode()
	switch {
	case err != nil:
		return err
	case object.GetKind() != "":
	case l.kind.Kind == "":
		l.waiting = append(l.waiting, one)
		return nil
	default:
		object.SetGroupVersionKind(l.kind)
	}
	if object.GetName() == "" || object.GetAPIVersion() == "" {
		return one.at.Errorf("this %s has no name or no apiVersion; give what kubectl wrote, unchanged", object.GetKind())
	}
	return one.at.Wrap(l.to.Add(object, one.at))
}

func (i item) decode() (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if json.Unmarshal(i.content, &object.Object) != nil || object.Object == nil {
		return nil, i.at.Errorf("this is no Kubernetes object; give what kubectl get -o json or -o yaml writes")
	}
	return object, nil
}

// learnKind takes the kind of the items from the fields of their list.
func (l *list) learnKind(header *unstructured.Unstructured) {
	if kind, isList := strings.CutSuffix(header.GetKind(), "List"); isList && header.GetAPIVersion() != "" {
		l.kind = schema.FromAPIVersionAndKind(header.GetAPIVersion(), kind)
	}
}

// finish takes all of a document but its items. If it had none, the document is one object.
func (l *list) finish(rest item) error {
	header, err := rest.decode()
	switch {
	case err != nil:
		return err
	case header.GetKind() == "" && l.hasItems:
		return rest.at.Errorf("this list has no kind, so " + cutOff)
	case header.GetKind() == "":
		return rest.at.Errorf("this object has no kind; give what kubectl get -o json or -o yaml writes")
	case !strings.HasSuffix(header.GetKind(), "List") || !l.hasItems && header.GetName() != "":
		return l.add(rest)
	case header.GetContinue() != "":
		return rest.at.Errorf("this is only the first page of a list; make the dump with kubectl get, which reads them all")
	}
	if l.learnKind(header); l.kind.Kind != "" {
		l.to.Listed(l.kind.GroupKind())
	} else if len(l.waiting) > 0 {
		return l.waiting[0].at.Errorf("this object has no kind; give what kubectl wrote, unchanged")
	}
	for _, one := range l.waiting {
		if err := l.add(one); err != nil {
			return err
		}
	}
	return nil
}
