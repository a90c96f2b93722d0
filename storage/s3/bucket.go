package s3

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/flint/flint/internal/files/retry"
)

// bucket is a connector.UploadSystem and a connector.VersionedSystem. A folder is the keys with its name and a slash before them.
type bucket struct {
	client     *sdk.Client
	name       *string
	caller     retry.Caller
	partSize   int64
	checksum   checksum
	encryption encryption
}

// info is an fs.FileInfo.
type info struct {
	name     string
	size     int64
	modified time.Time
	mode     fs.FileMode
	etag     *string
	writeID  string // is not in a listing
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }

func (b *bucket) head(ctx context.Context, p string) (info, error) {
	if !canBeFile(p) {
		return info{}, b.explain("stat", p, fs.ErrNotExist)
	}
	e := b.encryption
	out, err := call(ctx, b, b.client.HeadObject, &sdk.HeadObjectInput{
		Bucket: b.name, Key: keyOf(p),
		SSECustomerAlgorithm: e.customerAlgorithm, SSECustomerKey: e.customerKey, SSECustomerKeyMD5: e.customerKeyMD5,
	})
	if err != nil {
		return info{}, b.explain("stat", p, err)
	}
	return info{
		name: path.Base(p), size: aws.ToInt64(out.ContentLength), modified: aws.ToTime(out.LastModified),
		etag: out.ETag, writeID: out.Metadata[writeIDKey],
	}, nil
}

// Stat takes a key that is also a prefix for a file if it has content, and else for the folder's marker.
func (b *bucket) Stat(ctx context.Context, p string) (fs.FileInfo, error) {
	object, headErr := b.head(ctx, p)
	if _, outage := errors.AsType[*retry.ExhaustedError](headErr); outage {
		return nil, headErr
	}
	if object.size > 0 {
		return object, nil
	}
	isFolder, listErr := b.hasKeys(ctx, p)
	switch {
	case listErr == nil && (isFolder || p == "/"):
		return info{name: path.Base(p), mode: fs.ModeDir}, nil
	case headErr == nil && (listErr == nil || codeOf(listErr) == "AccessDenied"): // a policy may allow only GETs
		return object, nil
	case listErr != nil: // unlike the answer to a HEAD, this one says why it fails
		return nil, b.explain("stat", p, listErr)
	}
	return nil, headErr
}

// RemoveAll also removes the folder's markers.
func (b *bucket) RemoveAll(ctx context.Context, p string) error {
	var keys []*string
	for page, err := range b.pages(ctx, sdk.ListObjectsV2Input{Prefix: aws.String(prefixOf(p))}) {
		if err != nil {
			return b.explain("list", p, err)
		}
		for _, o := range page.Contents {
			keys = append(keys, o.Key)
		}
	}
	if len(keys) > 0 {
		// The marker lies outside the folder, where a policy may allow nothing. It is hidden, so it may stay.
		if marker, err := b.head(ctx, p+emrMarker); err == nil && marker.size == 0 {
			keys = append(keys, keyOf(p+emrMarker))
		}
	}
	if canBeFile(p) {
		keys = append(keys, keyOf(p))
	}
	for _, key := range keys {
		_, err := call(ctx, b, b.client.DeleteObject, &sdk.DeleteObjectInput{Bucket: b.name, Key: key})
		if err = b.explain("remove", "/"+*key, err); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
