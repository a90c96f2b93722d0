package s3

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/flint/flint/connector"
)

// An upload may have 10,000 parts, so their size doubles after every so many.
const partsOfOneSize = 1000

// upload is a multipart upload. Its ticket is its id and its parts' tags, a line each.
type upload struct {
	ctx      context.Context
	bucket   *bucket
	path     string
	id       *string
	tags     []string
	buffer   bytes.Buffer
	complete bool // Close makes it appear
	closed   bool
}

func (u *upload) begin() error {
	out, err := u.bucket.client.CreateMultipartUpload(u.ctx, &sdk.CreateMultipartUploadInput{Bucket: u.bucket.name, Key: keyOf(u.path)})
	if err != nil {
		return u.bucket.explain("write", u.path, err)
	}
	u.id = out.UploadId
	return nil
}

// Create sends nothing until a part is full, so that a small file costs one request.
func (b *bucket) Create(ctx context.Context, p string) (connector.FileWriter, error) {
	return &upload{ctx: ctx, bucket: b, path: p, complete: true}, nil
}

func (b *bucket) Upload(ctx context.Context, p string) (connector.FileWriter, func() string, error) {
	u := &upload{ctx: ctx, bucket: b, path: p}
	return u, u.ticket, u.begin()
}

func (u *upload) ticket() string { return *u.id + "\n" + strings.Join(u.tags, "\n") }

func (u *upload) Write(p []byte) (int, error) {
	if u.buffer.Write(p); u.buffer.Len() < u.bucket.partSize<<(len(u.tags)/partsOfOneSize) {
		return len(p), nil
	}
	return len(p), u.send()
}

func (u *upload) send() error {
	if u.id == nil {
		if err := u.begin(); err != nil {
			return err
		}
	}
	out, err := u.bucket.client.UploadPart(u.ctx, &sdk.UploadPartInput{
		Bucket: u.bucket.name, Key: keyOf(u.path), UploadId: u.id, PartNumber: aws.Int32(int32(len(u.tags) + 1)), Body: bytes.NewReader(u.buffer.Bytes()),
	})
	if err != nil {
		return u.bucket.explain("write", u.path, err)
	}
	u.tags = append(u.tags, aws.ToString(out.ETag))
	u.buffer.Reset()
	return nil
}

func (u *upload) Close() (err error) {
	if u.id == nil {
		return u.bucket.put(u.ctx, u.path, u.buffer.Bytes())
	}
	if u.buffer.Len() > 0 || len(u.tags) == 0 {
		err = u.send()
	}
	if err == nil && u.complete {
		err = u.bucket.Complete(u.ctx, u.path, u.ticket())
	}
	u.closed = err == nil
	return err
}

func (u *upload) Abort() {
	if !u.closed && u.id != nil {
		_ = u.bucket.abort(context.WithoutCancel(u.ctx), keyOf(u.path), u.id) // the driver aborts what is left
	}
}

func (b *bucket) Complete(ctx context.Context, p, ticket string) error {
	id, tags, _ := strings.Cut(ticket, "\n")
	var parts []types.CompletedPart
	for tag := range strings.SplitSeq(tags, "\n") {
		parts = append(parts, types.CompletedPart{ETag: &tag, PartNumber: aws.Int32(int32(len(parts) + 1))})
	}
	_, err := b.client.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
		Bucket: b.name, Key: keyOf(p), UploadId: &id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return b.explain("complete", p, err)
}

func (b *bucket) abort(ctx context.Context, key, id *string) error {
	_, err := b.client.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{Bucket: b.name, Key: key, UploadId: id})
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && refusal.ErrorCode() == "NoSuchUpload" {
		return nil
	}
	return b.explain("abort", "/"+*key, err)
}

func (b *bucket) AbortUploads(ctx context.Context, folder string, match func(path string) bool) error {
	for pages := sdk.NewListMultipartUploadsPaginator(b.client, &sdk.ListMultipartUploadsInput{Bucket: b.name, Prefix: prefixOf(folder)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return b.explain("list the uploads of", folder, err)
		}
		for _, u := range page.Uploads {
			if !match("/" + *u.Key) {
				continue
			}
			if err := b.abort(ctx, u.Key, u.UploadId); err != nil {
				return err
			}
		}
	}
	return nil
}
