package matrix

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

//go:embed job.yaml.tmpl
var jobTemplate string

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

// Job returns the Job, and a ConfigMap with the matrix, the user's scenarios, and what those name.
func (m Matrix) Job(job Job, cells []Cell) ([]manifest.Object, error) {
	root := filepath.Dir(m.File)
	name := filepath.Base(m.File)
	packed := packer{root: os.DirFS(root), contents: map[string][]byte{name: m.Text}}
	for _, file := range ScenarioFiles(cells) {
		relative, err := filepath.Rel(root, file)
		if err != nil || !filepath.IsLocal(relative) {
			return nil, fmt.Errorf("%s is not below the folder of %s, which is all that a pod gets; move it there", file, m.File)
		}
		if err := packed.add(filepath.ToSlash(relative)); err != nil {
			return nil, err
		}
	}
	contents := packed.contents
	values := struct {
		Job
		Name, Path string
		Files      []packedFile
	}{Job: job, Name: m.Name, Path: "/matrix/" + name}
	// The kubelet would expand $(NAME) in an argument.
	values.Path = strings.ReplaceAll(values.Path, "$", "$$")
	values.Arguments = nil
	for _, argument := range job.Arguments {
		values.Arguments = append(values.Arguments, strings.ReplaceAll(argument, "$", "$$"))
	}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		values.Files = append(values.Files, packedFile{Path: name, Base64: base64.StdEncoding.EncodeToString(contents[name])})
	}
	return manifest.Render("job", jobTemplate, values)
}
