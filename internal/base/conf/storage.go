package conf

import "time"

// The settings of S3. Their defaults are those of Hadoop 3.4, except for the size of a part.
var (
	S3Endpoint     = String("spark.hadoop.fs.s3a.endpoint", "", "The URL or host of a store other than Amazon's.")
	S3Region       = String("spark.hadoop.fs.s3a.endpoint.region", "", "The bucket's region.").DefaultDoc("the AWS SDK's, else `us-east-1`")
	S3AccessKey    = String("spark.hadoop.fs.s3a.access.key", "", "The access key's id.").DefaultDoc("the AWS SDK's chain of credentials")
	S3SecretKey    = String("spark.hadoop.fs.s3a.secret.key", "", "The secret access key.")
	S3SessionToken = String("spark.hadoop.fs.s3a.session.token", "", "The token of temporary credentials.")
	S3Provider     = String("spark.hadoop.fs.s3a.aws.credentials.provider", "",
		"Hadoop's or the AWS SDK's classes of credentials, separated by commas, in the order to try them. One that Flint does not have is an error.")
	S3PathStyle = Bool("spark.hadoop.fs.s3a.path.style.access", false, "Put the bucket in the URL's path, and not in its host.")
	S3UseTLS    = Bool("spark.hadoop.fs.s3a.connection.ssl.enabled", true, "Use HTTPS for an endpoint that is only a host.")
	S3PerBucket = Family("spark.hadoop.fs.s3a.bucket.", "A setting of S3 for one bucket. NAME is the bucket, a point, and what follows `fs.s3a.` in the key.")

	S3PartSize = Size("spark.hadoop.fs.s3a.multipart.size", 8*MiB, Byte,
		"The size of an upload's parts. They grow only in a file of more than 8,000 parts.").Min(5 * MiB).Max(GiB)
	S3SendMD5  = Bool("spark.hadoop.fs.s3a.request.md5.header", true, "Send the MD5 of each object or part, for the store to check.")
	S3Checksum = Choice("spark.hadoop.fs.s3a.create.checksum.algorithm", "NONE", []string{"NONE", "CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256"},
		"A checksum to send in place of the MD5, which the store keeps with the object.")

	S3Encryption = String("spark.hadoop.fs.s3a.encryption.algorithm", "",
		"The server-side encryption of new objects: `AES256`, `SSE-KMS`, `DSSE-KMS` or `SSE-C`.").
		Alias("spark.hadoop.fs.s3a.server-side-encryption-algorithm").DefaultDoc("the bucket's")
	S3EncryptionKey = String("spark.hadoop.fs.s3a.encryption.key", "", "The KMS key's id or ARN, or for `SSE-C` the 32 bytes of the key in Base64.").
			Alias("spark.hadoop.fs.s3a.server-side-encryption.key")
	S3EncryptionContext = List("spark.hadoop.fs.s3a.encryption.context", nil, "The KMS encryption context, as `key=value` pairs.")

	S3QuickRetries = Int("spark.hadoop.fs.s3a.attempts.maximum", 5, "Quick repeats of a failed request, before it counts as one failure of its call.").Min(0)
	S3Retries      = Int("spark.hadoop.fs.s3a.retry.limit", 7, "Retries of a call after a fault of the network or the store.").Min(0)
	S3RetryPause   = Duration("spark.hadoop.fs.s3a.retry.interval", 500*time.Millisecond, time.Millisecond,
		"The pause before such a retry is this, doubled for each failure so far, up to a minute.").Min(0)
	S3ThrottleRetries = Int("spark.hadoop.fs.s3a.retry.throttle.limit", 20, "Retries of a call that the store has throttled.").Min(0)
	S3ThrottlePause   = Duration("spark.hadoop.fs.s3a.retry.throttle.interval", 100*time.Millisecond, time.Millisecond,
		"The pause after throttling is this, doubled for each failure so far, up to a minute.").Min(0)
	S3ConnectTimeout = Duration("spark.hadoop.fs.s3a.connection.establish.timeout", 30*time.Second, time.Millisecond,
		"How long it may take to connect. 0 is no limit.").Min(0)
	S3AnswerTimeout = Duration("spark.hadoop.fs.s3a.connection.request.timeout", time.Minute, time.Millisecond,
		"How long the store may take to start its answer to a request that has been sent. 0 is no limit.").Min(0)
	S3SilenceTimeout = Duration("spark.hadoop.fs.s3a.connection.timeout", 200*time.Second, time.Millisecond,
		"How long a request or an answer may go without a byte. 0 is no limit.").Min(0)
)

// The settings of HDFS.
var (
	DefaultFS = String("spark.hadoop.fs.defaultFS", "", "The NameNode of `hdfs:///` paths. A path with no scheme is always local.").DefaultDoc("as in `$HADOOP_CONF_DIR`")
	HDFS      = Family("spark.hadoop.dfs.", "A setting of HDFS, over those in `$HADOOP_CONF_DIR`. [Storage](storage.md#hdfs) lists those that have an effect.")
	HadoopIPC = Family("spark.hadoop.ipc.", "A setting of the calls to a NameNode, over those in `$HADOOP_CONF_DIR`.")
)

// ParseSize reads a size as a Size key does, for a setting that a family holds. A bare number counts in bytes.
func ParseSize(text string) (int64, error) { return sizes.parse(text, Byte) }
