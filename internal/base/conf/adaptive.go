package conf

// The settings of adaptive plans.
var (
	Adaptive = Bool("spark.sql.adaptive.enabled", true,
		"Whether Flint adapts a stage to the measured sizes of its shuffle input, by broadcasting the small side "+
			"of a join, splitting skewed partitions and coalescing small partitions.")

	BroadcastThreshold = SizeOrOff("spark.sql.autoBroadcastJoinThreshold", 10*MiB,
		"The largest side of a join that Flint broadcasts, measured as the bytes of its map outputs before "+
			"compression. -1 turns broadcast joins off.")

	AdaptiveBroadcastThreshold = SizeOrOff("spark.sql.adaptive.autoBroadcastJoinThreshold", 0,
		"The largest side of a join that Flint broadcasts, in bytes before compression. If set, this key "+
			"overrides `spark.sql.autoBroadcastJoinThreshold`.").Fallback(BroadcastThreshold)

	BroadcastMinLargeSide = Size("flint.join.broadcast.minLargeSide", 16*MiB, Byte,
		"Flint considers a broadcast join only if the input of the join's larger side has at least this many "+
			"bytes.")

	BroadcastMaxCopyRatio = Float("flint.join.broadcast.maxCopyRatio", 0.5,
		"Limits the cost of a broadcast join, in which every task reads the whole small side. Flint broadcasts "+
			"only if the small side's size times the number of tasks is at most this multiple of the large side's "+
			"size.").Min(0)

	Coalesce = Bool("spark.sql.adaptive.coalescePartitions.enabled", true,
		"Whether one task may compute several small partitions after a shuffle. Flint does so only where the "+
			"result stays the same.")

	AdvisoryPartitionSize = Size("spark.sql.adaptive.advisoryPartitionSizeInBytes", 64*MiB, Byte,
		"The most bytes of shuffle input that one task gets when Flint coalesces small partitions.").Min(1)

	CoalesceParallelismFirst = Bool("spark.sql.adaptive.coalescePartitions.parallelismFirst", true,
		"Whether coalescing makes tasks smaller than `spark.sql.adaptive.advisoryPartitionSizeInBytes` where that "+
			"is needed to leave at least four tasks for each core, or four times `spark.default.parallelism` if that "+
			"is set.")

	CoalesceMinSize = Size("spark.sql.adaptive.coalescePartitions.minPartitionSize", MiB, Byte,
		"The smallest target size, in bytes, of a coalesced task when "+
			"`spark.sql.adaptive.coalescePartitions.parallelismFirst` is true.").Min(1)

	CoalesceMinPartitions = Int("flint.coalesce.minPartitions", 64,
		"Flint considers coalescing only for a shuffle with at least this many partitions, because measuring "+
			"their sizes takes an extra job.").Min(2)
)
