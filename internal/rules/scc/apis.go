package scc

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// ReleaseOf returns the release of OpenShift that ships a version of Kubernetes. 4.17 ships 1.30. The last of 4.x ships 1.36, and 5.1 follows it.
func ReleaseOf(kubernetes release.Version) release.Version {
	const minorsApart, lastIn4 = 13, 36
	if kubernetes.Minor > lastIn4 {
		return release.V(5, kubernetes.Minor-lastIn4, 0)
	}
	return release.V(4, max(kubernetes.Minor-minorsApart, 1), 0)
}

// API is a kind that only OpenShift has, in version v1.
type API struct {
	schema.GroupKind
	Plural          string
	IsClusterScoped bool
}

// OtherAPIs returns the kinds besides SCCs that charts look for and create. The model stores their objects, and does nothing with them.
func OtherAPIs(openShift release.Version) []API {
	api := func(group, kind, plural string, isClusterScoped bool) API {
		return API{schema.GroupKind{Group: group + ".openshift.io", Kind: kind}, plural, isClusterScoped}
	}
	apis := []API{
		api("route", "Route", "routes", false), api("apps", "DeploymentConfig", "deploymentconfigs", false),
		api("image", "ImageStream", "imagestreams", false), api("build", "BuildConfig", "buildconfigs", false),
		api("project", "Project", "projects", true),
	}
	if openShift.Major >= 4 {
		apis = append(apis, api("config", "ClusterVersion", "clusterversions", true), api("console", "ConsoleLink", "consolelinks", true))
	}
	return apis
}
