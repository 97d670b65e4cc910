package timeout

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Within returns a context that ends after the bound, with a cause that names what took too long.
func Within(ctx context.Context, bound time.Duration, what string) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, bound, fmt.Errorf("%s took more than %s", what, bound))
}

// Poll calls check until it returns nil, for what cannot be watched. When the context ends first, the error has the
// context's cause and the last state that check reported.
func Poll(ctx context.Context, check func(context.Context) error) error {
	return poll(ctx, 2*time.Millisecond, 50*time.Millisecond, check)
}

// PollSlowly is Poll for a check that costs the cluster real work, such as running a command in a pod.
func PollSlowly(ctx context.Context, check func(context.Context) error) error {
	return poll(ctx, 50*time.Millisecond, 500*time.Millisecond, check)
}

func poll(ctx context.Context, firstInterval, lastInterval time.Duration, check func(context.Context) error) error {
	var last error
	for interval := firstInterval; ; interval = min(2*interval, lastInterval) {
		err := check(ctx)
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		if err == nil {
			return nil
		}
		// A request that the context cut off says less than the answer before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; last seen: %w", context.Cause(ctx), last)
		case <-time.After(interval):
		}
	}
}

type finalError struct{ error }

// Final marks an error that waiting cannot cure, so that Poll returns it at once.
func Final(err error) error {
	return finalError{err}
}
