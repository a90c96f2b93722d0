// Package s3 lets Flint read and write s3:// and s3a:// paths. Import it for that effect:
//
//	import _ "github.com/flint/flint/storage/s3"
//
// Credentials come from the settings spark.hadoop.fs.s3a.*, or else from the AWS SDK's usual chain.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/retry"
)

const (
	hadoopPrefix = "spark.hadoop."
	s3aPrefix    = hadoopPrefix + "fs.s3a."
	// idleConnections is enough for a commit's requests, which go out together.
	idleConnections = 64
)

func init() {
	connector.Register(connector.Scheme{Name: "s3", Aliases: []string{"s3a"}, Open: open})
}

// buckets has a *bucket for each name and set of settings. They last as long as the process.
var buckets sync.Map

func open(name string, settings connector.Settings) (connector.FileSystem, error) {
	if name == "" {
		return nil, fmt.Errorf("%w a URL with no bucket: write s3://BUCKET/PATH", errRefuses)
	}
	values := map[string]string{}
	for key, text := range settings {
		if strings.HasPrefix(key, hadoopPrefix) || key == conf.LogLevel.Name() {
			values[key] = text
		}
	}
	identity := fmt.Sprintf("%q %q", name, values)
	if known, ok := buckets.Load(identity); ok {
		return known.(*bucket), nil
	}
	b, err := newBucket(name, values)
	if err != nil {
		return nil, connector.Permanent(err)
	}
	known, _ := buckets.LoadOrStore(identity, b)
	return known.(*bucket), nil
}

// settingsOf puts a bucket's own settings over the general ones.
func settingsOf(name string, values map[string]string) (*conf.Settings, error) {
	own := map[string]string{}
	for rest, text := range conf.S3PerBucket.Get(conf.Trust(values)) {
		if option, ok := strings.CutPrefix(rest, name+"."); ok && !isOfLongerName(option) {
			own[s3aPrefix+option] = text
		}
	}
	general := maps.Clone(values)
	maps.DeleteFunc(general, func(key, _ string) bool { return strings.HasPrefix(key, s3aPrefix+"bucket.") })
	return conf.New(
		conf.Layer{Origin: "the settings", Values: general},
		conf.Layer{Origin: s3aPrefix + "bucket." + name + ".*", Values: own})
}

// isOfLongerName reports whether what follows a bucket's name is the rest of another's, and then one of its settings.
// It would otherwise be refused, as a setting about encryption or credentials that Flint does not know.
func isOfLongerName(option string) bool {
	return slices.ContainsFunc(honouredKeys, func(key string) bool {
		return strings.HasSuffix(option, "."+strings.TrimPrefix(key, s3aPrefix))
	})
}

func newBucket(name string, values map[string]string) (*bucket, error) {
	s, err := settingsOf(name, values)
	if err != nil {
		return nil, err
	}
	encryption, err := encryptionOf(s)
	if err := errors.Join(err, refuseUnsupported(s)); err != nil {
		return nil, err
	}
	client, err := connect(s)
	if err != nil {
		return nil, err
	}
	return &bucket{
		client:     client,
		name:       &name,
		caller:     newCaller(s),
		partSize:   conf.S3PartSize.Get(s),
		checksum:   checksumFor(name, s),
		encryption: encryption,
	}, nil
}

func connect(s *conf.Settings) (*sdk.Client, error) {
	loaded, err := config.LoadDefaultConfig(context.Background(),
		config.WithRegion(conf.S3Region.Get(s)), config.WithHTTPClient(withTimeouts(awshttp.NewBuildableClient(), s)))
	if err != nil {
		return nil, err
	}
	if loaded.Credentials, err = credentialsOf(s, loaded.Credentials); err != nil {
		return nil, err
	}
	return sdk.NewFromConfig(loaded, func(o *sdk.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.UsePathStyle = conf.S3PathStyle.Get(s)
		if endpoint := endpointOf(s); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		// Many other stores reject the checksums that the SDK would add by itself, in a trailer.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.Retryer = newQuickRetryer(s)
		o.RetryMaxAttempts = 0 // or $AWS_MAX_ATTEMPTS would win over the settings
		o.Logger = logging.Nop{}
		o.HTTPClient = withTimeouts(o.HTTPClient.(*awshttp.BuildableClient), s) // some of the SDK's modes replace the dialer
	}), nil
}

func endpointOf(s *conf.Settings) string {
	endpoint := conf.S3Endpoint.Get(s)
	switch {
	case endpoint == "", strings.Contains(endpoint, "://"):
		return endpoint
	case conf.S3UseTLS.Get(s):
		return "https://" + endpoint
	}
	return "http://" + endpoint
}

func withTimeouts(client *awshttp.BuildableClient, s *conf.Settings) *awshttp.BuildableClient {
	return client.WithTransportOptions(func(t *http.Transport) {
		t.DialContext = retry.Dialer{Connect: conf.S3ConnectTimeout.Get(s), Silence: conf.S3SilenceTimeout.Get(s)}.DialContext
		t.TLSHandshakeTimeout = conf.S3ConnectTimeout.Get(s)
		t.ResponseHeaderTimeout = conf.S3AnswerTimeout.Get(s)
		t.MaxIdleConnsPerHost = idleConnections
		// HTTP/2 shares a connection, on which one request's bytes would hide another's silence.
		t.ForceAttemptHTTP2 = false
		if t.TLSClientConfig != nil {
			t.TLSClientConfig.NextProtos = nil
		}
	})
}
