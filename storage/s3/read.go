package s3

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/flint/flint/connector"
)

// A read that follows the last one asks for ever more, up to this much.
const longestRange = 64 << 20

// object reads one version of an object, in ranges.
type object struct {
	ctx    context.Context
	bucket *bucket
	path   string
	info   info

	body        io.ReadCloser
	offset, end int64 // of what body has left
	span        int64
}

func (b *bucket) Open(ctx context.Context, p string) (connector.File, error) { return b.open(ctx, p) }

func (b *bucket) open(ctx context.Context, p string) (*object, error) {
	info, err := b.head(ctx, p)
	return &object{ctx: ctx, bucket: b, path: p, info: info, offset: -1}, err
}

func (o *object) Stat() (fs.FileInfo, error) { return o.info, nil }

func (o *object) ReadAt(p []byte, at int64) (n int, err error) {
	if at != o.offset {
		o.Close()
		o.offset, o.span = at, 0
	}
	for n < len(p) {
		if o.offset >= o.info.size {
			return n, io.EOF
		}
		// Each byte that arrives renews the retries.
		err := o.bucket.caller.Do(o.ctx, func() error {
			more, err := o.readSome(p[n:])
			n += more
			return err
		})
		if err != nil {
			return n, o.bucket.explain("read", o.path, err)
		}
	}
	return n, nil
}

// readSome fails only if a new request gives no byte. An answer that was under way may have lain idle for long,
// so its end is no fault of the store, and the next call resumes at once.
func (o *object) readSome(p []byte) (int, error) {
	fresh := o.body == nil
	if fresh {
		if err := o.request(int64(len(p))); err != nil {
			return 0, err
		}
	}
	n, err := io.ReadAtLeast(o.body, p[:min(int64(len(p)), o.end-o.offset)], 1)
	o.offset += int64(n)
	if err != nil || o.offset == o.end {
		o.Close()
	}
	if err != nil && fresh {
		return 0, fmt.Errorf("%w: %v", errBrokenAnswer, err) //nolint:errorlint // it must not pass for the file's end
	}
	return n, nil
}

func (o *object) request(least int64) error {
	o.span = max(least, min(8*o.span, longestRange))
	o.end = min(o.offset+o.span, o.info.size)
	e := o.bucket.encryption
	out, err := o.bucket.client.GetObject(o.ctx, &sdk.GetObjectInput{
		Bucket: o.bucket.name, Key: keyOf(o.path), IfMatch: o.info.etag, Range: aws.String(fmt.Sprintf("bytes=%d-%d", o.offset, o.end-1)),
		SSECustomerAlgorithm: e.customerAlgorithm, SSECustomerKey: e.customerKey, SSECustomerKeyMD5: e.customerKeyMD5,
	})
	if err != nil {
		return err
	}
	switch {
	case etagsDiffer(aws.ToString(o.info.etag), aws.ToString(out.ETag)): // some stores ignore If-Match
		err = errReplaced
	case o.offset > 0 && !strings.HasPrefix(aws.ToString(out.ContentRange), fmt.Sprintf("bytes %d-", o.offset)):
		err = fmt.Errorf("%w to send a range of the object, or a proxy before it does", errRefuses)
	}
	if err != nil {
		out.Body.Close()
		return err
	}
	o.body = out.Body
	return nil
}

func (o *object) Close() error {
	if o.body != nil {
		o.body.Close()
		o.body = nil
	}
	return nil
}
