package cis_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

func TestOnlyARefusalByRKE2IsAViolation(t *testing.T) {
	for line, want := range map[string]string{
		`time="x" level=fatal msg="invalid value provided for --profile flag"`:                                                 "profile",
		`FATA[0000] cis-1.23 profile is deprecated. Please use 'cis' instead.`:                                                 "profile",
		`level=fatal msg="missing required user: unknown user etcd\ninvalid kernel parameter value kernel.panic=0 - expected"`: "etcd-user sysctl:kernel.panic",
		`level=fatal msg="leaderelection lost for rke2"`:                                                                       "",
		`level=fatal msg="failed to find cpuset cgroup (v2)"`:                                                                  "",
		`level=fatal msg="failed to get CA certs: dial tcp 127.0.0.1:6444: connection refused"`:                                "",
		`level=warning msg="cis-1.23 profile is deprecated and will be removed in v1.29. Please use cis instead."`:             "",
	} {
		var rules []string
		for _, found := range cis.FromRKE2(line) {
			rules = append(rules, found.Rule)
		}
		NewWithT(t).Expect(strings.Join(rules, " ")).To(Equal(want), line)
	}
}
