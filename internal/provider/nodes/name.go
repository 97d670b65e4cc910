package nodes

import (
	"fmt"
	"regexp"
)

var namePattern = regexp.MustCompile(`^gauntlet-[a-z0-9-]{0,20}[a-z0-9]$`)

// CheckName keeps a provider away from the user's own clusters.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q cannot name a cluster; use a DNS label of at most 30 characters that starts with gauntlet-", name)
	}
	return nil
}
