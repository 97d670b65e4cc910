package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/starter"
)

type startedFiles struct {
	Files []starter.File `json:"files"`
}

func newInitCommand(global *globalFlags) *cobra.Command {
	var request starter.Request
	command := &cobra.Command{
		Use:   "init CHART",
		Short: "Write a scenario, a matrix and a CI job for a chart",
		Long: `Write gauntlet/NAME.scenario.yaml, gauntlet/NAME.matrix.yaml and .github/workflows/gauntlet-NAME.yaml below the working folder.
A file that is there already is kept as it is.`,
		Example: "  gauntlet init charts/web --namespace web --values charts/web/ci/hardened.yaml",
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, arguments []string) (err error) {
			request.Chart = arguments[0]
			if err := completeRequest(command, &request); err != nil {
				return err
			}
			written, err := starter.Write(request)
			if err != nil {
				return err
			}
			return exit.Untested(global.print(command, startedFiles{Files: written}, func(out io.Writer) error {
				for _, file := range written {
					fmt.Fprintln(out, map[bool]string{false: "wrote", true: "kept "}[file.IsKept], file.Path)
				}
				if survey.IsSame(request.Chart, ".") {
					fmt.Fprintln(out, "Add gauntlet/ and artifacts/ to .helmignore, or they count as a part of the chart.")
				}
				_, err := fmt.Fprintf(out, "Next: gauntlet run %s, and gauntlet qualify %s\n", written[0].Path, written[1].Path)
				return err
			}))
		},
	}
	flags := command.Flags()
	flags.StringVarP(&request.Namespace, "namespace", "n", "default", "`namespace` to install the chart in")
	flags.StringArrayVarP(&request.ValuesFiles, "values", "f", nil, "`file` of values; can be repeated")
	flags.StringVar(&request.Repository, "repo", "", "`address` of the repository that has the chart")
	flags.StringVar(&request.Version, "version", "", "`version` of a chart in a repository or a registry")
	return command
}

func completeRequest(command *cobra.Command, request *starter.Request) error {
	if err := manifest.ValidateNamespace(request.Namespace); err != nil {
		return fmt.Errorf("--namespace: %w", err)
	}
	if err := request.CheckVersionFlag(); err != nil {
		return err
	}
	assets, err := given(command).Assets()
	if err != nil {
		return err
	}
	request.Fetch = chartFetcher(func(file asset.File) ([]byte, error) { return assets.File(command.Context(), file) })
	request.Kubernetes, err = release.Kubernetes(defaultKubernetes(command))
	return err
}
