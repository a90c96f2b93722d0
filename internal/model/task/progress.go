package task

// Progress is what a running attempt has done so far.
type Progress struct {
	Attempt             ID
	Stage, StageAttempt int
	Counts
}

// Counts is the part of Metrics that is known while an attempt runs.
type Counts struct {
	InputRecords, InputBytes             int64
	ShuffleReadRecords, ShuffleReadBytes int64
	ShuffleWriteRecords                  int64
	SpilledBytes                         int64
}

// Counts returns that part of the metrics.
func (m *Metrics) Counts() Counts {
	return Counts{
		InputRecords: m.InputRecords, InputBytes: m.InputBytes,
		ShuffleReadRecords: m.ShuffleReadRecords, ShuffleReadBytes: m.ShuffleReadBytes,
		ShuffleWriteRecords: m.ShuffleWriteRecords, SpilledBytes: m.SpilledBytes,
	}
}

// Metrics returns metrics that have only the counts.
func (c Counts) Metrics() Metrics {
	return Metrics{
		InputRecords: c.InputRecords, InputBytes: c.InputBytes,
		ShuffleReadRecords: c.ShuffleReadRecords, ShuffleReadBytes: c.ShuffleReadBytes,
		ShuffleWriteRecords: c.ShuffleWriteRecords, SpilledBytes: c.SpilledBytes,
	}
}

// Add adds other counts so many times.
func (c *Counts) Add(other Counts, times int64) {
	c.InputRecords += times * other.InputRecords
	c.InputBytes += times * other.InputBytes
	c.ShuffleReadRecords += times * other.ShuffleReadRecords
	c.ShuffleReadBytes += times * other.ShuffleReadBytes
	c.ShuffleWriteRecords += times * other.ShuffleWriteRecords
	c.SpilledBytes += times * other.SpilledBytes
}
