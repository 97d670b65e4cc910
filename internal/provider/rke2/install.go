package rke2

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
	"github.com/gauntlet-e2e/gauntlet/internal/run/nodesetup"
)

//go:embed boot.sh
var bootScript string

const (
	etcdUserID = 976
	// noRegistry sends every request for an image to a closed port, before any name is looked up. RKE2 hands these to
	// containerd alone.
	noRegistry = "[Service]\nEnvironment=CONTAINERD_HTTP_PROXY=http://127.0.0.1:1 CONTAINERD_HTTPS_PROXY=http://127.0.0.1:1\n"
)

func (c *rke2Cluster) create(ctx context.Context, n *node) (err error) {
	n.Endpoints, err = n.engine.Run(ctx, engine.Container{
		Name: n.name, Cluster: c.spec.Name, Image: c.image, Command: []string{"sh", "-c", bootScript},
		Env: map[string]string{
			"container":          "docker",
			"CONTAINERD_ADDRESS": "/run/k3s/containerd/containerd.sock",
			"PATH":               dataDir + "/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		},
		Sysctls: c.spec.Profile.Nodes.Sysctls, Volume: "/var", Port: apiServerPort, Offline: c.provider.Assets.Offline,
	})
	if err != nil {
		return err
	}
	return timeout.Poll(ctx, n.checkBooted)
}

// install does what RKE2's installer does with the files of an air-gapped site.
func (c *rke2Cluster) install(ctx context.Context, n *node) error {
	const imageDir = dataDir + "/agent/images"
	if err := n.run(ctx, "mkdir", "--parents", "/usr/local", imageDir); err != nil {
		return err
	}
	if err := n.feed(ctx, c.files.Programs, "tar", "--extract", "--gzip", "--no-same-owner", "--file=-", "--directory=/usr/local"); err != nil {
		return err
	}
	if err := c.checkProgram(ctx, n); err != nil {
		return err
	}
	for _, archive := range c.files.Images {
		if err := n.feed(ctx, archive, "cp", "/dev/stdin", imageDir+"/"+filepath.Base(archive)); err != nil {
			return err
		}
	}
	// Without this file, RKE2 imports every archive again at each restart. A release that does not know it passes over it.
	if err := n.run(ctx, "touch", imageDir+"/.cache.json"); err != nil {
		return err
	}
	if n.role != profile.Worker && !c.spec.Profile.RKE2.NoEtcdUser {
		user := setup.Nodes{Users: []setup.User{{Name: "etcd", ID: etcdUserID}}}
		if err := new(nodesetup.Change).Apply(ctx, []cluster.Node{n}, user); err != nil {
			return err
		}
	}
	if err := c.configure(ctx, n); err != nil {
		return err
	}
	return n.run(ctx, "systemctl", "daemon-reload")
}

var (
	versionPattern = regexp.MustCompile(`^rke2 version (\S+) \((.*)\)`)
	commitPattern  = regexp.MustCompile(`^[0-9a-f]{7,40}`)
)

// checkProgram checks that the installed program is the wanted release, so that no result is credited to the wrong one.
func (c *rke2Cluster) checkProgram(ctx context.Context, n *node) error {
	output, err := n.Exec(ctx, nil, "/usr/local/bin/rke2", "--version")
	if err != nil {
		return err
	}
	said, _, _ := strings.Cut(string(output), "\n")
	match := versionPattern.FindStringSubmatch(said)
	if match == nil || match[1] != c.release.String() || !commitPattern.MatchString(match[2]) && !c.provider.acceptsDouble {
		return fmt.Errorf("%s is not RKE2's release %s; its program says %q", c.files.Programs, c.release, said)
	}
	return nil
}
