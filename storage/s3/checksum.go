package s3

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/flint/flint/internal/base/conf"
)

// checksum names the algorithm by which the store checks what it is sent. Object Lock needs one.
// The default is MD5, which every store knows.
type checksum string

const (
	noChecksum  checksum = "NONE"
	md5Checksum checksum = "MD5"

	nvmePolynomial = 0x9a6c9329ac4bc9b5
)

var hashes = map[checksum]func() hash.Hash{
	md5Checksum: md5.New,
	"CRC32":     func() hash.Hash { return crc32.NewIEEE() },
	"CRC32C":    func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
	"CRC64NVME": func() hash.Hash { return crc64.New(crc64.MakeTable(nvmePolynomial)) },
	"SHA1":      sha1.New,
	"SHA256":    sha256.New,
}

func checksumFor(bucket string, s *conf.Settings) checksum {
	chosen := checksum(conf.S3Checksum.Get(s))
	switch {
	case chosen != noChecksum || !conf.S3SendMD5.Get(s):
		return chosen
	case strings.HasSuffix(bucket, "--x-s3"): // Amazon's directory buckets take no MD5
		return "CRC32"
	}
	return md5Checksum
}

// algorithm returns what an upload must announce at its start.
func (c checksum) algorithm() types.ChecksumAlgorithm {
	if c == noChecksum || c == md5Checksum {
		return ""
	}
	return types.ChecksumAlgorithm(c)
}

// digest is a checksum's value, in Base64.
type digest struct {
	Algorithm checksum
	Value     string
}

func (c checksum) of(content []byte) digest {
	if c == noChecksum {
		return digest{Algorithm: c}
	}
	h := hashes[c]()
	h.Write(content)
	return digest{Algorithm: c, Value: base64.StdEncoding.EncodeToString(h.Sum(nil))}
}

// as returns the value for a request's field, which has one for each algorithm.
func (d digest) as(algorithm checksum) *string {
	if d.Algorithm != algorithm {
		return nil
	}
	return &d.Value
}
