package s3_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/testing/faultproxy"
	"github.com/flint/flint/internal/testing/proctest"
)

var customerKey = base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))

func TestASettingThatCannotBeHonouredIsAnError(t *testing.T) {
	store, r := newFlatStore(t, map[string]string{})
	for mention, settings := range map[string][]string{
		"CSE-KMS":                   {"encryption.algorithm", "CSE-KMS", "encryption.key", "k"},
		"encryption.key needs":      {"encryption.key", "k"},
		"DSSE-KMS or SSE-C":         {"server-side-encryption-algorithm", "AES256", "server-side-encryption.key", "k"},
		"32 bytes":                  {"encryption.algorithm", "SSE-C", "encryption.key", "c2hvcnQ="},
		"encryption.context needs":  {"encryption.context", "a=b"},
		"not key=value":             {"encryption.algorithm", "SSE-KMS", "encryption.context", "a"},
		"encryption.cse.kms.region": {"encryption.cse.kms.region", "r"},
		"encryption.algoritm":       {"encryption.algoritm", "AES256"},
		"assumed.role.arn":          {"assumed.role.arn", "arn"},
		"auth.profile.name":         {"auth.profile.name", "other"},
		"delegation.token.binding":  {"delegation.token.binding", "class"},
		"credential.provider.path":  {"security.credential.provider.path", "jceks://file/x"},
		"com.example.Vault":         {"aws.credentials.provider", "com.example.Vault"},
		"incomplete":                {"secret.key", ""},
		"no provider":               {"aws.credentials.provider", "EnvironmentVariableCredentialsProvider"},
		"CSE-CUSTOM":                {"bucket.data.encryption.algorithm", "CSE-CUSTOM"},
		"fs.s3a.bucket.data.*":      {"bucket.data.retry.limit", "many"},
		"there are no credentials":  {"access.key", "", "secret.key", ""},
		"assumed.role.session.name": {"bucket.data.assumed.role.session.name", "n"},
	} {
		err := r.with(settings...).context().Files().WriteFile(t.Context(), "s3://data/file", []byte("x"))
		refused(t, err, mention)
		if err != nil && strings.Contains(err.Error(), "gave up") {
			t.Errorf("a bad setting was retried: %v", err)
		}
	}
	if keys := store.keys(); len(keys) > 0 {
		t.Errorf("%q were written", keys)
	}
	proctest.Must(t, r.with("assumed.role.arn", "", "bucket.data.eu.encryption.algorithm", "CSE-KMS").write("/file", nil))
}

func TestCredentialsComeFromTheFirstProviderThatHasThem(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	const hadoop = "org.apache.hadoop.fs.s3a."
	_, r := newFlatStore(t, map[string]string{})
	for _, c := range []struct {
		want     string
		settings []string
	}{
		{"key", nil},
		{"environment", []string{"access.key", "", "secret.key", ""}},
		{"own", []string{"bucket.data.access.key", "own", "bucket.other.access.key", "other"}},
		{"", []string{"aws.credentials.provider", hadoop + "AnonymousAWSCredentialsProvider"}},
		{"key", []string{"aws.credentials.provider", hadoop + "SimpleAWSCredentialsProvider, " + hadoop + "AnonymousAWSCredentialsProvider"}},
		{"environment", []string{"aws.credentials.provider", "com.amazonaws.auth.EnvironmentVariableCredentialsProvider"}},
	} {
		proctest.Must(t, r.with(c.settings...).write("/file", nil))
		_, scope, _ := strings.Cut(r.lastHeader(faultproxy.Put, "Authorization"), "Credential=")
		if got, _, _ := strings.Cut(scope, "/"); got != c.want {
			t.Errorf("%q: signed as %q, want %q", c.settings, got, c.want)
		}
	}
}

func TestKMSGetsItsKeyAndContext(t *testing.T) {
	_, r := newFlatStore(t, map[string]string{})
	for method, algorithm := range map[string]string{"SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"} {
		proctest.Must(t, r.with("encryption.algorithm", method, "encryption.key", "alias/k", "encryption.context", "b=2, a=1").write("/file", []byte("x")))
		for suffix, want := range map[string]string{
			"": algorithm, "-Aws-Kms-Key-Id": "alias/k", "-Context": base64.StdEncoding.EncodeToString([]byte(`{"a":"1","b":"2"}`)),
		} {
			if got := r.lastHeader(faultproxy.Put, "X-Amz-Server-Side-Encryption"+suffix); got != want {
				t.Errorf("%s: the header %q is %q, want %q", method, suffix, got, want)
			}
		}
	}
}

func TestAnEncryptionKeyIsNeverShown(t *testing.T) {
	for _, key := range []string{"encryption.key", "server-side-encryption.key", "bucket.data.encryption.key"} {
		if shown := conf.Redact(s3a+key, customerKey); shown == customerKey {
			t.Errorf("%s is shown", key)
		}
	}
}

// The values are the algorithms' published checks, for the text 123456789.
func TestTheChosenChecksumIsSent(t *testing.T) {
	_, r := newFlatStore(t, map[string]string{})
	for _, c := range []struct{ key, value, header, want string }{
		{"create.checksum.algorithm", "NONE", "Content-Md5", "JfnnlDI7RTiF9RgfG2JNCw=="},
		{"request.md5.header", "false", "Content-Md5", ""},
		{"create.checksum.algorithm", "CRC32", "X-Amz-Checksum-Crc32", "y/Q5Jg=="},
		{"create.checksum.algorithm", "CRC32C", "X-Amz-Checksum-Crc32c", "4waSgw=="},
		{"create.checksum.algorithm", "CRC64NVME", "X-Amz-Checksum-Crc64nvme", "rosUhgp5mIg="},
		{"create.checksum.algorithm", "SHA1", "X-Amz-Checksum-Sha1", "98O8HYCOBHMq32eZZczDTKeuNEE="},
		{"create.checksum.algorithm", "SHA256", "X-Amz-Checksum-Sha256", "FeKw08M4keuw8e9gnsQZQgwg4yDOlMZfvIwzEkSOsiU="},
	} {
		proctest.Must(t, r.with(c.key, c.value).write("/file", []byte("123456789")))
		if got := r.lastHeader(faultproxy.Put, c.header); got != c.want {
			t.Errorf("%s=%s: %s is %q, want %q", c.key, c.value, c.header, got, c.want)
		}
	}
}

func TestTheRetrySettingsBoundTheRequests(t *testing.T) {
	for fault, want := range map[faultproxy.Fault]struct {
		requests int
		setting  string
	}{
		faultproxy.InternalError: {2 * 3, "retry.limit"},
		faultproxy.Reset:         {2 * 3, "retry.limit"},
		faultproxy.SlowDown:      {2 * 5, "retry.throttle.limit"},
	} {
		_, r := newFlatStore(t, map[string]string{})
		r.Inject(func(faultproxy.Request) faultproxy.Fault { return fault })
		err := r.with("attempts.maximum", "1", "retry.limit", "2", "retry.throttle.limit", "4").write("/file", []byte("x"))
		refused(t, err, "s3://data/file", s3a+want.setting)
		if got := len(r.Requests(faultproxy.Put)); got != want.requests || vfs.Lasting(err) {
			t.Errorf("fault %d: %d requests, want %d: %v", fault, got, want.requests, err)
		}
	}
}

func TestByDefaultThrottlingIsRetriedTwentyTimes(t *testing.T) {
	_, r := newFlatStore(t, map[string]string{})
	r.Inject(func(faultproxy.Request) faultproxy.Fault { return faultproxy.SlowDown })
	refused(t, r.with("retry.interval", "0").write("/file", nil), "21 tries")
	if got := len(r.Requests(faultproxy.Put)); got != 21*6 {
		t.Errorf("got %d requests", got)
	}
}

func TestAFrozenStoreTimesOut(t *testing.T) {
	content := strings.Repeat("0123456789", 1000)
	_, r := newFlatStore(t, map[string]string{"file": content})
	r = r.with("connection.timeout", "100ms")
	for op, fault := range map[faultproxy.Op]faultproxy.Fault{faultproxy.Head: faultproxy.Freeze, faultproxy.Get: faultproxy.FreezeBody} {
		r.Inject(faultproxy.Script(op, fault))
		r.has("/file", []byte(content))
	}
	r.Inject(faultproxy.Script(faultproxy.List, faultproxy.FreezeBody))
	if entries, err := r.bucket().ReadDir(t.Context(), "/"); err != nil || len(entries) != 1 {
		t.Errorf("got %v, %v", entries, err)
	}
	r.Inject(func(faultproxy.Request) faultproxy.Fault { return faultproxy.Freeze })
	refused(t, r.with("connection.timeout", "0", "connection.request.timeout", "10ms", "retry.limit", "1").write("/file", nil), "timeout", "2 tries")
}

func TestAStoreThatIgnoresRangesIsRefused(t *testing.T) {
	_, r := newFlatStore(t, map[string]string{"file": "0123456789"})
	r.Inject(func(faultproxy.Request) faultproxy.Fault { return faultproxy.IgnoreRange })
	file, err := r.bucket().Open(t.Context(), "/file")
	proctest.Must(t, err)
	defer file.Close()
	_, err = file.ReadAt(make([]byte, 2), 5)
	refused(t, err, "s3://data/file", "range")
}

func TestAListingThatCannotGoOnIsNotTakenForWhole(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")) // the client reports a failure
	}))
	defer server.Close()
	_, r := newFlatStore(t, nil)
	_, err := r.with("endpoint", server.URL).bucket().ReadDir(t.Context(), "/folder")
	refused(t, err, "s3://data/folder", "the listing goes on")
}
