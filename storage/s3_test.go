//go:build integration

package storage_test

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/internal/proctest"
	"github.com/flint/flint/internal/servers"
	_ "github.com/flint/flint/storage/s3"
)

const endpointKey = "spark.hadoop.fs.s3a.endpoint"

func TestIntegrationS3(t *testing.T) {
	settings := servers.S3(t)
	client := sdk.New(sdk.Options{BaseEndpoint: aws.String(settings[endpointKey]), Region: "us-east-1", UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider("key", "secret", "")})
	proctest.Eventually(t, "a bucket can be made", func() bool {
		_, err := client.CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: aws.String("data")})
		return err == nil
	})
	openUploads = func() int {
		out, err := client.ListMultipartUploads(t.Context(), &sdk.ListMultipartUploadsInput{Bucket: aws.String("data")})
		proctest.Must(t, err)
		return len(out.Uploads)
	}
	conform(t, "s3://data/base", settings)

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
