package conf

// DynamicOverwrite is the value of PartitionOverwriteMode that replaces only some folders.
const DynamicOverwrite = "dynamic"

// PartitionOverwriteMode is the one setting of saves.
var PartitionOverwriteMode = Choice("spark.sql.sources.partitionOverwriteMode", "static", []string{"static", DynamicOverwrite},
	"What `flint.Overwrite` replaces in a save that has `format.FolderColumns`. `static` replaces the whole "+
		"output folder. `dynamic` replaces only the `key=value` folders to which the save writes rows.")
