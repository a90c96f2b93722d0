package conf

import "time"

// The settings of the memory budget and the cache.
var (
	MemoryFraction = Float("spark.memory.fraction", 0.6,
		"The fraction of a process's memory budget that Flint uses for hash tables, sort buffers, shuffle fetches "+
			"and the cache. The rest is left for your own values and for garbage.").Min(0.01).Max(1)

	StorageFraction = Float("spark.memory.storageFraction", 0.5,
		"The fraction of the memory under `spark.memory.fraction` in which cached partitions are safe from "+
			"eviction by running tasks.").Min(0).Max(1)

	ShuffleMemoryFraction = Float("spark.shuffle.memoryFraction", 1,
		"The largest fraction of a process's memory budget that hash tables, sort buffers and shuffle fetches may "+
			"use together.").Min(0.01).Max(1).DefaultDoc("`spark.memory.fraction`")

	LimitHeap = Bool("flint.memory.limitHeap", true,
		"Whether Flint tunes Go's garbage collector to keep the heap within the memory budget. Setting `GOGC` or "+
			"`GOMEMLIMIT` in the environment also turns the tuning off.")

	CacheCompress = Bool("spark.rdd.compress", false,
		"Whether Flint compresses the partitions that it caches as bytes or on disk.")

	CheckpointDir = String("spark.checkpoint.dir", "",
		"The folder to which `Checkpoint` writes. Every executor must be able to reach this folder.")

	CleanerInterval = Duration("spark.cleaner.periodicGC.interval", 10*time.Second, time.Second,
		"The shortest time between two searches for shuffles, cached RDDs and broadcasts that the program can no "+
			"longer use. The driver searches after an action, and removes what it finds.").Min(0)
)
