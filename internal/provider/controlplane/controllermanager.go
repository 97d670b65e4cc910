package controlplane

import (
	"context"
	"maps"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
)

// controllers are those that make pods, those that a pod's admission waits for, and those that finish deletions.
// The names are the old ones, which new releases keep as aliases.
func controllers() []string {
	return []string{
		"daemonset", "deployment", "job", "replicaset", "replicationcontroller", "statefulset",
		"clusterrole-aggregation", "resourcequota", "serviceaccount", "serviceaccount-token",
		"garbagecollector", "namespace",
	}
}

// startControllerManager does not wait for it to be ready, because the first use of a cluster waits for a controller anyway.
func (c *ControlPlane) startControllerManager(context.Context) (err error) {
	flags := profile.Flags{
		"secure-port": "0", "controllers": strings.Join(controllers(), ","), "leader-elect": "false", "controller-start-interval": "0",
		"service-account-private-key-file": serviceAccountKeyFile, "root-ca-file": caFile,
		// Policies depend on who creates a pod. Without this the controllers would share one identity.
		"use-service-account-credentials": "true",
		// At the default of 20 requests a second, refusals queue up and their events are dropped.
		"kube-api-qps": "2000", "kube-api-burst": "2000",
	}
	if flags["kubeconfig"], err = c.writeKubeconfig(controllerManager); err != nil {
		return err
	}
	if !c.spec.Kubernetes.AtLeast(1, 24, 0) {
		flags["port"] = "0"
	}
	if c.link != nil {
		maps.Copy(flags, c.components().ControllerManager)
		// By default it would create a folder of the host's.
		flags["flex-volume-plugin-dir"] = c.path("volume-plugins")
	}
	c.stopControllerManager, err = c.run(controllerManager, flags)
	return err
}
