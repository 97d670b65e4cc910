package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Merge joins the shards of one run of one matrix, in order of id. A single document that is no shard is returned as it is.
func Merge(sources []Source) (resultfile.Results, error) {
	first := sources[0]
	if len(sources) == 1 && (first.Matrix == nil || first.Matrix.Shards == 0) {
		return first.Results, nil
	}
	files := map[int]string{}
	owners := map[string]string{}
	var all []result.Result
	for _, source := range sources {
		if err := checkShard(source, first); err != nil {
			return resultfile.Results{}, err
		}
		if other, repeated := files[source.Matrix.Shard]; repeated {
			return resultfile.Results{}, fmt.Errorf("%s and %s are both shard %d; name each shard once", other, source.File, source.Matrix.Shard)
		}
		files[source.Matrix.Shard] = source.File
		all = append(all, source.Results.Results...)
		for _, r := range source.Results.Results {
			if other, repeated := owners[r.ID]; repeated {
				return resultfile.Results{}, fmt.Errorf("%s and %s both have the cell %s; run them again", other, source.File, r.ID)
			}
			owners[r.ID] = source.File
		}
	}
	whole := *first.Matrix
	for shard := 1; shard <= whole.Shards; shard++ {
		if files[shard] == "" {
			return resultfile.Results{}, fmt.Errorf("shard %d/%d of %s is missing; name its results too, or run it", shard, whole.Shards, whole.Name)
		}
	}
	if len(all) != whole.Cells {
		return resultfile.Results{}, fmt.Errorf("the shards have %d cells, and the matrix %s has %d; run them again", len(all), whole.Name, whole.Cells)
	}
	slices.SortFunc(all, func(a, b result.Result) int { return strings.Compare(a.ID, b.ID) })
	merged := resultfile.New(all)
	merged.AllowSkips = !slices.ContainsFunc(sources, func(source Source) bool { return !source.AllowSkips })
	merged.Strict = slices.ContainsFunc(sources, func(source Source) bool { return source.Strict })
	whole.Shard = 0
	whole.Shards = 0
	merged.Matrix = &whole
	return merged, nil
}

func checkShard(source, first Source) error {
	own := source.Matrix
	if own == nil || own.Shard < 1 || own.Shard > own.Shards {
		return fmt.Errorf("%s is no shard of a matrix, so it cannot be merged; name it alone", source.File)
	}
	if difference := RunMismatch(*own, *first.Matrix); difference != "" {
		return fmt.Errorf("%s does not belong with %s: %s", source.File, first.File, difference)
	}
	if own.Files != first.Matrix.Files {
		return fmt.Errorf("%s does not belong with %s: the files that the scenarios deploy were changed in between", source.File, first.File)
	}
	return nil
}

// RunMismatch says why results are not from the wanted run, or returns "" if they are. The shard's number may differ.
func RunMismatch(own, wanted resultfile.Matrix) string {
	switch {
	case own.Name != wanted.Name:
		return fmt.Sprintf("it is from the matrix %q, not %q", own.Name, wanted.Name)
	case own.Digest != wanted.Digest || own.Cells != wanted.Cells:
		return "the matrix or its scenarios were changed in between"
	case own.Run != wanted.Run:
		return fmt.Sprintf("it is from the run %q, not %q", own.Run, wanted.Run)
	case own.Gauntlet != wanted.Gauntlet:
		return fmt.Sprintf("it is from gauntlet %s, not %s", own.Gauntlet, wanted.Gauntlet)
	case own.Shards != wanted.Shards:
		return fmt.Sprintf("it is one of %d shards, not of %d", max(own.Shards, 1), max(wanted.Shards, 1))
	default:
		return ""
	}
}
