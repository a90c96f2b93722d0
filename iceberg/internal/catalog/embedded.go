package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint/internal/files/vfs"
)

// embedded keeps a table's versions in its own folder, in the layout that Iceberg's specification gives for file systems
// and that Spark calls a Hadoop catalog. A commit is the making of the next version's file, which only one writer can do.
//
// The library has such a catalog too, but it is not atomic on S3, and a writer that is killed blocks others for a minute.
type embedded struct {
	files  vfs.Files
	folder string
}

const (
	metadataEnding = ".metadata.json"
	hintName       = "version-hint.text"
)

var versionName = regexp.MustCompile(`^v(\d+)(\.gz)?\.metadata\.json$`)

func (e embedded) path(name string) string { return vfs.Join(e.folder, "metadata", name) }

func (e embedded) versionPath(version int) string {
	return e.path(fmt.Sprint("v", version, metadataEnding))
}

// find returns the file of a version, or nothing if it has none.
func (e embedded) find(version int) (string, error) {
	for _, path := range []string{e.versionPath(version), e.path(fmt.Sprint("v", version, ".gz", metadataEnding))} {
		if _, err := e.files.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path, err
		}
	}
	return "", nil
}

// hint returns a version that was current not long ago, or 0 if none is known.
func (e embedded) hint() int {
	text, _ := e.files.ReadFile(e.path(hintName)) // the folder's listing says the same, and why it cannot be read
	version, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return version
}

func (e embedded) lastListed() (last int, err error) {
	entries, err := e.files.ReadDir(e.path(""))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	var foreign string
	for _, entry := range entries {
		if match := versionName.FindStringSubmatch(entry.Name()); match != nil {
			version, _ := strconv.Atoi(match[1])
			last = max(last, version)
		} else if strings.HasSuffix(entry.Name(), metadataEnding) {
			foreign = e.path(entry.Name())
		}
	}
	switch {
	case last > 0:
		return last, nil
	case foreign != "":
		return 0, fmt.Errorf("it belongs to a catalog, which alone knows its current version; name it in that catalog, "+
			"or read one version by the path of its metadata file, such as %q", foreign)
	}
	return 0, missingError{}
}

func (e embedded) Load() (*Table, error) {
	version := e.hint()
	path, err := e.find(version)
	if err == nil && path == "" {
		if version, err = e.lastListed(); err == nil {
			path, err = e.find(version)
		}
	}
	for next := path; err == nil && next != ""; {
		if next, err = e.find(version + 1); next != "" {
			path, version = next, version+1
		}
	}
	if err != nil {
		return nil, err
	}
	t, err := loadFile(e.files, path)
	t.version = version
	return t, err
}

func (e embedded) Create(schema *ice.Schema, spec ice.PartitionSpec, properties ice.Properties) error {
	if _, err := e.Load(); !errors.Is(err, missingError{}) {
		return err
	}
	entries, err := e.files.ReadDir(e.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); name != "metadata" && name != "data" && !strings.HasPrefix(name, ".") {
			return fmt.Errorf("its folder holds %q, and a table needs one of its own", name)
		}
	}
	if err := checkLocation(e.folder); err != nil {
		return err
	}
	metadata, err := icetable.NewMetadata(schema, &spec, icetable.UnsortedSortOrder, e.folder, properties)
	if err == nil {
		err = e.write(1, metadata)
	}
	if errors.Is(err, errMoved) {
		return nil
	}
	if err == nil {
		e.setHint(1)
	}
	return err
}

func (e embedded) write(version int, metadata icetable.Metadata) error {
	text, err := json.Marshal(metadata)
	if err != nil {
		return err
	}
	if err = e.files.WriteNew(e.versionPath(version), text); errors.Is(err, fs.ErrExist) {
		return errMoved
	}
	return err
}

func (e embedded) swap(base *Table, commit icetable.TableCommit) error {
	next, err := icetable.UpdateTableMetadata(base.Metadata(), commit.Updates, base.MetadataLocation())
	if err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	if err := e.write(base.version+1, next); err != nil {
		return err
	}
	// Old versions are removed in their order. So while the base is there, the next one's name has never been used.
	if _, err := e.files.Stat(base.MetadataLocation()); errors.Is(err, fs.ErrNotExist) {
		return errors.Join(errMoved, e.files.Remove(e.versionPath(base.version+1)))
	} else if err != nil {
		return err
	}
	e.setHint(base.version + 1)
	if next.Properties().GetBool(icetable.MetadataDeleteAfterCommitEnabledKey, false) {
		e.removeOld(base.version+1, next)
	}
	return nil
}

// setHint may fail, since Flint and Spark look for versions after the hinted one. PyIceberg and DuckDB do not, so it
// goes on if a quicker writer's hint may have been overwritten.
func (e embedded) setHint(version int) {
	// Hadoop keeps a checksum beside a local file, and refuses a file that has changed without it.
	if vfs.IsLocal(e.folder) {
		_ = e.files.Remove(e.path("." + hintName + ".crc"))
	}
	for ; e.files.WriteFile(e.path(hintName), []byte(strconv.Itoa(version))) == nil; version++ {
		if next, err := e.find(version + 1); next == "" || err != nil {
			return
		}
	}
}

// leastKept is how many earlier versions stay, whatever the table asks for. A commit looks at its base once more.
const leastKept = 10

// removeOld removes the versions that the current one's log no longer has, from the oldest on.
func (e embedded) removeOld(current int, metadata icetable.Metadata) {
	kept := metadata.Properties().GetInt(icetable.MetadataPreviousVersionsMaxKey, icetable.MetadataPreviousVersionsMaxDefault)
	var old []string
	for version := current - max(kept, leastKept) - 1; version > 0; version-- {
		path, err := e.find(version)
		if err != nil {
			return
		}
		if path == "" {
			break
		}
		old = append(old, path)
	}
	for i := len(old) - 1; i >= 0 && e.files.Remove(old[i]) == nil; i-- {
	}
}

func (e embedded) prepareWrite(t *Table) error {
	location, err := t.Resolve(t.Location())
	if err != nil {
		return err
	}
	if realPath(location) != realPath(e.folder) {
		return fmt.Errorf("it was copied or moved from %q, where its metadata still says that its files are", t.Location())
	}
	if compression := t.Properties().Get(icetable.MetadataCompressionKey, "none"); !strings.EqualFold(compression, "none") {
		// Another writer would give the next version another name, and both would think that they had won.
		return fmt.Errorf("cannot commit to the embedded catalog with %s=%s", icetable.MetadataCompressionKey, compression)
	}
	system, _, err := e.files.System(e.folder)
	if err != nil {
		return err
	}
	if e.hint() != t.version {
		e.setHint(t.version)
	}
	return vfs.CanWriteNew(system)
}

func realPath(path string) string {
	if vfs.IsLocal(path) {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	return path
}

// checkLocation refuses a location to which the library would write manifests under an escaped name, and so to
// another folder.
func checkLocation(location string) error {
	u, err := url.Parse(location)
	if err == nil && !strings.ContainsAny(location, "?#") && strings.Count(u.String(), "%") == strings.Count(location, "%") {
		return nil
	}
	return fmt.Errorf("cannot write to a table at %q; its path may have only the characters that a URL takes "+
		"as they are, and so no spaces or accents", location)
}
