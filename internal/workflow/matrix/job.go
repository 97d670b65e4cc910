package matrix

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

//go:embed job.yaml.tmpl
var jobTemplate string

// maxPacked leaves room in a ConfigMap's megabyte.
const maxPacked = 900 << 10

// Job describes an Indexed Job with a pod for each shard. The pods meet restricted, so they can run only the provider local.
type Job struct {
	// Image has gauntlet on its PATH.
	Image  string
	Shards int
	// Arguments are added to each pod's command.
	Arguments []string
}

type packedFile struct {
	Path, Base64 string
}

// Job returns the Job, and a ConfigMap with the matrix and all that is in the folders of the user's scenarios.
func (m Matrix) Job(job Job, cells []Cell) ([]manifest.Object, error) {
	root, name := filepath.Dir(m.File), filepath.Base(m.File)
	contents := map[string][]byte{name: m.Text}
	for _, file := range ScenarioFiles(cells) {
		dir, err := filepath.Rel(root, filepath.Dir(file))
		if err != nil || !filepath.IsLocal(dir) {
			return nil, fmt.Errorf("%s is not below the folder of %s, which is all that a pod gets; move it there", file, m.File)
		}
		if err := pack(os.DirFS(root), filepath.ToSlash(dir), contents); err != nil {
			return nil, err
		}
	}
	values := struct {
		Job
		Name, Path string
		Files      []packedFile
	}{Job: job, Name: m.Name, Path: "/matrix/" + name}
	// The kubelet would expand $(NAME) in an argument.
	values.Path, values.Arguments = strings.ReplaceAll(values.Path, "$", "$$"), nil
	for _, argument := range job.Arguments {
		values.Arguments = append(values.Arguments, strings.ReplaceAll(argument, "$", "$$"))
	}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		values.Files = append(values.Files, packedFile{Path: name, Base64: base64.StdEncoding.EncodeToString(contents[name])})
	}
	return manifest.Render("job", jobTemplate, values)
}

// pack leaves out what is hidden, and the results of earlier runs.
func pack(root fs.FS, dir string, contents map[string][]byte) error {
	return fs.WalkDir(root, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		_, noResults := fs.Stat(root, path.Join(name, "results.json"))
		switch isHidden := strings.HasPrefix(entry.Name(), "."); {
		case entry.IsDir() && name != dir && (isHidden || noResults == nil):
			return fs.SkipDir
		case entry.IsDir(), isHidden:
			return nil
		}
		if contents[name], err = fs.ReadFile(root, name); err != nil {
			return err
		}
		size := 0
		for _, content := range contents {
			size += len(content)
		}
		if size > maxPacked {
			return fmt.Errorf("with %s, the scenarios' folders have more than the %d KB that a ConfigMap can hold; keep the scenarios in a folder of their own", name, maxPacked>>10)
		}
		return nil
	})
}
