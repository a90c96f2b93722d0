package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
)

// Some stores, such as R2, need all of an upload's parts but the last to be of one size. An upload may have only
// maxParts, so a file that is about to run out of them gets larger parts, which the other stores take.
const (
	maxParts         = 10_000
	partsOfOneSize   = 8_000
	partsPerDoubling = 250
	largestPart      = 5 * conf.GiB
)

// sizeOfPart returns the size of the part at an index.
func sizeOfPart(first int64, index int) int64 {
	if index < partsOfOneSize {
		return first
	}
	return min(first<<(1+(index-partsOfOneSize)/partsPerDoubling), largestPart)
}

// ticket is all that it takes to complete a multipart upload.
type ticket struct {
	UploadID string
	WriteID  string
	Parts    []part
}

type part struct {
	ETag   string
	Digest digest `json:",omitzero"`
}

// upload writes an object in parts.
type upload struct {
	ctx      context.Context
	bucket   *bucket
	path     string
	complete bool // Close makes it appear

	ticket    ticket
	buffer    bytes.Buffer
	encrypted bool // the store has confirmed the settings' encryption, if they have any
	err       error
	closed    bool
}

// Create sends nothing until a part is full, so that a small file costs one request.
func (b *bucket) Create(ctx context.Context, p string) (connector.FileWriter, error) {
	return &upload{ctx: ctx, bucket: b, path: p, complete: true}, nil
}

func (b *bucket) Upload(ctx context.Context, p string) (connector.FileWriter, func() string, error) {
	u := &upload{ctx: ctx, bucket: b, path: p}
	return u, u.encodeTicket, b.explain("write", p, u.begin())
}

func (u *upload) encodeTicket() string {
	encoded, _ := json.Marshal(u.ticket) // it holds only strings
	return string(encoded)
}

func (u *upload) hasBegun() bool { return u.ticket.UploadID != "" }

// begin may leave an upload without parts behind if an answer is lost. A save's driver aborts those.
func (u *upload) begin() error {
	b, e := u.bucket, u.bucket.encryption
	u.ticket.WriteID = rand.Text()
	in := &sdk.CreateMultipartUploadInput{
		Bucket: b.name, Key: keyOf(u.path), Metadata: map[string]string{writeIDKey: u.ticket.WriteID},
		ChecksumAlgorithm:    b.checksum.algorithm(),
		ServerSideEncryption: e.algorithm, SSEKMSKeyId: e.kmsKey, SSEKMSEncryptionContext: e.kmsContext,
		SSECustomerAlgorithm: e.customerAlgorithm, SSECustomerKey: e.customerKey, SSECustomerKeyMD5: e.customerKeyMD5,
	}
	return b.caller.Do(u.ctx, func() error {
		out, err := b.client.CreateMultipartUpload(u.ctx, in)
		if err != nil {
			return err
		}
		if out.UploadId == nil {
			return errBrokenAnswer
		}
		u.ticket.UploadID = *out.UploadId
		u.encrypted = e.confirmedBy(out.ServerSideEncryption, out.SSECustomerAlgorithm)
		return nil
	})
}

func (u *upload) Write(p []byte) (written int, err error) {
	if u.closed {
		return 0, u.bucket.explain("write", u.path, fs.ErrClosed)
	}
	for written < len(p) && u.err == nil {
		size := int(sizeOfPart(u.bucket.partSize, len(u.ticket.Parts)))
		n, _ := u.buffer.Write(p[written:min(len(p), written+size-u.buffer.Len())]) // it never fails
		written += n
		if u.buffer.Len() == size {
			u.err = u.bucket.explain("write", u.path, u.sendPart())
		}
	}
	return written, u.err
}

func (u *upload) sendPart() error {
	if len(u.ticket.Parts) == maxParts {
		return fmt.Errorf("%w a file of more than %d parts: raise %s, or save more partitions", errRefuses, maxParts, conf.S3PartSize.Name())
	}
	if !u.hasBegun() {
		if err := u.begin(); err != nil {
			return err
		}
	}
	b, e := u.bucket, u.bucket.encryption
	sum := b.checksum.of(u.buffer.Bytes())
	in := &sdk.UploadPartInput{
		Bucket: b.name, Key: keyOf(u.path), UploadId: &u.ticket.UploadID, PartNumber: aws.Int32(int32(len(u.ticket.Parts) + 1)),
		ContentMD5: sum.as(md5Checksum), ChecksumSHA1: sum.as("SHA1"), ChecksumSHA256: sum.as("SHA256"),
		ChecksumCRC32: sum.as("CRC32"), ChecksumCRC32C: sum.as("CRC32C"), ChecksumCRC64NVME: sum.as("CRC64NVME"),
		SSECustomerAlgorithm: e.customerAlgorithm, SSECustomerKey: e.customerKey, SSECustomerKeyMD5: e.customerKeyMD5,
	}
	var out *sdk.UploadPartOutput
	err := b.caller.Do(u.ctx, func() (err error) {
		in.Body = bytes.NewReader(u.buffer.Bytes())
		out, err = b.client.UploadPart(u.ctx, in)
		return err
	})
	if err != nil {
		return err
	}
	// Stores differ in which of their answers confirms it.
	if u.buffer.Len() > 0 && !u.encrypted && !e.confirmedBy(out.ServerSideEncryption, out.SSECustomerAlgorithm) {
		return errNotEncrypted
	}
	sent := part{ETag: aws.ToString(out.ETag)}
	if b.checksum.algorithm() != "" {
		sent.Digest = sum
	}
	u.ticket.Parts = append(u.ticket.Parts, sent)
	u.buffer.Reset()
	return nil
}

func (u *upload) Close() error {
	if !u.closed && u.err == nil {
		u.err = u.bucket.explain("write", u.path, u.finish())
		u.closed = u.err == nil
	}
	return u.err
}

func (u *upload) finish() error {
	if !u.hasBegun() {
		return u.bucket.put(u.ctx, u.path, u.buffer.Bytes(), sdk.PutObjectInput{})
	}
	if u.buffer.Len() > 0 || len(u.ticket.Parts) == 0 {
		if err := u.sendPart(); err != nil {
			return err
		}
	}
	if !u.complete {
		return nil
	}
	return u.bucket.complete(u.ctx, u.path, u.ticket)
}

// Abort does not wait for an outage to end, which would hold up the task's retry. A save's driver aborts what is left.
func (u *upload) Abort() {
	if u.closed {
		return
	}
	u.err = u.bucket.explain("write", u.path, fs.ErrClosed)
	if u.hasBegun() {
		in := &sdk.AbortMultipartUploadInput{Bucket: u.bucket.name, Key: keyOf(u.path), UploadId: &u.ticket.UploadID}
		_, _ = u.bucket.client.AbortMultipartUpload(context.WithoutCancel(u.ctx), in) // see above
	}
}
