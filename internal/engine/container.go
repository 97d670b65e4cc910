package engine

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

//go:embed protect-host.sh
var protectScript string

const (
	clusterKey = "gauntlet.cluster"
	// createBound is the time to create a container from an image that the engine already has.
	createBound = time.Minute
)

// LabelOf returns the label of the containers that Run has made for a cluster.
func LabelOf(cluster string) string {
	return clusterKey + "=" + cluster
}

// Container describes a privileged container that may run a kubelet, and cannot change the host's sysctls.
type Container struct {
	Name, Cluster, Image string
	// Network defaults to the engine's own.
	Network string
	Command []string
	Env     map[string]string
	// Sysctls are the values that the container sees in place of the host's. See ShadowFiles.
	Sysctls map[string]string
	// Files are written before it starts, by path.
	Files map[string]string
	// Volume is a folder that must not be on the image's file system.
	Volume string
	// Port is published on the host's loopback.
	Port int
	// Offline forbids pulling an image.
	Offline bool
}

// Endpoints says how to reach a container.
type Endpoints struct {
	// Address is the container's IP address in its network. Published is the HOST:PORT at which this machine reaches it.
	Address, Published string
}

// FindWithAPI is Find for callers of Run, which needs Docker's API. Podman offers that only while its socket is on.
func FindWithAPI(ctx context.Context) (Engine, error) {
	found, err := Find(ctx)
	if err != nil || found == Docker {
		return found, err
	}
	if host := testcontainers.ReadConfig().Config.Host; host == "" && !hasPodmanSocket() {
		return "", errors.New("this needs Podman's socket; run `sudo systemctl start podman.socket`, and set DOCKER_HOST to unix:///run/podman/podman.sock")
	}
	return found, nil
}

// hasPodmanSocket reports whether Docker's client library is pointed at any socket.
func hasPodmanSocket() bool {
	api, err := client.New(client.FromEnv)
	if err != nil {
		return false
	}
	defer api.Close() //nolint:errcheck // it has made no connection
	path, isLocal := strings.CutPrefix(api.DaemonHost(), "unix://")
	_, err = os.Stat(path)
	return !isLocal || err == nil
}

// Run starts a container. After an error, one with the cluster's label may be left.
func (e Engine) Run(ctx context.Context, wanted Container) (Endpoints, error) {
	if wanted.Offline && !testcontainers.ReadConfig().Config.RyukDisabled {
		return Endpoints{}, errors.New("testcontainers would pull its reaper's image; set TESTCONTAINERS_RYUK_DISABLED=true")
	}
	// Check first, because testcontainers would look for another engine if this one is down, and would pull a missing image.
	if _, err := e.Ask(ctx, "image", "inspect", "--format", "{{.Id}}", wanted.Image); err != nil {
		return Endpoints{}, err
	}
	// The engine finishes creating a container even if the request is cancelled, and the clean-up would then miss it.
	ctx, cancel := timeout.Within(context.WithoutCancel(ctx), createBound, "creating the container "+wanted.Name)
	defer cancel()
	started, err := wanted.start(ctx)
	if err != nil {
		return Endpoints{}, errors.Join(err, testcontainers.TerminateContainer(started, testcontainers.StopTimeout(0)))
	}
	if names, err := e.Containers(ctx, LabelOf(wanted.Cluster)); err != nil || !slices.Contains(names, wanted.Name) {
		return Endpoints{}, errors.Join(cmp.Or(err, fmt.Errorf("testcontainers uses another engine than %s does; name one with DOCKER_HOST", e)),
			started.Terminate(ctx, testcontainers.StopTimeout(0)))
	}
	address, addressErr := started.ContainerIP(ctx)
	port, portErr := started.MappedPort(ctx, wanted.port().String())
	return Endpoints{Address: address, Published: net.JoinHostPort("127.0.0.1", port.Port())}, errors.Join(addressErr, portErr)
}

func (c Container) port() network.Port {
	return network.MustParsePort(fmt.Sprintf("%d/tcp", c.Port))
}

func (c Container) start(ctx context.Context) (started testcontainers.Container, err error) {
	// testcontainers panics if it finds no engine.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("testcontainers finds no engine: %v; name one with DOCKER_HOST", cause)
		}
	}()
	request := testcontainers.ContainerRequest{
		Name: c.Name, Image: c.Image, Env: c.Env, Labels: map[string]string{clusterKey: c.Cluster},
		Entrypoint:   append([]string{"sh", "-c", protectScript, "protect-host", ShadowScript, ShadowDir}, c.Command...),
		ExposedPorts: []string{c.port().String()},
		ConfigModifier: func(config *container.Config) {
			// systemd prints only to a terminal.
			config.Hostname = c.Name
			config.Tty = true
			config.Volumes = map[string]struct{}{c.Volume: {}}
		},
		HostConfigModifier: func(config *container.HostConfig) {
			config.Privileged = true
			config.CgroupnsMode = container.CgroupnsModePrivate
			config.Tmpfs = map[string]string{"/run": "exec", "/tmp": "exec"}
			config.Binds = []string{"/lib/modules:/lib/modules:ro"}
			config.PortBindings = network.PortMap{c.port(): {{HostIP: netip.AddrFrom4([4]byte{127, 0, 0, 1}), HostPort: "0"}}}
		},
	}
	if c.Network != "" {
		request.Networks = []string{c.Network}
	}
	files := ShadowFiles(c.Sysctls)
	maps.Copy(files, c.Files)
	for path, content := range files {
		request.Files = append(request.Files, testcontainers.ContainerFile{Reader: strings.NewReader(content), ContainerFilePath: path, FileMode: 0o644})
	}
	return testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		ContainerRequest: request, Started: true, Logger: tclog.NewNoopLogger(),
	})
}

// KubeletArguments returns the flags, with no dashes, that a kubelet needs in a container.
func KubeletArguments(kubernetes release.Version) []string {
	// The disk that it sees is the engine's, so it would evict pods and delete images over other programs' files.
	needed := []string{"eviction-hard=nodefs.available<0%,imagefs.available<0%", "image-gc-high-threshold=100"}
	if kubernetes.AtLeast(1, 35, 0) {
		needed = append(needed, "fail-cgroupv1=false")
	}
	return needed
}
