// Package openfile lets a source tell the engine which file it is reading.
package openfile

import "context"

type listenerKey struct{}

// WithListener returns the context for a source, whose calls of Start go to start.
func WithListener(ctx context.Context, start func(path string) error) context.Context {
	return context.WithValue(ctx, listenerKey{}, start)
}

// Start says that the rows which a source gives from now on are of a file, so that a panic over one can name it.
// The rows of the file before may go down the pipeline meanwhile, so the source treats an error as one from its yield.
func Start(ctx context.Context, path string) error {
	if start, ok := ctx.Value(listenerKey{}).(func(string) error); ok {
		return start(path)
	}
	return nil
}
