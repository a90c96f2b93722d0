package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
)

// writeIDKey names the metadata by which a writer knows its own object, when the answer to its request was lost.
const writeIDKey = "flint-write-id"

// put writes an object in one request. in has the request's own fields.
func (b *bucket) put(ctx context.Context, p string, content []byte, in sdk.PutObjectInput) error {
	in.Bucket, in.Key = b.name, keyOf(p)
	e := b.encryption
	in.ServerSideEncryption, in.SSEKMSKeyId, in.SSEKMSEncryptionContext = e.algorithm, e.kmsKey, e.kmsContext
	in.SSECustomerAlgorithm, in.SSECustomerKey, in.SSECustomerKeyMD5 = e.customerAlgorithm, e.customerKey, e.customerKeyMD5
	sum := b.checksum.of(content)
	in.ContentMD5, in.ChecksumSHA1, in.ChecksumSHA256 = sum.as(md5Checksum), sum.as("SHA1"), sum.as("SHA256")
	in.ChecksumCRC32, in.ChecksumCRC32C, in.ChecksumCRC64NVME = sum.as("CRC32"), sum.as("CRC32C"), sum.as("CRC64NVME")
	return b.caller.Do(ctx, func() error {
		in.Body = bytes.NewReader(content)
		out, err := b.client.PutObject(ctx, &in)
		if err == nil && len(content) > 0 && !e.confirmedBy(out.ServerSideEncryption, out.SSECustomerAlgorithm) {
			return fmt.Errorf("%w, so the object may lie there in the clear", errNotEncrypted)
		}
		return err
	})
}

// WriteNew writes an object in one step, unless the key is taken. Then its error wraps fs.ErrExist.
// After any other error the object may have been written or not.
func (b *bucket) WriteNew(ctx context.Context, p string, content []byte) error {
	id := rand.Text()
	err := b.put(ctx, p, content, sdk.PutObjectInput{IfNoneMatch: aws.String("*"), Metadata: map[string]string{writeIDKey: id}})
	if statusOf(err) != http.StatusPreconditionFailed {
		return b.explain("write", p, err)
	}
	// The key may have been taken by an earlier try of this very call.
	object, err := b.head(ctx, p)
	if err != nil {
		//nolint:errorlint // it must not pass for a missing path
		return b.explain("write", p, fmt.Errorf("cannot tell who wrote the object: %v", err))
	}
	if object.writeID != id {
		return b.explain("write", p, fs.ErrExist)
	}
	return nil
}
