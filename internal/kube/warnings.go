package kube

import "context"

type warningsKey struct{}

// CollectWarnings returns a context whose requests add their API warnings to the list. Use it for one request at a time.
func CollectWarnings(ctx context.Context, warnings *[]string) context.Context {
	return context.WithValue(ctx, warningsKey{}, warnings)
}

type warningHandler struct{}

func (warningHandler) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warnings, ok := ctx.Value(warningsKey{}).(*[]string); ok && text != "" {
		*warnings = append(*warnings, text)
	}
}
