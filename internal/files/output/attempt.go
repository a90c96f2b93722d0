package output

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/files/vfs"
)

// Attempt is one task attempt's share of a save. It is for one goroutine.
type Attempt struct {
	Files                 vfs.Files
	Target                Target
	Partition, Partitions int
	ID                    int64

	Result
	Bytes int64
}

// Result is what an attempt tells the driver.
type Result struct {
	Receipts    []Receipt // of the files that it has written
	Fingerprint load.Fingerprint
}

// Encoding is how rows of one type become files.
type Encoding struct {
	Type                *batch.Type
	Folder              Key // nil if there are no subfolders
	Ending, Compression string
	Fill                func(*Part, Feed) error
}

// WriteRows writes the partition's files. The rows of one folder must come together.
func (a *Attempt) WriteRows(e Encoding, feed Feed) error {
	t := a.Target
	if t.Fingerprints {
		feed = Fingerprinted(feed, e.Type, &a.Fingerprint)
	}
	if t.Committed {
		return feed(func(batch.Batch) error { return nil })
	}
	if e.Folder == nil && t.PartBytes == 0 && !t.SkipsEmpty {
		return a.Write("", e.Ending, e.Compression, func(part *Part) error { return e.Fill(part, feed) })
	}
	return EachFile(feed, e.Folder, func(file File) error {
		ending := e.Ending
		if t.PartBytes > 0 {
			ending = fmt.Sprintf("-%05d%s", len(a.Receipts), ending)
		}
		return a.Write(file.Key, ending, e.Compression, func(part *Part) error { return e.Fill(part, file.Feed(part)) })
	})
}

// Fingerprinted returns a feed that adds to a fingerprint all the rows that it passes.
func Fingerprinted(feed Feed, t *batch.Type, fingerprint *load.Fingerprint) Feed {
	return func(add func(batch.Batch) error) error {
		return feed(func(rows batch.Batch) error {
			fingerprint.Add(t, rows)
			return add(rows)
		})
	}
}

// Write has fill write one file in a subfolder, which may be empty. It fails if the save has ended.
func (a *Attempt) Write(subfolder, ending, compression string, fill func(*Part) error) error {
	name := path.Join(subfolder, partName(a.Partition, a.Partitions)+a.Target.Tag+ending+Compressions[compression])
	file, ticket, err := a.create(name)
	if err != nil {
		return err
	}
	bytes, err := WritePart(file, compression, a.Target.PartBytes, fill)
	a.Bytes += bytes
	if err == nil {
		a.Receipts = append(a.Receipts, Receipt{Name: name, Ticket: ticket()})
	}
	return err
}

func (a *Attempt) create(name string) (file connector.FileWriter, ticket func() string, err error) {
	system, folder, err := a.Files.System(a.Target.Folder)
	if err != nil {
		return nil, nil, err
	}
	if uploads, ok := system.(connector.UploadSystem); ok {
		return uploads.Upload(a.Files.Context, path.Join(folder, name))
	}
	staged := fmt.Sprintf("attempt-%d-%d", a.ID, len(a.Receipts))
	if file, err = system.Create(a.Files.Context, path.Join(folder, attemptsName, staged)); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the save has ended, or this executor does not share the driver's file system: %w", err)
	}
	return file, func() string { return staged }, err
}

// partName pads all of a save's numbers to one width, so that the order of names is the order of partitions.
func partName(partition, partitions int) string {
	return fmt.Sprintf("part-%0*d", max(5, len(strconv.Itoa(partitions-1))), partition)
}
