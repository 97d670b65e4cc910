package engine

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

//go:embed protect-host.sh
var protectScript string

const (
	clusterKey = "gauntlet.cluster"
	// createBound is for a container whose image the engine has.
	createBound = time.Minute
)

// LabelOf is the label of the containers that Run has made for a cluster.
func LabelOf(cluster string) string {
	return clusterKey + "=" + cluster
}

// Machine describes a privileged container that may run a kubelet, and cannot change the host's sysctls.
type Machine struct {
	Name, Cluster, Image string
	// Network defaults to the engine's own.
	Network string
	Command []string
	Env     map[string]string
	// Sysctls are as for ShadowFiles.
	Sysctls map[string]string
	// Volume is a folder that must not be on the image's file system.
	Volume string
	// Port is published on the host's loopback.
	Port int
	// Offline forbids pulling an image.
	Offline bool
}

// Running says how to reach a container.
type Running struct {
	// Address is the one in its network, and Published is HOST:PORT for this machine.
	Address, Published string
}

// FindDocker is Find for what needs Docker's API.
func FindDocker(ctx context.Context) (Engine, error) {
	found, err := Find(ctx)
	if err != nil || found != Docker {
		return "", errors.New("this needs Docker; install it, or name an engine with DOCKER_HOST")
	}
	return found, nil
}

// Run starts a container. After an error, one with the cluster's label may be left.
func (e Engine) Run(ctx context.Context, machine Machine) (Running, error) {
	if machine.Offline && !testcontainers.ReadConfig().Config.RyukDisabled {
		return Running{}, errors.New("testcontainers would pull its reaper's image; set TESTCONTAINERS_RYUK_DISABLED=true")
	}
	// If this engine is down, testcontainers would look for another. Without the image, it would pull.
	if _, err := e.Ask(ctx, "image", "inspect", "--format", "{{.Id}}", machine.Image); err != nil {
		return Running{}, err
	}
	// An engine goes on creating a container whose request was cancelled, which the clean-up would miss.
	ctx, cancel := timeout.Within(context.WithoutCancel(ctx), createBound, "creating the container "+machine.Name)
	defer cancel()
	started, err := machine.start(ctx)
	if err != nil {
		return Running{}, errors.Join(err, testcontainers.TerminateContainer(started, testcontainers.StopTimeout(0)))
	}
	if names, err := e.Containers(ctx, LabelOf(machine.Cluster)); err != nil || !slices.Contains(names, machine.Name) {
		return Running{}, errors.Join(cmp.Or(err, errors.New("testcontainers uses another engine than docker does; name one with DOCKER_HOST")),
			started.Terminate(ctx, testcontainers.StopTimeout(0)))
	}
	address, addressErr := started.ContainerIP(ctx)
	port, portErr := started.MappedPort(ctx, machine.port().String())
	return Running{Address: address, Published: net.JoinHostPort("127.0.0.1", port.Port())}, errors.Join(addressErr, portErr)
}

func (m Machine) port() network.Port {
	return network.MustParsePort(fmt.Sprintf("%d/tcp", m.Port))
}

func (m Machine) start(ctx context.Context) (started testcontainers.Container, err error) {
	// Its search for an engine panics if it finds none.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("testcontainers finds no engine: %v; name one with DOCKER_HOST", cause)
		}
	}()
	request := testcontainers.ContainerRequest{
		Name: m.Name, Image: m.Image, Env: m.Env, Labels: map[string]string{clusterKey: m.Cluster},
		Entrypoint:   append([]string{"sh", "-c", protectScript, "protect-host", ShadowScript, ShadowDir}, m.Command...),
		ExposedPorts: []string{m.port().String()},
		ConfigModifier: func(config *container.Config) {
			// systemd prints only to a terminal.
			config.Hostname = m.Name
			config.Tty = true
			config.Volumes = map[string]struct{}{m.Volume: {}}
		},
		HostConfigModifier: func(config *container.HostConfig) {
			config.Privileged = true
			config.CgroupnsMode = container.CgroupnsModePrivate
			config.Tmpfs = map[string]string{"/run": "exec", "/tmp": "exec"}
			config.Binds = []string{"/lib/modules:/lib/modules:ro"}
			config.PortBindings = network.PortMap{m.port(): {{HostIP: netip.AddrFrom4([4]byte{127, 0, 0, 1}), HostPort: "0"}}}
		},
	}
	if m.Network != "" {
		request.Networks = []string{m.Network}
	}
	for path, content := range ShadowFiles(m.Sysctls) {
		request.Files = append(request.Files, testcontainers.ContainerFile{Reader: strings.NewReader(content), ContainerFilePath: path, FileMode: 0o644})
	}
	return testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		ContainerRequest: request, Started: true, Logger: tclog.NewNoopLogger(),
	})
}
