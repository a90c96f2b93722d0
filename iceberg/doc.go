// Package iceberg reads and writes Apache Iceberg tables. Unlike a folder of files, such a table changes in one step,
// so every reader sees a whole snapshot.
//
//	events := iceberg.InFolder(sc, "s3://lake/events")
//	err := iceberg.Create[event](ctx, events, iceberg.PartitionBy("day(Time)"))
//	err = iceberg.Append(ctx, today, events, "2026-03-05")
//	march := iceberg.Read[event](events, format.Where("Time", ">=", "2026-03-01"))
//
// Fields and columns match as package format says, with names in the tag `iceberg:"order_id"`. The table's schema says
// what each column's type is, and a value that does not fit it exactly fails the write. Data files are Parquet.
//
// A table may lie on any file system that the program has registered. Flint reads format versions 1 to 3,
// and writes versions 1 and 2.
package iceberg
