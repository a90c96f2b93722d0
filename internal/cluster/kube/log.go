package kube

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

var errRotated = errors.New("its node rotated the log while it was not being read, so some lines may be missing")

func (c *client) logRequest(pod *core.Pod) *rest.Request {
	return c.request("GET", "pods").Timeout(0).Name(pod.Name).SubResource("log").Param("container", ownContainer(pod).Name)
}

// openLog waits for the API server, but not for a node that the server cannot reach, which may never be back.
func (c *client) openLog(ctx context.Context, request *rest.Request) (log io.ReadCloser, err error) {
	mayPass := func(err error) bool { return c.mayPass(err) && !apierrors.IsInternalError(err) }
	err = c.retry(ctx, mayPass, func() (err error) {
		log, err = request.Stream(ctx)
		return err
	})
	return log, err
}

// copyLog copies what Flint's container has printed since its log was last rotated.
func (c *client) copyLog(ctx context.Context, pod *core.Pod, out io.Writer) error {
	log, err := c.openLog(ctx, c.logRequest(pod))
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = io.Copy(out, log)
	return err
}

// resumeLog copies what the cursor has not passed on yet.
func (c *client) resumeLog(ctx context.Context, pod *core.Pod, follow bool, cursor *logCursor) error {
	log, err := c.openLog(ctx, c.logRequest(pod).Param("timestamps", "true").Param("follow", strconv.FormatBool(follow)))
	if err != nil {
		return err
	}
	defer log.Close()
	return cursor.read(log)
}

// logPlace is a place in a log. Lines in a row can share a time stamp, so it also counts the bytes that have this one.
type logPlace struct {
	stamp time.Time
	bytes int
}

// logCursor passes on each byte of a container's log once, however often the log is read.
//
// A kubelet serves a log from the start of its current file, and begins a new file when that is full. So an offset
// means nothing to a later connection, and the cursor goes by time stamps. Those of standard output and standard error
// need not be in order, so it looks for the very place where it stopped, and does not ask for the lines after a time.
type logCursor struct {
	out    io.Writer
	shown  logPlace  // the end of what has been passed on
	newest time.Time // the latest stamp of that

	// seeking holds from the start of a connection until the place where the last one stopped.
	seeking bool
	// skipped says that some connection began after that place.
	skipped bool
	// writeErr is the first failure to pass a text on.
	writeErr error
}

// read takes one connection's log, in which each line starts with its stamp and a space.
func (c *logCursor) read(log io.Reader) error {
	c.seeking = c.shown.bytes > 0
	lines := bufio.NewReader(log)
	var at logPlace
	for inLine := false; ; {
		text, readErr := lines.ReadSlice('\n')
		if !inLine && len(text) > 0 {
			stamp, rest, err := cutStamp(text)
			if err != nil {
				return err
			}
			if !stamp.Equal(at.stamp) {
				at = logPlace{stamp: stamp}
			}
			text = rest
		}
		at.bytes += len(text)
		if err := c.pass(text, at); err != nil {
			return err
		}
		inLine = errors.Is(readErr, bufio.ErrBufferFull)
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil && !inLine {
			return readErr
		}
	}
}

// cutStamp fails on the kubelet's own complaints, which come in the place of a line.
func cutStamp(line []byte) (stamp time.Time, rest []byte, err error) {
	first, rest, found := bytes.Cut(line, []byte(" "))
	stamp, err = time.Parse(time.RFC3339Nano, string(first))
	if err != nil || !found {
		return stamp, nil, fmt.Errorf("the log broke off with %.200q", line)
	}
	return stamp, rest, nil
}

// pass writes what is new of a text that ends at the given place.
func (c *logCursor) pass(text []byte, end logPlace) error {
	switch {
	case len(text) == 0:
		return nil
	case !c.seeking:
	case end.stamp.Equal(c.shown.stamp) && end.bytes >= c.shown.bytes:
		text = text[len(text)-(end.bytes-c.shown.bytes):]
	case end.stamp.After(c.newest):
		c.skipped = true
	default:
		return nil
	}
	c.seeking = false
	c.shown = end
	if end.stamp.After(c.newest) {
		c.newest = end.stamp
	}
	_, err := c.out.Write(text)
	c.writeErr = cmp.Or(c.writeErr, err)
	return err
}

// isWhole reports, after the last connection was read to its end, whether each began no later than the one before stopped.
func (c *logCursor) isWhole() bool { return !c.skipped && !c.seeking }
