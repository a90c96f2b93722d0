package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

var errEndlessListing = errors.New("the store says that the listing goes on, but not where")

// pages yields a listing's pages, with their keys decoded. Any page may be empty, and still not be the last.
func (b *bucket) pages(ctx context.Context, in sdk.ListObjectsV2Input) iter.Seq2[*sdk.ListObjectsV2Output, error] {
	in.Bucket = b.name
	in.EncodingType = types.EncodingTypeUrl // XML cannot carry every character of a key
	return func(yield func(*sdk.ListObjectsV2Output, error) bool) {
		for {
			page, err := b.page(ctx, &in)
			if !yield(page, err) || err != nil || !aws.ToBool(page.IsTruncated) {
				return
			}
			next := aws.ToString(page.NextContinuationToken)
			if next == "" || next == aws.ToString(in.ContinuationToken) {
				yield(nil, errEndlessListing)
				return
			}
			in.ContinuationToken = &next
		}
	}
}

func (b *bucket) page(ctx context.Context, in *sdk.ListObjectsV2Input) (page *sdk.ListObjectsV2Output, err error) {
	err = b.caller.Do(ctx, func() (err error) {
		page, err = b.client.ListObjectsV2(ctx, in)
		if err == nil && page.IsTruncated == nil && page.Name == nil {
			return errBrokenAnswer // the SDK takes an answer without a body for an empty folder
		}
		return err
	})
	if err != nil || page.EncodingType != types.EncodingTypeUrl {
		return page, err
	}
	var keys []*string
	for _, o := range page.Contents {
		keys = append(keys, o.Key)
	}
	for _, folder := range page.CommonPrefixes {
		keys = append(keys, folder.Prefix)
	}
	for _, key := range keys {
		if *key, err = url.QueryUnescape(*key); err != nil {
			return nil, fmt.Errorf("the store lists a key that it has not encoded as it says: %w", err)
		}
		// SeaweedFS's token is the page's last key, which it does not encode. With the damaged one it would skip keys.
		if strings.Map(throughXML, *key) == aws.ToString(page.NextContinuationToken) {
			page.NextContinuationToken = key
		}
	}
	return page, nil
}

// throughXML returns what becomes of a character in XML.
func throughXML(c rune) rune {
	if c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF {
		return utf8.RuneError
	}
	return c
}

// hasKeys reports whether any key lies in a folder.
func (b *bucket) hasKeys(ctx context.Context, folder string) (bool, error) {
	for page, err := range b.pages(ctx, sdk.ListObjectsV2Input{Prefix: aws.String(prefixOf(folder)), MaxKeys: aws.Int32(1)}) {
		if err != nil {
			return false, err
		}
		if len(page.Contents) > 0 {
			return true, nil
		}
	}
	return false, nil
}

// ReadDir leaves out the objects that only mark a folder. An object with content whose key is also a prefix
// is listed as a file, before the folder of the same name.
func (b *bucket) ReadDir(ctx context.Context, p string) ([]fs.DirEntry, error) {
	prefix := prefixOf(p)
	// Some stores repeat a folder on each page that has keys of it.
	files, folders := map[string]info{}, map[string]bool{}
	for page, err := range b.pages(ctx, sdk.ListObjectsV2Input{Prefix: &prefix, Delimiter: aws.String("/")}) {
		if err != nil {
			return nil, b.explain("list", p, err)
		}
		for _, folder := range page.CommonPrefixes {
			if rest := strings.TrimPrefix(*folder.Prefix, prefix); rest != "" {
				folders[nameOf(strings.TrimSuffix(rest, "/"))] = true
			}
		}
		for _, o := range page.Contents {
			segment, _, isFolder := strings.Cut(strings.TrimPrefix(*o.Key, prefix), "/")
			name := nameOf(segment)
			if isFolder { // some stores list the marker of an empty folder as an object
				folders[name] = true
			} else if segment != "" {
				files[name] = info{name: name, size: aws.ToInt64(o.Size), modified: aws.ToTime(o.LastModified), etag: o.ETag}
			}
		}
	}
	return entriesOf(files, folders), nil
}

func entriesOf(files map[string]info, folders map[string]bool) (entries []fs.DirEntry) {
	for name, file := range files {
		isMarker := file.size == 0 && (folders[name] || strings.HasSuffix(name, emrMarker))
		if !isMarker {
			entries = append(entries, fs.FileInfoToDirEntry(file))
		}
	}
	for name := range folders {
		entries = append(entries, fs.FileInfoToDirEntry(info{name: name, mode: fs.ModeDir}))
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Type(), b.Type()))
	})
	return entries
}
