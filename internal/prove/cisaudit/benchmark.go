package cisaudit

import "github.com/gauntlet-e2e/gauntlet/framework/release"

// benchmark is an edition of the CIS Kubernetes Benchmark.
type benchmark int

// The editions, oldest first: their names do not sort.
const (
	cis1v6 benchmark = iota + 1
	cis1v20
	cis1v23
	cis1v24
	cis1v7
	cis1v8
	cis1v9
	cis1v10
	cis1v11
	cis1v12
)

type edition struct {
	// name is kube-bench's.
	name string
	// firstMinor is the first Kubernetes that the edition is for.
	firstMinor int
}

func editions() map[benchmark]edition {
	return map[benchmark]edition{
		cis1v6:  {"cis-1.6", 16},
		cis1v20: {"cis-1.20", 19},
		cis1v23: {"cis-1.23", 22},
		cis1v24: {"cis-1.24", 24},
		cis1v7:  {"cis-1.7", 25},
		cis1v8:  {"cis-1.8", 26},
		cis1v9:  {"cis-1.9", 27},
		cis1v10: {"cis-1.10", 28},
		cis1v11: {"cis-1.11", 29},
		cis1v12: {"cis-1.12", 32},
	}
}

// benchmarkFor gives the nearest edition to a version that none covers.
func benchmarkFor(kubernetes release.Version) benchmark {
	newest := cis1v6
	for candidate, edition := range editions() {
		if kubernetes.Minor >= edition.firstMinor {
			newest = max(newest, candidate)
		}
	}
	return newest
}

func (b benchmark) String() string {
	return editions()[b].name
}
