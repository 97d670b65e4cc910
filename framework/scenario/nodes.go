package scenario

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/gauntlet-e2e/gauntlet/framework/internal/suggest"
	"github.com/gauntlet-e2e/gauntlet/framework/internal/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
)

const maxNodes = 16

func (c clusterSource) readNodes() (profile.Nodes, error) {
	count, err := readNumber(c.Nodes, 1, 1, maxNodes)
	nodes, faults := profile.Nodes{Workers: count - 1}, []error{err}
	sysctls := c.Node.Sysctls
	if sysctls.IsSet() && sysctls.Kind != yamlfile.Mapping {
		faults = append(faults, sysctls.Errorf("sysctls must be a mapping, such as {kernel.panic: 0}"))
	}
	known := slices.Sorted(maps.Keys(profile.HostSysctls()))
	for _, field := range sysctls.Fields {
		switch {
		case !slices.Contains(known, field.Key):
			faults = append(faults, field.Wrap(suggest.Unknown("sysctl", field.Key, known)))
		// A case takes an inherited value back with null.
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
