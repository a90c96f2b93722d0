package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
)

// writeIDKey names the metadata by which a writer knows its own object.
const writeIDKey = "flint-write-id"

func (b *bucket) put(ctx context.Context, p string, content []byte) error {
	_, err := b.client.PutObject(ctx, &sdk.PutObjectInput{Bucket: b.name, Key: keyOf(p), Body: bytes.NewReader(content)})
	return b.explain("write", p, err)
}

// WriteNew writes an object in one step, unless the key is taken. Then its error wraps fs.ErrExist.
// After any other error the object may have been written or not.
func (b *bucket) WriteNew(ctx context.Context, p string, content []byte) error {
	id := rand.Text()
	_, err := b.client.PutObject(ctx, &sdk.PutObjectInput{
		Bucket: b.name, Key: keyOf(p), Body: bytes.NewReader(content),
		IfNoneMatch: aws.String("*"), Metadata: map[string]string{writeIDKey: id},
	}, func(o *sdk.Options) { o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict") })
	response, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || response.HTTPStatusCode() != http.StatusPreconditionFailed {
		return b.explain("write", p, err)
	}
	// The key may have been taken by an earlier try of this very call, whose answer was lost.
	out, err := b.client.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: b.name, Key: keyOf(p)})
	if err != nil {
		return b.explain("write", p, fmt.Errorf("cannot tell who wrote the object: %v", err)) //nolint:errorlint // it must not pass for a missing path
	}
	if out.Metadata[writeIDKey] != id {
		return b.explain("write", p, fs.ErrExist)
	}
	return nil
}
