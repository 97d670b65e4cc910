package chart

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	helmapi "helm.sh/helm/v4/pkg/chart"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmcli "helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
)

// ErrLibrary is the error for a chart that only other charts can use.
var ErrLibrary = errors.New("a library chart cannot be installed; name a chart that uses it")

// Fetch gets a file that is not on this machine.
type Fetch func(asset.File) ([]byte, error)

// Source says where a chart is.
type Source struct {
	// Chart is a folder, an archive, an address of one, an oci:// reference, or a name in Repository.
	Chart      string
	Repository string
	// Version may be a range. It defaults to the newest that is no pre-release.
	Version string
}

// IsLocal reports whether Chart is a path.
func (s Source) IsLocal() bool {
	return s.Repository == "" && !weburl.Is(s.Chart) && !registry.IsOCI(s.Chart)
}

// CheckVersionFlag refuses a --version that would choose nothing.
func (s Source) CheckVersionFlag() error {
	if s.Version != "" && !s.HasVersions() {
		return errors.New("only a chart in a repository or a registry has versions to choose from; leave --version out")
	}
	return nil
}

// HasVersions reports whether there is more than one chart to choose from.
func (s Source) HasVersions() bool {
	return s.Repository != "" || registry.IsOCI(s.Chart)
}

// Read returns the chart's name and files. An error of fetch is returned as it is.
func (s Source) Read(fetch Fetch) (string, Files, error) {
	if s.IsLocal() {
		return filesOf(loadWithDependencies(s.Chart, fetch, nil))
	}
	archive, err := s.download(fetch)
	if err != nil {
		return "", nil, err
	}
	return Unpack(archive)
}

// FilesAt returns the files that Helm takes from a chart's folder, without the dependencies that it would have to fetch.
func FilesAt(dir string) (Files, error) {
	loaded, err := loader.LoadDir(dir)
	if err != nil {
		return nil, err
	}
	return rawFiles(loaded), nil
}

// NameAt returns the name of the chart in a folder or an archive. If that cannot be read, which Read reports, it returns "chart".
func NameAt(path string) string {
	loaded, err := loader.Load(path)
	if err != nil {
		return "chart"
	}
	return loaded.Name()
}

func (s Source) download(fetch Fetch) (_ []byte, err error) {
	file := asset.File{URL: s.Chart}
	switch {
	case registry.IsOCI(s.Repository):
		file.URL = strings.TrimSuffix(s.Repository, "/") + "/" + s.Chart + "#" + s.Version
	case s.Repository != "":
		if file, err = s.lookUp(fetch); err != nil {
			return nil, err
		}
	case registry.IsOCI(s.Chart):
		file.URL += "#" + s.Version
	}
	return fetch(file)
}

// Unpack returns the name and files of a chart's archive.
func Unpack(archive []byte) (string, Files, error) {
	return filesOf(loader.LoadArchive(bytes.NewReader(archive)))
}

// lookUp finds the chart in its repository's index, which has its checksum.
func (s Source) lookUp(fetch Fetch) (asset.File, error) {
	where := weburl.Redacted(s.Repository)
	s.Repository = withStoredLogin(s.Repository)
	indexAddress, err := repo.ResolveReferenceURL(s.Repository, "index.yaml")
	if err != nil {
		// Helm's error would repeat a password.
		return asset.File{}, errors.New("the repository's address is malformed; write it like https://charts.example.com/stable")
	}
	content, err := fetch(asset.File{URL: indexAddress})
	if err != nil {
		return asset.File{}, err
	}
	var index repo.IndexFile
	if err := yaml.Unmarshal(content, &index); err != nil || index.APIVersion == "" {
		return asset.File{}, fmt.Errorf("%s has no index of charts; check the repository's address", where)
	}
	if len(index.Entries[s.Chart]) == 0 {
		return asset.File{}, fmt.Errorf("%s: %w", where, suggest.Unknown("chart", s.Chart, slices.Sorted(maps.Keys(index.Entries))))
	}
	versions := slices.DeleteFunc(index.Entries[s.Chart], func(entry *repo.ChartVersion) bool {
		return entry == nil || entry.Metadata == nil || len(entry.URLs) == 0
	})
	index.Entries = map[string]repo.ChartVersions{s.Chart: versions}
	index.SortEntries()
	entry, err := index.Get(s.Chart, s.Version)
	if err != nil {
		return asset.File{}, fmt.Errorf("%s has no version %q of %s; `helm search repo --versions` lists them", where, s.Version, s.Chart)
	}
	address, err := repo.ResolveReferenceURL(s.Repository, entry.URLs[0])
	if registry.IsOCI(address) {
		return asset.File{URL: address + "#" + entry.Version}, err
	}
	file := asset.File{URL: weburl.WithLoginOf(s.Repository, address), Indexed: true, MirrorPath: path.Join("charts", s.Chart+"-"+entry.Version+".tgz")}
	// The digest becomes the name of a file in the cache.
	if digest := strings.TrimPrefix(strings.ToLower(entry.Digest), "sha256:"); asset.IsSHA256(digest) {
		file.SHA256 = digest
	}
	return file, err
}

// withStoredLogin adds to a repository's address the login that `helm repo add` has stored for it.
func withStoredLogin(repository string) string {
	address, addressErr := url.Parse(repository)
	stored, err := repo.LoadFile(helmcli.New().RepositoryConfig)
	if addressErr != nil || err != nil || address.User != nil {
		return repository
	}
	for _, entry := range stored.Repositories {
		if entry != nil && entry.Username != "" && strings.TrimSuffix(entry.URL, "/") == strings.TrimSuffix(repository, "/") {
			address.User = url.UserPassword(entry.Username, entry.Password)
		}
	}
	return address.String()
}

func filesOf(loaded *helmchart.Chart, err error) (string, Files, error) {
	if err != nil {
		return "", nil, err
	}
	if loaded.Metadata.Type == "library" {
		return "", nil, ErrLibrary
	}
	var dependencies []helmapi.Dependency
	for _, dependency := range loaded.Metadata.Dependencies {
		dependencies = append(dependencies, dependency)
	}
	// Helm would silently leave out the workloads of a missing dependency.
	if err := action.CheckDependencies(loaded, dependencies); err != nil {
		return "", nil, fmt.Errorf("%w; run `helm dependency build`", err)
	}
	return loaded.Name(), rawFiles(loaded), nil
}

func rawFiles(loaded *helmchart.Chart) Files {
	files := Files{}
	for _, file := range loaded.Raw {
		files[file.Name] = file.Data
	}
	return files
}
