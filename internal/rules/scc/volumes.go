package scc

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
)

func (a attempt) checkVolumes(path string) (faults []fault) {
	for i, volume := range a.pod.Spec.Volumes {
		// The token used to be a Secret, so an SCC that allows Secrets allows the projected token too.
		if kind := volumeType(volume); !a.allowsVolume(kind) && (!isToken(volume) || !a.allowsVolume("secret")) {
			faults = append(faults, invalid(fmt.Sprintf("spec.volumes[%d]", i), kind, kind+fielderror.NoVolumes)...)
		}
	}
	for i, volume := range a.pod.Spec.Volumes {
		flex := volume.FlexVolume
		if flex != nil && a.allowsVolume("flexVolume") && len(a.AllowedFlexVolumes) > 0 && !slices.Contains(a.AllowedFlexVolumes, FlexVolume{flex.Driver}) {
			faults = append(faults, invalid(fmt.Sprintf("%svolumes[%d].driver", path, i), flex.Driver, "Flexvolume driver is not allowed to be used")...)
		}
	}
	return faults
}

// isToken reports whether a volume projects only what the volume of a service account's token does.
func isToken(volume corev1.Volume) bool {
	return volume.Projected != nil && !slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool {
		switch {
		case source.ServiceAccountToken != nil:
			return source.ServiceAccountToken.Path != "token" || source.ServiceAccountToken.Audience != ""
		case source.ConfigMap != nil:
			return source.ConfigMap.Name != "kube-root-ca.crt" && source.ConfigMap.Name != "openshift-service-ca.crt"
		default:
			return source.DownwardAPI == nil || len(source.DownwardAPI.Items) != 1 || source.DownwardAPI.Items[0].Path != "namespace"
		}
	})
}

// volumeTypes lists an SCC's name for each field of a volume's source.
func volumeTypes() (names []string) {
	for source := range reflect.TypeFor[corev1.VolumeSource]().Fields() {
		key, _, _ := strings.Cut(source.Tag.Get("json"), ",")
		names = append(names, cmp.Or(map[string]string{"cephfs": "cephFS", "storageos": "storageOS", "vsphereVolume": "vsphere"}[key], key))
	}
	return names
}

func volumeType(volume corev1.Volume) string {
	for i, name := range volumeTypes() {
		if !reflect.ValueOf(volume.VolumeSource).Field(i).IsZero() {
			return name
		}
	}
	return "unknown"
}
