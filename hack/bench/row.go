package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"
)

// row is one piece of work, and the sides that do it. The targets compare the first side with each of the others.
type row struct {
	name  string
	sides []side
	// once is set for work that takes minutes.
	once bool
	// hasNoMemoryTarget is for work on several clusters at once.
	hasNoMemoryTarget bool
}

// side does the work, and fails unless the verdict is right.
type side struct {
	name string
	run  task
	// atMost is how many times as long as this side the first may take. Zero is no target.
	atMost float64
}

// task does some work, and returns what that cost.
type task func(context.Context) (cost, error)

type cost struct {
	time time.Duration
	// megabytes is the sum of the peaks of gauntlet's own processes, where that is measured.
	megabytes int
}

const mostMegabytes = 500

// measure returns each side's median. The sides take turns, so that a slow minute of the machine affects them all.
func (r row) measure(ctx context.Context, runs int) ([]cost, error) {
	if r.once {
		runs = 1
	}
	costs := make([][]cost, len(r.sides))
	for range runs {
		for i, one := range r.sides {
			measured, err := one.run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", one.name, err)
			}
			fmt.Fprintf(os.Stderr, "%s, %s: %.2f s\n", r.name, one.name, measured.time.Seconds())
			costs[i] = append(costs[i], measured)
		}
	}
	medians := make([]cost, len(costs))
	for i, all := range costs {
		slices.SortFunc(all, func(a, b cost) int { return cmp.Compare(a.time, b.time) })
		medians[i] = cost{all[len(all)/2].time, slices.MaxFunc(all, func(a, b cost) int { return cmp.Compare(a.megabytes, b.megabytes) }).megabytes}
	}
	return medians, nil
}

func (r row) print(out io.Writer, medians []cost) {
	for i, one := range r.sides {
		var name, memory, target, measured, met string
		if i == 0 {
			name = r.name
		}
		if megabytes := medians[i].megabytes; megabytes > 0 {
			memory = strconv.Itoa(megabytes)
		}
		if megabytes := medians[i].megabytes; megabytes > 0 && !r.hasNoMemoryTarget {
			target = fmt.Sprintf("under %d MB", mostMegabytes)
			met = yesOrNo(megabytes < mostMegabytes)
		}
		if one.atMost > 0 {
			ratio := medians[0].time.Seconds() / medians[i].time.Seconds()
			target = inWords(one.atMost)
			measured = inWords(ratio)
			met = yesOrNo(ratio <= one.atMost)
		}
		fmt.Fprintf(out, "| %s | %s | %.2f | %s | %s | %s | %s |\n", name, one.name, medians[i].time.Seconds(), memory, target, measured, met)
	}
}

func inWords(ratio float64) string {
	if ratio < 1 {
		return fmt.Sprintf("%.3g× faster", 1/ratio)
	}
	return fmt.Sprintf("%.3g× as long", ratio)
}

func yesOrNo(isSo bool) string {
	if isSo {
		return "yes"
	}
	return "**no**"
}
