package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/rpc"
)

// LogKeepers returns the addresses of the workers to ask for a log, in order. ranAt is that of the worker that ran
// the process, or empty if the master no longer knows it.
//
// A worker that is restarted has its predecessor's logs but another port, so the others on that host are asked too.
func (c *Cluster) LogKeepers(ranAt string) (addresses []string) {
	for _, w := range c.Workers {
		switch address := w.Worker.Address; {
		case !w.Connected:
		case address == ranAt:
			addresses = slices.Insert(addresses, 0, address)
		case ranAt == "" || Host(address) == Host(ranAt):
			addresses = append(addresses, address)
		}
	}
	if ranAt != "" && !slices.Contains(addresses, ranAt) {
		addresses = append(addresses, ranAt) // it may have lost only the master
	}
	return addresses
}

// CopyLog writes a log to out, from the first of some workers that has it.
// The error wraps backend.ErrNoLog if they all answer that they do not.
func CopyLog(ctx context.Context, credentials *rpc.Credentials, workers []string, request *LogRequest, out io.Writer) error {
	name := fmt.Sprintf("%.80s/%d.log", request.Application, request.Process)
	var failures error
	for _, address := range workers {
		copied, err := copyFrom(ctx, credentials, address, request, out)
		switch code := status.Code(err); {
		case err == nil:
			return nil
		case copied:
			return fmt.Errorf("the worker at %s gives no more of %s in its work folder: %w", address, name, rpc.Plain(ctx, err))
		case code != codes.NotFound && code != codes.InvalidArgument:
			err = fmt.Errorf("cannot read %s in the work folder of the worker at %s: %w", name, address, rpc.Plain(ctx, err))
			failures = errors.Join(failures, err)
		}
	}
	if failures != nil {
		return failures
	}
	return fmt.Errorf("%w: no worker has %s; the process never started, or its log has been cleared away", backend.ErrNoLog, name)
}

// copyFrom also reports whether it wrote anything.
func copyFrom(
	ctx context.Context, credentials *rpc.Credentials, address string, request *LogRequest, out io.Writer,
) (copied bool, err error) {
	conn, err := credentials.Dial(address)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	stream, err := NewLogsClient(conn).Read(ctx, request)
	if err != nil {
		return false, err
	}
	err = ReceiveChunks(out, func() (*Chunk, error) {
		chunk, err := stream.Recv()
		copied = copied || err == nil
		return chunk, err
	})
	return copied, err
}
