package s3

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/flint/flint/internal/base/conf"
)

func (b *bucket) Complete(ctx context.Context, p, encoded string) error {
	var t ticket
	if err := json.Unmarshal([]byte(encoded), &t); err != nil {
		return b.explain("complete", p, fmt.Errorf("the upload's ticket is damaged: %w", err))
	}
	return b.explain("complete", p, b.complete(ctx, p, t))
}

func (b *bucket) complete(ctx context.Context, p string, t ticket) error {
	e := b.encryption
	in := &sdk.CompleteMultipartUploadInput{
		Bucket: b.name, Key: keyOf(p), UploadId: &t.UploadID, MultipartUpload: &types.CompletedMultipartUpload{},
		SSECustomerAlgorithm: e.customerAlgorithm, SSECustomerKey: e.customerKey, SSECustomerKeyMD5: e.customerKeyMD5,
	}
	for i, sent := range t.Parts {
		sum := sent.Digest
		in.MultipartUpload.Parts = append(in.MultipartUpload.Parts, types.CompletedPart{
			ETag: &sent.ETag, PartNumber: aws.Int32(int32(i + 1)), ChecksumSHA1: sum.as("SHA1"), ChecksumSHA256: sum.as("SHA256"),
			ChecksumCRC32: sum.as("CRC32"), ChecksumCRC32C: sum.as("CRC32C"), ChecksumCRC64NVME: sum.as("CRC64NVME"),
		})
	}
	err := b.caller.Do(ctx, func() error {
		out, err := b.client.CompleteMultipartUpload(ctx, in)
		if err == nil && out.ETag == nil && out.Key == nil {
			return errBrokenAnswer // S3 sends its 200 before it knows the outcome, which is in the body
		}
		return err
	})
	switch code := codeOf(err); {
	case code == "NoSuchUpload":
		return b.checkCompleted(ctx, p, t)
	case code == "InvalidPart" && len(t.Parts) > partsOfOneSize:
		return fmt.Errorf("%w; the store may need parts of one size, so raise %s", err, conf.S3PartSize.Name())
	}
	return err
}

// checkCompleted finds out why an upload is gone. An earlier try, whose answer was lost, may have completed it.
func (b *bucket) checkCompleted(ctx context.Context, p string, t ticket) error {
	object, err := b.head(ctx, p)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if object.writeID != t.WriteID {
		return errors.New("its upload was aborted, perhaps by another save to the same folder or by a rule of the bucket")
	}
	return nil
}

// AbortUploads does not ask for encoded keys, since SeaweedFS then says that they are encoded and leaves them as they are.
func (b *bucket) AbortUploads(ctx context.Context, folder string, match func(path string) bool) error {
	in := &sdk.ListMultipartUploadsInput{Bucket: b.name, Prefix: aws.String(prefixOf(folder))}
	for pages := sdk.NewListMultipartUploadsPaginator(b.client, in); pages.HasMorePages(); {
		var page *sdk.ListMultipartUploadsOutput
		err := b.caller.Do(ctx, func() (err error) {
			page, err = pages.NextPage(ctx)
			return err
		})
		if err != nil {
			return b.explain("list the uploads of", folder, err)
		}
		for _, u := range page.Uploads {
			p := pathOf(*u.Key)
			if !match(p) {
				continue
			}
			_, err := call(ctx, b, b.client.AbortMultipartUpload, &sdk.AbortMultipartUploadInput{Bucket: b.name, Key: u.Key, UploadId: u.UploadId})
			if err != nil && codeOf(err) != "NoSuchUpload" {
				return b.explain("abort", p, err)
			}
		}
	}
	return nil
}
