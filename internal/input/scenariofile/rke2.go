package scenariofile

import (
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
)

// readRKE2 fills in what the case says of RKE2, once the request has its version. A file named in admissionConfig stands
// for the one that the configuration names.
func (c clusterSource) readRKE2(files files, request *profile.Request) (err error) {
	hasUser, err := yamlfile.Decode[bool](c.RKE2.EtcdUser)
	request.NoEtcdUser = c.RKE2.EtcdUser.IsSet() && !hasUser
	if err != nil || !c.RKE2.Config.IsSet() {
		return err
	}
	config, err := readRKE2Config(c.RKE2.Config, files)
	if err != nil {
		return err
	}
	// RKE2 would skip it, and the case would run on a cluster that is not the one meant.
	for _, key := range config.Skipped(request.Kubernetes) {
		if key.Meant != "" || key.Key == rke2config.AdmissionKey {
			return fmt.Errorf("%s: RKE2 would skip the key %q; %s", key.Origin(), key.Key, key.Fix())
		}
	}
	config.AttachFiles(files.read)
	request.RKE2Config = config
	if request.AdmissionFile == nil {
		request.AdmissionFile, err = config.ReadAdmissionFile(files.read)
	}
	return err
}

// readRKE2Config takes the name of a file, or its content.
func readRKE2Config(node yamlfile.Node, files files) (*rke2config.Config, error) {
	if node.Kind != yamlfile.Scalar {
		config := &rke2config.Config{}
		// A case takes an inherited key back with null.
		node.Fields = slices.DeleteFunc(slices.Clone(node.Fields), func(field yamlfile.Field) bool { return !field.Value.IsSet() })
		return config, config.Merge(node)
	}
	config, err := rke2config.Read(node.Resolve(node.Value), rke2config.FileSource{Read: files.read, List: files.readDir})
	return config, blameReference(yamlfile.String{Position: node.Position, Value: node.Value}, err)
}
