// Command gauntlet proves that workloads start, or are refused exactly as documented, on hardened Kubernetes.
package main

import (
	"os"

	"github.com/gauntlet-e2e/gauntlet/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
