package catalog

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	icerest "github.com/apache/iceberg-go/catalog/rest"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint/internal/files/vfs"
)

// rest is a table in a server's catalog.
type rest struct {
	files  vfs.Files
	client icecatalog.Catalog
	name   icetable.Identifier
}

func openREST(files vfs.Files, at Address) (Catalog, error) {
	r := &rest{files: files, name: strings.Split(at.Name, ".")}
	if len(r.name) < 2 || strings.Contains("."+at.Name+".", "..") {
		return nil, errors.New("the name of a table in a catalog is NAMESPACE.TABLE")
	}
	properties := ice.Properties{"type": "rest", "uri": at.URI}
	maps.Copy(properties, at.Properties)
	err := r.patiently(func() (err error) {
		r.client, err = icecatalog.Load(files.Context, "flint", properties)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reach its catalog: %w", err)
	}
	return r, nil
}

// patiently repeats a request that is safe to repeat, for as long as the server seems to be away.
func (r *rest) patiently(request func() error) error {
	for try := 1; ; try++ {
		err := request()
		_, unreached := errors.AsType[net.Error](err)
		// A gateway's own error page is no answer of the catalog's, and comes as a plain ErrRESTError.
		away := unreached || errors.Is(err, icerest.ErrRESTError) && !isRefusal(err)
		if !away || try == mostFailures || !pause(r.files.Context, failurePause, try) {
			return err
		}
	}
}

func (r *rest) Load() (*Table, error) {
	var loaded *icetable.Table
	err := r.patiently(func() (err error) {
		loaded, err = r.client.LoadTable(r.files.Context, r.name)
		return err
	})
	if errors.Is(err, icecatalog.ErrNoSuchTable) || errors.Is(err, icecatalog.ErrNoSuchNamespace) {
		return nil, missingError{}
	}
	if err != nil {
		return nil, err
	}
	io := &fileIO{files: r.files}
	return &Table{Table: icetable.New(r.name, loaded.Metadata(), loaded.MetadataLocation(), io.provide, nil), io: io}, nil
}

func (r *rest) Create(schema *ice.Schema, spec ice.PartitionSpec, properties ice.Properties) error {
	if _, err := r.Load(); !errors.Is(err, missingError{}) {
		return err
	}
	ctx, namespace := r.files.Context, r.name[:len(r.name)-1]
	return r.patiently(func() error {
		// A user may be allowed to make tables and not namespaces, so this error counts only if the table fails too.
		namespaceErr := r.client.CreateNamespace(ctx, namespace, nil)
		_, err := r.client.CreateTable(ctx, r.name, schema,
			icecatalog.WithPartitionSpec(&spec), icecatalog.WithProperties(properties))
		switch {
		case errors.Is(err, icecatalog.ErrTableAlreadyExists):
			return nil
		case errors.Is(err, icecatalog.ErrNoSuchNamespace):
			return errors.Join(err, namespaceErr)
		}
		return err
	})
}

func (r *rest) swap(_ *Table, commit icetable.TableCommit) error {
	_, _, err := r.client.CommitTable(r.files.Context, r.name, commit.Requirements, commit.Updates)
	if errors.Is(err, icetable.ErrCommitFailed) {
		return fmt.Errorf("%w: %w", errMoved, err)
	}
	if isRefusal(err) {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	return err
}

func isRefusal(err error) bool {
	refusals := []error{
		icerest.ErrBadRequest, icerest.ErrForbidden, icerest.ErrUnauthorized, icerest.ErrOAuthError, icecatalog.ErrNoSuchTable,
	}
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

func (*rest) prepareWrite(*Table) error { return nil }
