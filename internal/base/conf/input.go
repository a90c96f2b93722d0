package conf

// The settings of text input.
var (
	LocalBlockSize = Size("spark.hadoop.fs.local.block.size", 32*MiB, Byte,
		"The size in bytes of the splits into which Flint cuts a large input file.").
		Min(1).DefaultDoc("`32m`, growing to `128m` as long as every core gets four splits")

	RecursiveInput = Bool("spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive", false,
		"Whether Flint also reads the files in the subfolders of an input folder. If false, a subfolder is an "+
			"error.").
		Alias("spark.hadoop.mapred.input.dir.recursive")

	RecordDelimiter = String("spark.hadoop.textinputformat.record.delimiter", "",
		"The text that ends each record that `TextFile` reads. The option `flint.Delimiter` overrides this "+
			"setting.").
		DefaultDoc("LF, CRLF or CR")

	MaxLineLength = Size("flint.input.maxLineLength", 64*MiB, Byte,
		"The most bytes in a line of a text file or a row of a CSV file, not counting the line ending. A longer "+
			"line or row fails the job.").Min(1).Max(GiB)
)
