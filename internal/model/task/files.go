package task

import "context"

type fileStartsKey struct{}

// WithFileStarts returns the context for a source, whose calls of StartFile go to start.
func WithFileStarts(ctx context.Context, start func(path string) error) context.Context {
	return context.WithValue(ctx, fileStartsKey{}, start)
}

// StartFile says that the rows which a source gives from now on are of a file, so that a panic over one can name it.
// The rows of the file before may go down the pipeline meanwhile, so the source treats an error as one from its yield.
func StartFile(ctx context.Context, path string) error {
	if start, ok := ctx.Value(fileStartsKey{}).(func(string) error); ok {
		return start(path)
	}
	return nil
}
