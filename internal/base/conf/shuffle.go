package conf

import "time"

// The settings of the shuffle.
var (
	ShuffleManager = Choice("spark.shuffle.manager", "sort", []string{"sort", "hash", "tungsten-sort"},
		"How map tasks store their output. `sort` writes one data file and one index file for each map task. "+
			"`hash` writes one file for each pair of a map task and a reducer. `tungsten-sort` is another name for "+
			"`sort`.")

	ConsolidateFiles = Bool("spark.shuffle.consolidateFiles", false,
		"Whether the map tasks that run in one slot append to the same files. This applies only when "+
			"`spark.shuffle.manager` is `hash`.")

	BypassMergeThreshold = Int("spark.shuffle.sort.bypassMergeThreshold", 200,
		"In a shuffle with at most this many reducers, a map task keeps one buffer for each reducer. With more "+
			"reducers, the task keeps a single buffer and sorts the records by reducer.").Min(0)

	MergeThreshold = Int("flint.shuffle.merge.threshold", 32,
		"An executor merges the small blocks of a shuffle when it holds at least this many map outputs, each with "+
			"at least this many small blocks. 0 turns merging off.").Min(0)

	ShuffleCompress = Bool("spark.shuffle.compress", true,
		"Whether Flint compresses map outputs. Data that would shrink by less than a quarter is left "+
			"uncompressed.")

	SpillCompress = Bool("spark.shuffle.spill.compress", true,
		"Whether Flint compresses the data that tasks spill to disk. Data that would shrink by less than a "+
			"quarter is left uncompressed.")

	CompressionCodec = Choice("spark.io.compression.codec", "s2", []string{"s2", "zstd", "lz4", "lzf", "snappy"},
		"The codec that compresses Flint's internal data, such as map outputs and spills. `s2` is faster, and "+
			"`zstd` gives smaller files. Spark's names `lz4`, `lzf` and `snappy` all select `s2`.")

	MaxSizeInFlight = Size("spark.reducer.maxSizeInFlight", 48*MiB, MiB,
		"The most shuffle data that a reduce task fetches ahead of what it has read. A block larger than a fifth "+
			"of this size is streamed instead.").Min(KiB)

	FetchRetries = Int("spark.shuffle.io.maxRetries", 3,
		"How many times a shuffle fetch is retried after a network error. A refused connection is not retried, "+
			"because it means that the executor is gone.").Min(0)

	FetchRetryWait = Duration("spark.shuffle.io.retryWait", 5*time.Second, time.Second,
		"The pause before each retry of a shuffle fetch, except the first retry, which starts at once.").Min(0)

	FetchTimeout = Duration("spark.shuffle.io.connectionTimeout", 0, time.Second,
		"How long a shuffle fetch may go without receiving a byte before it fails.").
		Min(time.Millisecond).Fallback(NetworkTimeout)
)

// The settings of joins.
var (
	SkewJoin = Bool("flint.join.skew.enabled", true,
		"Whether Flint splits a skewed partition of a join among several tasks. Flint does so only where the "+
			"result stays the same.")

	SkewFactor = Float("flint.join.skew.factor", 5,
		"A partition of a join counts as skewed only if it is more than this many times as large as the median "+
			"partition.").Min(1)

	SkewThreshold = Size("flint.join.skew.threshold", 64*MiB, Byte,
		"A partition of a join counts as skewed only if its shuffle input exceeds this many bytes before "+
			"compression. Flint does not look for skew in a join whose whole input is smaller than this.").Min(1)
)
