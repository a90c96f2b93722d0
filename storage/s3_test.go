//go:build integration

package storage_test

import (
	"bytes"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
	_ "github.com/flint/flint/storage/s3"
)

const endpointKey = "spark.hadoop.fs.s3a.endpoint"

func TestIntegrationS3(t *testing.T) {
	settings := servers.S3(t)
	client := sdk.New(sdk.Options{BaseEndpoint: aws.String(settings[endpointKey]), Region: "us-east-1", UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider("key", "secret", "")})
	servers.MakeBucket(t, settings, "data")
	openUploads = func() int {
		out, err := client.ListMultipartUploads(t.Context(), &sdk.ListMultipartUploadsInput{Bucket: aws.String("data")})
		proctest.Must(t, err)
		return len(slices.DeleteFunc(out.Uploads, func(u types.MultipartUpload) bool { return *u.Key == servers.KeeperKey }))
	}
	conform(t, "s3://data/base", settings)
	t.Run("iceberg", func(t *testing.T) { icebergTables(newStore(t, "s3://data/iceberg", settings)) })
	uploader := editor{replace: func(path string, content []byte) error {
		key := strings.TrimPrefix(path, "s3://data/")
		_, err := client.PutObject(t.Context(), &sdk.PutObjectInput{Bucket: aws.String("data"), Key: &key, Body: bytes.NewReader(content)})
		return err
	}}
	t.Run("changes", func(t *testing.T) { changes(newStore(t, "s3://data/changes", settings), uploader) })
	t.Run("If-Match is ignored", func(t *testing.T) {
		replacedWhileOpen(newStore(t, "s3://data/ignored", withoutIfMatch(t, settings)), uploader)
	})

	with := func(key, value string) *flint.Context {
		changed := maps.Clone(settings)
		changed[key] = value
		return flinttest.NewContext(t, "local", changed)
	}
	for mention, lines := range map[string]flint.RDD[string]{
		"credentials":           with("spark.hadoop.fs.s3a.secret.key", "wrong").TextFile("s3a://data/base"),
		`no bucket "elsewhere"`: with("spark.app.name", "a").TextFile("s3a://elsewhere/base"),
	} {
		if _, err := lines.Count(t.Context()); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v; want an error that mentions %s", err, mention)
		}
	}

	var cuts atomic.Int64
	target, _ := url.Parse(settings[endpointKey])
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusPartialContent && r.ContentLength > 20_000 {
			cuts.Add(1)
			r.Body = struct {
				io.Reader
				io.Closer
			}{io.MultiReader(io.LimitReader(r.Body, 20_000), iotest.ErrReader(io.ErrUnexpectedEOF)), r.Body}
		}
		return nil
	}
	cutting := httptest.NewServer(proxy)
	defer cutting.Close()
	settings["spark.task.maxFailures"] = "1"
	if (store{T: t}).holds(with(endpointKey, cutting.URL).TextFile("s3a://data/base/faults/out"), 100_000); cuts.Load() < 20 {
		t.Errorf("only %d answers broke off", cuts.Load())
	}
}

// withoutIfMatch returns the settings of a proxy that checks that every GET of a range is conditional,
// and then acts as a store that ignores the condition.
func withoutIfMatch(t *testing.T, settings map[string]string) map[string]string {
	target, err := url.Parse(settings[endpointKey])
	proctest.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.Header.Get("Range") != "" && r.Request.Header.Get("If-Match") == "" {
			t.Errorf("the GET of %s is not conditional", r.Request.URL.Path)
		}
		if r.StatusCode == http.StatusPreconditionFailed {
			r.Body.Close()
			r.StatusCode = http.StatusPartialContent
			r.Header = http.Header{"Etag": {`"other"`}}
			r.Body = io.NopCloser(strings.NewReader(strings.Repeat("2", 3<<20)))
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	changed := maps.Clone(settings)
	changed[endpointKey] = server.URL
	return changed
}
