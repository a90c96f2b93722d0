package s3

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/flint/flint/internal/base/conf"
)

// source is where one of Hadoop's or the Java SDK's providers takes credentials from.
type source int

const (
	fromSettings source = iota + 1
	fromEnvironment
	fromChain
	anonymous
)

// sources has the providers by the names of their classes.
var sources = map[string]source{
	"AnonymousAWSCredentialsProvider": anonymous,
	"AnonymousCredentialsProvider":    anonymous,

	"SimpleAWSCredentialsProvider":    fromSettings,
	"TemporaryAWSCredentialsProvider": fromSettings,

	"EnvironmentVariableCredentialsProvider": fromEnvironment,

	"DefaultAWSCredentialsProviderChain":      fromChain,
	"DefaultCredentialsProvider":              fromChain,
	"ProfileCredentialsProvider":              fromChain,
	"ProfileAWSCredentialsProvider":           fromChain,
	"WebIdentityTokenCredentialsProvider":     fromChain,
	"WebIdentityTokenFileCredentialsProvider": fromChain,
	"ContainerCredentialsProvider":            fromChain,
	"EC2ContainerCredentialsProviderWrapper":  fromChain,
	"InstanceProfileCredentialsProvider":      fromChain,
	"IAMInstanceCredentialsProvider":          fromChain,
}

// credentialsOf returns the first of the providers in the settings that has credentials. chain is the SDK's own.
func credentialsOf(s *conf.Settings, chain aws.CredentialsProvider) (aws.CredentialsProvider, error) {
	keys := aws.Credentials{
		AccessKeyID: conf.S3AccessKey.Get(s), SecretAccessKey: conf.S3SecretKey.Get(s), SessionToken: conf.S3SessionToken.Get(s),
	}
	if !keys.HasKeys() && keys != (aws.Credentials{}) {
		return nil, fmt.Errorf("S3's credentials are incomplete: set both %s and %s", conf.S3AccessKey.Name(), conf.S3SecretKey.Name())
	}
	order, err := sourcesOf(s)
	if err != nil {
		return nil, err
	}
	environment, err := config.NewEnvConfig()
	if err != nil {
		return nil, err
	}
	for i, from := range order {
		switch {
		case from == anonymous:
			return aws.AnonymousCredentials{}, nil
		case from == fromChain:
			if i == len(order)-1 || hasCredentials(chain) {
				return markedProvider{chain}, nil
			}
		case from == fromSettings && keys.HasKeys():
			return credentials.StaticCredentialsProvider{Value: keys}, nil
		case environment.Credentials.HasKeys(): // Spark copies these into the settings, so they serve for both sources
			return credentials.StaticCredentialsProvider{Value: environment.Credentials}, nil
		}
	}
	return nil, fmt.Errorf("no provider in %s has credentials: set %s and %s, or unset it to use the AWS SDK's chain",
		conf.S3Provider.Name(), conf.S3AccessKey.Name(), conf.S3SecretKey.Name())
}

func sourcesOf(s *conf.Settings) (order []source, err error) {
	for class := range strings.FieldsSeq(strings.ReplaceAll(conf.S3Provider.Get(s), ",", " ")) {
		from, known := sources[class[strings.LastIndexByte(class, '.')+1:]]
		if !known {
			return nil, fmt.Errorf("%s names %s, which Flint does not have; unset it, and give the credentials or the role "+
				"to the AWS SDK's chain, as in a profile of ~/.aws/config", conf.S3Provider.Name(), class)
		}
		order = append(order, from)
	}
	if len(order) == 0 {
		return []source{fromSettings, fromChain}, nil
	}
	return order, nil
}

func hasCredentials(provider aws.CredentialsProvider) bool {
	_, err := provider.Retrieve(context.Background())
	return err == nil
}

var errNoCredentials = errors.New("there are no credentials for S3")

// markedProvider keeps a machine without credentials from passing for an outage of the store.
type markedProvider struct{ aws.CredentialsProvider }

func (p markedProvider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := p.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		//nolint:errorlint // the cause is often a network's error, which must not be retried as the store's
		return found, fmt.Errorf("%w: set %s and %s, or give them to the AWS SDK's chain (%v)",
			errNoCredentials, conf.S3AccessKey.Name(), conf.S3SecretKey.Name(), err)
	}
	return found, nil
}

// sensitiveKey matches the settings of Hadoop's and EMR's connectors that say who a request is from or how data is
// encrypted. To pass over one would write data in the clear, or as somebody else.
var sensitiveKey = regexp.MustCompile(`(?i)^spark\.hadoop\.fs\.s3[an]?\.` +
	`(.*(encrypt|credential|accesskey|kms)|cse\.|auth\.profile\.|assumed\.role\.|delegation\.token\.|access\.grants\.enabled)`)

// honouredKeys are those among them that Flint has.
var honouredKeys = []string{conf.S3Provider.Name(), conf.S3Encryption.Name(), conf.S3EncryptionKey.Name(), conf.S3EncryptionContext.Name()}

// keystoreKey names Hadoop's keystores, which may hold S3's keys among others.
const keystoreKey = hadoopPrefix + "hadoop.security.credential.provider.path"

func refuseUnsupported(s *conf.Settings) error {
	values := s.All()
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text := strings.TrimSpace(values[key])
		if text == "" || strings.EqualFold(text, "false") || slices.Contains(honouredKeys, key) {
			continue
		}
		if sensitiveKey.MatchString(key) || key == keystoreKey && conf.S3AccessKey.Get(s) == "" {
			errs = append(errs, fmt.Errorf("%s is about encryption or credentials, and Flint cannot honour it; "+
				"remove it, and see docs/s3.md for what takes its place", key))
		}
	}
	return errors.Join(errs...)
}
