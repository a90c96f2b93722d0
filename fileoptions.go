package flint

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flint/flint/internal/hooks"
)

// Overwrite lets a save replace an earlier save's folder, once the new output is whole.
// A folder that holds other files, or any of the job's own input, is refused.
func Overwrite() Option {
	return fileOption("Overwrite", nil, func(o *hooks.Options) { o.Overwrite = true })
}

// Compression has a save compress its files by "gzip" or "zstd".
func Compression(name string) Option {
	var mistake error
	if name != "gzip" && name != "zstd" {
		mistake = fmt.Errorf(`the compression is %q; it must be "gzip" or "zstd"`, name)
	}
	return fileOption("Compression", mistake, func(o *hooks.Options) { o.Compression = name })
}

// Delimiter has [Context.TextFile] end records at the given text, and not at line endings.
// A file is read by one task if the delimiter can overlap itself, as "||" can.
func Delimiter(text string) Option {
	var mistake error
	if text == "" {
		mistake = errors.New("the delimiter is empty")
	}
	return fileOption("Delimiter", mistake, func(o *hooks.Options) { o.Delimiter = text })
}

func fileOption(name string, mistake error, apply func(*hooks.Options)) Option {
	return Option{kind: forFiles, name: name, mistake: mistake, apply: func(o *options) { apply(&o.files) }}
}

// readFileOptions is readOptions for a source or a save, which takes the options with the given names.
func readFileOptions(given []Option, names ...string) (hooks.Options, error) {
	given = slices.Clone(given)
	for i := range given {
		if !slices.Contains(names, given[i].name) {
			given[i].kind = 0
		}
	}
	o, err := readOptions(given, countOption|forFiles)
	o.files.Partitions = o.partitions(0)
	return o.files, err
}
