package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

type fixFlags struct {
	fix, keepPods bool
}

func (f *fixFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.fix, "fix", false, "propose the least change that gets the workloads through, and try it")
	command.Flags().BoolVar(&f.keepPods, "keep-pods", false, "with --fix, take nothing from a pod: for a program that needs root, or whatever else it asks for")
}

func (f *fixFlags) checkFix() error {
	if f.keepPods && !f.fix {
		return errors.New("--keep-pods is about a fix; add --fix, or leave it out")
	}
	return nil
}
