package scenariofile

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

const maxNodes = 16

func (c clusterSource) readNodes() (profile.Nodes, error) {
	nodes, err := readRoles(c.Nodes)
	faults := []error{err}
	sysctls := c.Node.Sysctls
	if sysctls.IsSet() && sysctls.Kind != yamlfile.Mapping {
		faults = append(faults, sysctls.Errorf("sysctls must be a mapping, such as {kernel.panic: 0}"))
	}
	known := slices.Sorted(maps.Keys(cis.HostSysctls()))
	for _, field := range sysctls.Fields {
		switch {
		case !slices.Contains(known, field.Key):
			faults = append(faults, field.Wrap(suggest.Unknown("sysctl", field.Key, known)))
		// A case removes an inherited value with null.
		case field.Value.IsSet():
			if nodes.Sysctls == nil {
				nodes.Sysctls = map[string]string{}
			}
			nodes.Sysctls[field.Key] = field.Value.Value
			if _, err := strconv.ParseInt(field.Value.Value, 10, 32); err != nil {
				faults = append(faults, field.Errorf("%s must be a whole number", field.Key))
			}
		}
	}
	return nodes, errors.Join(faults...)
}

// readRoles reads the key nodes, which is a number or a list of roles.
func readRoles(node yamlfile.Node) (profile.Nodes, error) {
	names, err := yamlfile.Decode[[]yamlfile.String](node)
	if err != nil {
		return profile.Nodes{}, node.Errorf("nodes must be a number, or a list of roles such as [etcd, control-plane, worker]")
	}
	if node.Kind != yamlfile.List {
		count, err := readNumber(yamlfile.String{Position: node.Position, Value: node.Value}, 1, 1, maxNodes)
		return profile.Nodes{Workers: count - 1}, err
	}
	var roles []profile.Role
	for _, name := range names {
		role := profile.Role(name.Value)
		if role == "agent" {
			role = profile.Worker
		}
		if !slices.Contains(profile.Roles(), role) {
			return profile.Nodes{}, name.Wrap(suggest.Unknown("role", name.Value, profile.Roles()))
		}
		roles = append(roles, role)
	}
	if len(roles) > maxNodes || !slices.ContainsFunc(roles, profile.Role.HasEtcd) || !slices.ContainsFunc(roles, profile.Role.HasAPIServer) {
		return profile.Nodes{}, node.Errorf("a cluster needs a server, or else etcd and control-plane, among at most %d nodes", maxNodes)
	}
	slices.SortFunc(roles, func(a, b profile.Role) int {
		return slices.Index(profile.Roles(), a) - slices.Index(profile.Roles(), b)
	})
	nodes := profile.Nodes{Workers: len(roles) - 1}
	if !slices.Equal(roles, nodes.EachRole()) {
		nodes.Roles = roles
	}
	return nodes, nil
}
