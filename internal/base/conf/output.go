package conf

// DynamicOverwrite is the value of PartitionOverwriteMode that replaces only some folders.
const DynamicOverwrite = "dynamic"

// PartitionOverwriteMode is the one setting of saves.
var PartitionOverwriteMode = Choice("spark.sql.sources.partitionOverwriteMode", "static", []string{"static", DynamicOverwrite},
	"With `dynamic`, a save that has `flint.Overwrite` and `format.FolderColumns` replaces only the folders that it writes.")
