package schema

import (
	"fmt"
	"regexp"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/flint/flint/internal/files/columns"
)

// term is a partition as Spark's PARTITIONED BY has it, such as days(ts) or bucket(16, id).
var term = regexp.MustCompile(`(?i)^\s*(?:(identity|year|month|day|hour)s?\s*\(|(bucket|truncate)\s*\(\s*(\d+)\s*,)(.*)\)\s*$`)

// notInAvro matches what a partition field's name cannot have, since the library writes it to manifests as it is.
var notInAvro = regexp.MustCompile(`^\d|\W`)

// Spec returns the partitions that some terms describe.
func Spec(terms []string, s *ice.Schema) (ice.PartitionSpec, error) {
	var fields []ice.PartitionOption
	for _, text := range terms {
		field, err := partitionField(text, s)
		if err != nil {
			return ice.PartitionSpec{}, fmt.Errorf("PartitionBy has %q: %w", text, err)
		}
		fields = append(fields, field)
	}
	return ice.NewPartitionSpecOpts(fields...)
}

func partitionField(text string, s *ice.Schema) (ice.PartitionOption, error) {
	name, column := "identity", text
	switch match := term.FindStringSubmatch(text); {
	case match != nil && match[1] != "":
		name, column = match[1], match[4]
	case match != nil:
		name, column = match[2]+"["+match[3]+"]", match[4]
	case strings.Contains(text, "("):
		return nil, fmt.Errorf("write a column, year(c), month(c), day(c), hour(c), bucket(N, c) or truncate(N, c)")
	}
	transform, err := ice.ParseTransform(strings.ToLower(name))
	if err != nil {
		return nil, err
	}
	source, err := findColumn(strings.TrimSpace(column), s)
	if err != nil {
		return nil, err
	}
	if !transform.CanTransform(source.Type) {
		return nil, fmt.Errorf("the column is of type %v, which cannot be partitioned by %v", source.Type, transform)
	}
	target, err := ice.GeneratePartitionFieldName(s, ice.PartitionField{SourceIDs: []int{source.ID}, Transform: transform})
	return ice.AddPartitionFieldBySourceID(source.ID, notInAvro.ReplaceAllString(target, "_"), transform, s, nil), err
}

// findColumn takes a name as the formats match it, or the path of a column within structs.
func findColumn(path string, s *ice.Schema) (field ice.NestedField, err error) {
	field.Type = &ice.StructType{FieldList: s.Fields()}
	for name := range strings.SplitSeq(path, ".") {
		var fields []ice.NestedField
		var names []string
		if parent, isStruct := field.Type.(*ice.StructType); isStruct {
			fields = parent.FieldList
		}
		for _, f := range fields {
			names = append(names, f.Name)
		}
		at, err := columns.Column{Name: name}.Find(names)
		if at < 0 {
			err = fmt.Errorf("the struct has no %s", columns.Missing(path, names))
		}
		if err != nil {
			return field, err
		}
		field = fields[at]
	}
	return field, nil
}
