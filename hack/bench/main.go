// Command bench measures gauntlet beside its peers, and prints Markdown. It runs in hack/sandbox; see docs/reference/performance.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

func main() {
	runs := flag.Int("runs", 5, "how often each side is measured")
	only := flag.String("only", "", "a pattern for the names of the rows")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := measureAll(ctx, *runs, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func measureAll(ctx context.Context, runs int, only string) error {
	pattern, err := regexp.Compile(only)
	if err != nil || runs < 1 {
		return cmp.Or(err, errors.New("-runs must be above 0"))
	}
	b, err := newBench(ctx)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	fmt.Println("| Row | Side | Seconds | MB | Target | Measured | Met |\n|---|---|---|---|---|---|---|")
	for _, one := range slices.Concat(b.peerRows(), b.scaleRows()) {
		if pattern.MatchString(one.name) {
			medians, err := one.measure(ctx, runs)
			if err != nil {
				return fmt.Errorf("%s: %w", one.name, err)
			}
			one.print(os.Stdout, medians)
		}
	}
	return nil
}
