package output

import "errors"

// Mode is what the options Append, ReplaceFolders and ReplaceInput ask of a save. It is apart from connector.SaveOptions, so
// that a connector which knows nothing of these options refuses them.
type Mode struct {
	LoadID         string
	Append         bool
	ReplaceFolders bool
	ReplaceInput   bool
}

// changes reports whether the save changes a folder, rather than making a whole one.
func (m Mode) changes() bool { return m != Mode{} }

func (m Mode) check(overwrite bool, layout Layout) error {
	asked := 0
	for _, is := range []bool{m.Append, m.ReplaceFolders, m.ReplaceInput, overwrite} {
		if is {
			asked++
		}
	}
	if asked > 1 {
		return errors.New("it takes only one of Append, ReplaceFolders, ReplaceInput and Overwrite")
	}
	if m.LoadID != "" && (overwrite || asked == 0) {
		return errors.New("LoadID needs ReplaceFolders or ReplaceInput; to add rows, pass Append")
	}
	if m.ReplaceFolders && len(layout.Keys) == 0 {
		return errors.New("ReplaceFolders needs format.FolderColumns, which says what the folders are")
	}
	return nil
}

// Size is what the option PartSize asks of a save.
type Size struct{ Bytes int64 }

// rewrittenPartBytes is the size of a rewrite's parts, unless it is given another. It is a block of HDFS.
const rewrittenPartBytes = 128 << 20

// For returns the size at which a save ends a part, or 0 if it ends none.
func (s Size) For(m Mode) int64 {
	if s.Bytes == 0 && m.ReplaceInput {
		return rewrittenPartBytes
	}
	return s.Bytes
}

// Layout is what the driver knows of the files that a save writes.
type Layout struct {
	Ending string
	Keys   []string // of the key=value folders, from the top down
	// Canonical, which is set if there are keys, spells a folder's name as this save would. So month=01 is month=1.
	Canonical func(level int, name string) string
}
