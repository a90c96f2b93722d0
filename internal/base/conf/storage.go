package conf

import "time"

// The settings of S3. Their defaults are those of Hadoop 3.4, except for the size of a part.
var (
	S3Endpoint = String("spark.hadoop.fs.s3a.endpoint", "",
		"The URL or host name of an S3-compatible store other than Amazon's.")
	S3Region = String("spark.hadoop.fs.s3a.endpoint.region", "",
		"The AWS region of the S3 bucket.").DefaultDoc("the AWS SDK's region, else `us-east-1`")
	S3AccessKey = String("spark.hadoop.fs.s3a.access.key", "",
		"The access key id for S3.").DefaultDoc("the AWS SDK's chain of credentials")
	S3SecretKey = String("spark.hadoop.fs.s3a.secret.key", "",
		"The secret access key for S3.")
	S3SessionToken = String("spark.hadoop.fs.s3a.session.token", "",
		"The session token for S3, when the credentials are temporary.")
	S3Provider = String("spark.hadoop.fs.s3a.aws.credentials.provider", "",
		"The class names of Hadoop's or the AWS SDK's credential providers for S3, separated by commas, in the "+
			"order in which to try them. A provider that Flint does not support is an error.")
	S3PathStyle = Bool("spark.hadoop.fs.s3a.path.style.access", false,
		"Whether requests to S3 name the bucket in the URL's path instead of in its host name.")
	S3UseTLS = Bool("spark.hadoop.fs.s3a.connection.ssl.enabled", true,
		"Whether Flint uses HTTPS when `spark.hadoop.fs.s3a.endpoint` is a host name without a scheme.")
	S3PerBucket = Family("spark.hadoop.fs.s3a.bucket.",
		"Overrides an S3 setting for one bucket. NAME is the bucket's name, a dot, and the part of the setting's "+
			"key after `fs.s3a.`, as in `spark.hadoop.fs.s3a.bucket.logs.endpoint`.")

	S3PartSize = Size("spark.hadoop.fs.s3a.multipart.size", 8*MiB, Byte,
		"The size in bytes of each part of a multipart upload to S3. Flint uses larger parts only in a file of "+
			"more than 8,000 parts.").Min(5 * MiB).Max(GiB)
	S3SendMD5 = Bool("spark.hadoop.fs.s3a.request.md5.header", true,
		"Whether Flint sends the MD5 digest of each object or part that it uploads, for S3 to verify.")
	S3Checksum = Choice("spark.hadoop.fs.s3a.create.checksum.algorithm", "NONE", []string{"NONE", "CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256"},
		"The checksum that Flint sends with uploads to S3 in place of the MD5 digest. The store keeps this "+
			"checksum with the object.")

	S3Encryption = String("spark.hadoop.fs.s3a.encryption.algorithm", "",
		"The server-side encryption of new S3 objects: `AES256`, `SSE-KMS`, `DSSE-KMS` or `SSE-C`.").
		Alias("spark.hadoop.fs.s3a.server-side-encryption-algorithm").DefaultDoc("the bucket's own setting")
	S3EncryptionKey = String("spark.hadoop.fs.s3a.encryption.key", "",
		"The key for S3's server-side encryption: the id or ARN of a KMS key or, for `SSE-C`, the key's 32 bytes "+
			"in Base64.").
		Alias("spark.hadoop.fs.s3a.server-side-encryption.key")
	S3EncryptionContext = List("spark.hadoop.fs.s3a.encryption.context", nil,
		"The KMS encryption context for S3's server-side encryption, as `key=value` pairs.")

	S3QuickRetries = Int("spark.hadoop.fs.s3a.attempts.maximum", 5,
		"How many times a failed S3 request is repeated quickly before it counts as one failure of the call. "+
			"`spark.hadoop.fs.s3a.retry.limit` limits those failures.").Min(0)
	S3Retries = Int("spark.hadoop.fs.s3a.retry.limit", 7,
		"How many times a call to S3 is retried after a fault of the network or the store.").Min(0)
	S3RetryPause = Duration("spark.hadoop.fs.s3a.retry.interval", 500*time.Millisecond, time.Millisecond,
		"The base pause before a call to S3 is retried after a fault of the network or the store. The pause is "+
			"doubled for each failure so far, up to a minute.").Min(0)
	S3ThrottleRetries = Int("spark.hadoop.fs.s3a.retry.throttle.limit", 20,
		"How many times a call to S3 is retried when the store throttles it.").Min(0)
	S3ThrottlePause = Duration("spark.hadoop.fs.s3a.retry.throttle.interval", 100*time.Millisecond, time.Millisecond,
		"The base pause before a throttled call to S3 is retried. The pause is doubled for each failure so far, "+
			"up to a minute.").Min(0)
	S3ConnectTimeout = Duration("spark.hadoop.fs.s3a.connection.establish.timeout", 30*time.Second, time.Millisecond,
		"How long Flint waits for a connection to S3 to be established. 0 means no limit.").Min(0)
	S3AnswerTimeout = Duration("spark.hadoop.fs.s3a.connection.request.timeout", time.Minute, time.Millisecond,
		"How long Flint waits for S3 to begin its response after a request has been sent. 0 means no limit.").Min(0)
	S3SilenceTimeout = Duration("spark.hadoop.fs.s3a.connection.timeout", 200*time.Second, time.Millisecond,
		"How long a request to S3, or its response, may go without transferring a byte. 0 means no limit.").Min(0)
)

// The settings of HDFS.
var (
	DefaultFS = String("spark.hadoop.fs.defaultFS", "",
		"The HDFS NameNode for paths that begin with `hdfs:///` and name no host. A path with no scheme is always "+
			"a local path.").DefaultDoc("as in `$HADOOP_CONF_DIR`")
	HDFS = Family("spark.hadoop.dfs.",
		"Sets the HDFS property `dfs.NAME`, overriding the files in `$HADOOP_CONF_DIR`. "+
			"[HDFS](hdfs.md) lists the properties that have an effect.")
	HadoopIPC = Family("spark.hadoop.ipc.",
		"Sets the Hadoop property `ipc.NAME` for calls to a NameNode, overriding the files in `$HADOOP_CONF_DIR`.")
)

// ParseSize reads a size as a Size key does, for a setting that a family holds. A bare number counts in bytes.
func ParseSize(text string) (int64, error) { return sizes.parse(text, Byte) }
