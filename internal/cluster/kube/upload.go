package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/flint/flint/internal/cluster/kube/launch"
)

// upload sends a driver's files to its pod.
//
// With the last file the launcher closes its port and becomes the driver. If the answer to that file is lost,
// no later try can succeed, and to give up would delete a driver that is at work.
type upload struct {
	client  *client
	pod     string
	missing map[string]launch.File // by hash
	// unanswered says that all of the last file went out, and nothing told whether it arrived.
	unanswered bool
}

func newUpload(c *client, pod string, files map[string]launch.File) *upload {
	u := &upload{client: c, pod: pod, missing: map[string]launch.File{}}
	for _, f := range files {
		u.missing[f.Hash] = f
	}
	return u
}

// mayHaveArrived reports whether the driver can have started.
func (u *upload) mayHaveArrived() bool { return len(u.missing) == 0 || u.unanswered }

// send tries once to send each file that is missing.
func (u *upload) send(ctx context.Context) error {
	for _, hash := range slices.Sorted(maps.Keys(u.missing)) {
		wentOut, err := u.put(ctx, u.missing[hash])
		if err == nil || u.unanswered && isPortClosed(err) {
			delete(u.missing, hash)
			continue
		}
		if len(u.missing) == 1 && wentOut && !isRejection(err) {
			u.unanswered = true
		}
		return fmt.Errorf("send the program to its pod: %w", err)
	}
	return nil
}

// put also reports whether the whole file was handed to the connection.
func (u *upload) put(ctx context.Context, f launch.File) (wentOut bool, err error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	ctx, cancel := context.WithTimeout(ctx, launch.UploadPatience)
	defer cancel()
	body := &countingReader{from: file}
	request := u.client.request("PUT", "pods").Timeout(0).Name(u.pod + ":" + launch.UploadPort).SubResource("proxy").Suffix(f.Hash)
	err = request.Body(body).Do(ctx).Error()
	return body.count.Load() >= f.Size, err
}

// isPortClosed reports whether the API server reached the pod and found nothing listening.
func isPortClosed(err error) bool {
	answer, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || !apierrors.IsServiceUnavailable(err) {
		return false
	}
	// The API server's own words are the status's message, and those of a mesh's proxy are among its details.
	status := answer.Status()
	return strings.Contains(strings.ToLower(status.String()), "connection refused")
}

// isRejection reports whether an error shows that a file was not taken.
func isRejection(err error) bool {
	answer, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && answer.Status().Code < http.StatusInternalServerError || isPortClosed(err)
}

// countingReader's count is atomic because a transport may go on reading after its call has returned.
type countingReader struct {
	from  io.Reader
	count atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.count.Add(int64(n))
	return n, err
}
