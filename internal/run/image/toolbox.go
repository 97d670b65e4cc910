package image

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
)

//go:embed scripts/userland.sh
var userlandScript string

//go:embed scripts/stay-up.sh
var stayUpScript string

//go:embed scripts/serve.pl
var serveScript string

const (
	toolboxRepository = ownRegistry + "/toolbox"
	stayUpPath        = "/usr/bin/stay-up"
	succeedPath       = "/usr/bin/true"
	failPath          = "/usr/bin/false"
	// namedID is the number of a user or group that is known only by its name.
	namedID = 10001
)

// Toolbox returns the reference of a small image with a shell and basic tools, whose USER is a name or a number.
// For "root" it has no USER, like most images that run as root: the kubelet would call that name non-numeric.
func Toolbox(user string) string {
	return toolboxRepository + ":" + user
}

// ToolboxScripts returns the text that the toolbox is made from, so that a cache of it can tell when it is out of date.
func ToolboxScripts() string {
	return userlandScript + stayUpScript + serveScript
}

var userPattern = regexp.MustCompile(`^\w[\w.-]*(:\w[\w.-]*)?$`)

func checkUser(user string) error {
	if !userPattern.MatchString(user) {
		return fmt.Errorf("%q is not an image's USER; write it like root, nobody, 1000 or 1000:1000", user)
	}
	return nil
}

func toolboxUser(image reference) (string, error) {
	user, isTag := strings.CutPrefix(image.version, ":")
	if !isTag || user == "latest" {
		return "", fmt.Errorf("the toolbox's tag is its USER; write it like %s", Toolbox("1000"))
	}
	return user, nil
}

// userland is a layer of programs copied from a node, which are sure to run on it.
type userland struct {
	architecture string
	layer        v1.Layer
}

func copyUserland(ctx context.Context, node cluster.Node) (*userland, error) {
	programs, err := node.Exec(ctx, strings.NewReader(userlandScript), "sh", "-s")
	if err != nil {
		return nil, fmt.Errorf("copying programs from the node %s: %w", node.Name(), err)
	}
	machine, err := node.Exec(ctx, nil, "uname", "-m")
	if err != nil {
		return nil, fmt.Errorf("asking the node %s for its architecture: %w", node.Name(), err)
	}
	return &userland{
		architecture: strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64", "\n", "").Replace(string(machine)),
		layer:        static.NewLayer(programs, types.DockerUncompressedLayer),
	}, nil
}

// write writes the archive of an image that stays up as the user.
func (u *userland) write(w io.Writer, image reference, user string) error {
	config := v1.Config{User: user, Cmd: []string{stayUpPath}, Env: []string{"PATH=/usr/bin:/bin"}}
	if user == "root" {
		config.User = ""
	}
	built, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: u.architecture, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return err
	}
	settings, err := settingsLayer(user)
	if err != nil {
		return err
	}
	if built, err = mutate.AppendLayers(built, u.layer, settings); err != nil {
		return err
	}
	tag, err := name.NewTag(image.String())
	if err != nil {
		return err
	}
	return tarball.Write(tag, built, w)
}

func settingsLayer(user string) (v1.Layer, error) {
	passwd, group := accounts(user)
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, entry := range []struct {
		name    string
		mode    int64
		content string
	}{
		{"tmp/", 0o1777, ""},
		{"etc/", 0o755, ""},
		{"etc/passwd", 0o644, passwd},
		{"etc/group", 0o644, group},
		{stayUpPath[1:], 0o755, stayUpScript},
		{"usr/bin/serve", 0o755, serveScript},
	} {
		if err := archive.WriteHeader(&tar.Header{Name: entry.name, Mode: entry.mode, Size: int64(len(entry.content))}); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(archive, entry.content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer), nil
}

// accounts includes the names in USER, since the runtime starts no container whose user it cannot look up.
func accounts(user string) (passwd, group string) {
	passwd = "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n"
	group = "root:x:0:\nnobody:x:65534:\n"
	isNewName := func(text string) bool {
		_, err := strconv.Atoi(text)
		return err != nil && text != "" && text != "root" && text != "nobody"
	}
	userName, groupName, _ := strings.Cut(user, ":")
	if isNewName(userName) {
		passwd += fmt.Sprintf("%s:x:%d:%d::/:/bin/sh\n", userName, namedID, namedID)
	}
	if isNewName(groupName) {
		group += fmt.Sprintf("%s:x:%d:\n", groupName, namedID)
	}
	return passwd, group
}
