package timeout

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Within returns a context that ends after the bound, with a cause that names what took too long.
func Within(ctx context.Context, bound time.Duration, what string) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, bound, fmt.Errorf("%s took more than %s", what, bound))
}

// Poll calls check until it returns nil. Use it for what cannot be watched. If the context ends first, the error has the
// context's cause and the last error of check.
func Poll(ctx context.Context, check func(context.Context) error) error {
	return poll(ctx, 2*time.Millisecond, 50*time.Millisecond, check)
}

// PollSlowly is Poll for a check that costs the cluster real work, such as running a command in a pod.
func PollSlowly(ctx context.Context, check func(context.Context) error) error {
	return poll(ctx, 50*time.Millisecond, 500*time.Millisecond, check)
}

func poll(ctx context.Context, firstInterval, lastInterval time.Duration, check func(context.Context) error) error {
	// The loop is ours because those of package wait report neither the context's cause nor the last error.
	nextInterval := wait.Backoff{Duration: firstInterval, Factor: 2, Cap: lastInterval, Steps: math.MaxInt}.DelayFunc()
	var last error
	for {
		err := check(ctx)
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		if err == nil {
			return nil
		}
		// If the context cut this check short, the previous error says more.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; last seen: %w", context.Cause(ctx), last)
		case <-time.After(nextInterval()):
		}
	}
}

type finalError struct{ error }

// Final marks an error that retrying cannot fix, so that Poll returns it at once.
func Final(err error) error {
	return finalError{err}
}
