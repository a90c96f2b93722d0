package s3

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/flint/flint/internal/base/conf"
)

// customerKeySize is that of AES-256.
const customerKeySize = 32

var errNotEncrypted = fmt.Errorf("%w to encrypt: it took the data without confirming %s", errRefuses, conf.S3Encryption.Name())

// encryption has the headers of server-side encryption. Those that do not apply are zero.
type encryption struct {
	// These go with the request that starts an object.
	algorithm          types.ServerSideEncryption
	kmsKey, kmsContext *string
	// These go with every request that touches an object's bytes.
	customerAlgorithm, customerKey, customerKeyMD5 *string
}

func encryptionOf(s *conf.Settings) (encryption, error) {
	method := strings.ToUpper(strings.TrimSpace(conf.S3Encryption.Get(s)))
	key := strings.TrimSpace(conf.S3EncryptionKey.Get(s))
	context := conf.S3EncryptionContext.Get(s)
	switch {
	case method == "SSE-KMS":
		return kmsEncryption(types.ServerSideEncryptionAwsKms, key, context)
	case method == "DSSE-KMS":
		return kmsEncryption(types.ServerSideEncryptionAwsKmsDsse, key, context)
	case method != "" && method != "AES256" && method != "SSE-C":
		return encryption{}, fmt.Errorf("%s is %q, which Flint does not have: it has AES256, SSE-KMS, DSSE-KMS and SSE-C",
			conf.S3Encryption.Name(), method)
	case len(context) > 0:
		return encryption{}, fmt.Errorf("%s needs %s to be SSE-KMS or DSSE-KMS", conf.S3EncryptionContext.Name(), conf.S3Encryption.Name())
	case method == "SSE-C":
		return customerEncryption(key)
	case key != "":
		return encryption{}, fmt.Errorf("%s needs %s to be SSE-KMS, DSSE-KMS or SSE-C", conf.S3EncryptionKey.Name(), conf.S3Encryption.Name())
	}
	return encryption{algorithm: types.ServerSideEncryption(method)}, nil
}

func kmsEncryption(algorithm types.ServerSideEncryption, key string, pairs []string) (encryption, error) {
	e := encryption{algorithm: algorithm}
	if key != "" {
		e.kmsKey = &key
	}
	if len(pairs) == 0 {
		return e, nil
	}
	context := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return e, fmt.Errorf("%s holds %q, which is not key=value", conf.S3EncryptionContext.Name(), pair)
		}
		context[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	encoded, err := json.Marshal(context)
	e.kmsContext = aws.String(base64.StdEncoding.EncodeToString(encoded))
	return e, err
}

func customerEncryption(key string) (encryption, error) {
	raw, err := base64.StdEncoding.DecodeString(key)
	if err != nil || len(raw) != customerKeySize {
		return encryption{}, fmt.Errorf("SSE-C needs %s to be %d bytes in Base64", conf.S3EncryptionKey.Name(), customerKeySize)
	}
	digest := md5.Sum(raw)
	return encryption{
		customerAlgorithm: aws.String("AES256"),
		customerKey:       &key,
		customerKeyMD5:    aws.String(base64.StdEncoding.EncodeToString(digest[:])),
	}, nil
}

// confirmedBy reports whether an answer's headers show what was asked for. A store without encryption may ignore the request.
func (e encryption) confirmedBy(algorithm types.ServerSideEncryption, customerAlgorithm *string) bool {
	if e.customerKey != nil {
		return customerAlgorithm != nil
	}
	return e.algorithm == "" || e.algorithm == algorithm
}
