"""Has PyIceberg or Spark check the tables that Flint wrote to a REST catalog and to a folder, and write their own.

usage: peers.py pyiceberg|spark CATALOG_URI WAREHOUSE ROWS TABLES
"""
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

tool, uri, warehouse = sys.argv[1:4]
count, tables = int(sys.argv[4]), int(sys.argv[5])


def row(i):
    """Follows the same formulas as mixedRows."""
    some = i % 5 != 0
    return dict(
        id=i, small=i % 7 - 3, ratio=(i - count // 2) / 4 if some else None, ok=i % 3 == 0,
        text="é" * (i % 20) + str(i % 4), city=["Zürich", "a/b=c 100%+", None, ""][i % 4],
        price=Decimal((i % 9 - 4) * 125).scaleb(-2) if some else None,
        wide=Decimal(f"{i - count // 2}000000000000000000.0001"), day=date(1969, 12, 30) + timedelta(days=i % 3),
        at=datetime(1969, 12, 29, tzinfo=timezone.utc) + timedelta(hours=7 * (i % 20), microseconds=i),
        raw=b"\xff" * (i % 20), lists=[[i, None], [], None] if some else None,
        origin=dict(x=i % 2, y=None) if some else None, tags={"a": ["x"] * (i % 3)},
    )


rows = [row(i) for i in range(count)]
# Each holds for row 13, and is answered from partitions and bounds before any row is read.
conditions = dict(id=13, small=3, text=rows[13]["text"], city="a/b=c 100%+", price=Decimal("0.00"), day=date(1969, 12, 31),
                  at=rows[13]["at"], wide=rows[13]["wide"])


def check(name, got, want):
    got = sorted(got, key=lambda r: r["id"])
    assert len(got) == len(want), f"{name} has {len(got)} rows, not {len(want)}"
    for a, b in zip(got, want):
        assert a == b, f"{name}:\n{a}\n{b}"


def pyiceberg():
    import pyarrow as pa
    from pyiceberg.catalog import load_catalog
    from pyiceberg.expressions import EqualTo
    from pyiceberg.table import StaticTable
    from pyiceberg.transforms import BucketTransform, DayTransform
    from pyiceberg.types import LongType, StringType

    def read(table, **options):
        return [{**r, "tags": dict(r["tags"])} for r in table.scan(**options).to_arrow().to_pylist()]

    catalog = load_catalog("rest", uri=uri)
    check("the REST table", read(catalog.load_table("flint.mixed")), rows)
    for n in range(tables):
        table = StaticTable.from_metadata(f"{warehouse}/flint/t{n}")
        check(f"t{n}", read(table), rows)
        for column, value in conditions.items():
            want = [r for r in rows if r[column] == value]
            check(f"t{n} by {column}", read(table, row_filter=EqualTo(column, value)), want)

    schema = catalog.load_table("flint.mixed").schema()
    table = catalog.create_table("flint.pyiceberg", schema)
    table.append(pa.Table.from_pylist(rows[:20], table.schema().as_arrow()))
    table.update_spec().add_field("at", DayTransform()).add_field("id", BucketTransform(2)).commit()
    table.append(pa.Table.from_pylist(rows[20:], table.schema().as_arrow()))
    table.delete("small = 3")
    table.update_schema().rename_column("text", "words").update_column("small", LongType()).delete_column("city").commit()
    table.update_schema().add_column("city", StringType()).commit()


def spark():
    from pyspark.sql import SparkSession, functions

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    for key, value in {
        "extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions", "shuffle.partitions": "1",
        "codegen.wholeStage": "false", "adaptive.enabled": "false",
        "catalog.rest": "org.apache.iceberg.spark.SparkCatalog", "catalog.rest.type": "rest", "catalog.rest.uri": uri,
        "catalog.rest.io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
        "catalog.lake": "org.apache.iceberg.spark.SparkCatalog", "catalog.lake.type": "hadoop",
        "catalog.lake.warehouse": warehouse, "catalog.lake.cache-enabled": "false",
    }.items():
        builder.config("spark.sql." + key, value)
    session = builder.getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    sql = session.sql

    def read(frame):
        got = [r.asDict(recursive=True) for r in frame.collect()]
        return [{**r, "at": r["at"].replace(tzinfo=timezone.utc), "raw": bytes(r["raw"])} for r in got]

    check("the REST table", read(session.table("rest.flint.mixed")), rows)
    for n in range(tables):
        frame = session.table(f"lake.flint.t{n}")
        if n < 2:  # all have the same data files, and a query takes Spark long
            check(f"t{n}", read(frame), rows)
        for column, value in conditions.items():
            frame = frame.where(functions.col(column) == functions.lit(value))
        check(f"t{n} filtered", read(frame), [rows[13]])

    for version in (2, 3):
        name = f"lake.spark.v{version}"
        sql(f"""CREATE TABLE {name} USING iceberg PARTITIONED BY (years(at), city)
            TBLPROPERTIES ('format-version'='{version}', 'write.delete.mode'='merge-on-read', 'write.update.mode'='merge-on-read')
            AS SELECT * FROM rest.flint.mixed""")
        sql(f"DELETE FROM {name} WHERE small = 3")
        sql(f"UPDATE {name} SET ok = NOT ok WHERE id < 10")
        sql(f"ALTER TABLE {name} RENAME COLUMN text TO words")
        sql(f"ALTER TABLE {name} ALTER COLUMN small TYPE bigint")
        sql(f"ALTER TABLE {name} ADD COLUMN note string")
    delete_equal(session, "lake.flint.t0")
    sql("INSERT INTO lake.flint.t1 SELECT * FROM lake.flint.t1 WHERE id = 0")


def delete_equal(session, name):
    """Writes an equality delete by Iceberg's Java library, as Flink does. Spark's SQL writes none."""
    jvm, gateway = session._jvm, session.sparkContext._gateway
    iceberg = jvm.org.apache.iceberg
    table = iceberg.spark.Spark3Util.loadIcebergTable(session._jsparkSession, name)
    names = jvm.java.util.ArrayList()
    names.add("small")
    key = table.schema().select(names)
    ids = gateway.new_array(jvm.int, 1)
    ids[0] = key.columns()[0].fieldId()
    file = iceberg.encryption.EncryptedFiles.plainAsEncryptedOutput(table.io().newOutputFile(table.location() + "/data/equal.parquet"))
    factory = iceberg.data.GenericFileWriterFactory.Builder(table).equalityFieldIds(ids).equalityDeleteRowSchema(key).build()
    writer = factory.newEqualityDeleteWriter(file, table.spec(), None)
    record = iceberg.data.GenericRecord.create(key)
    record.setField("small", 3)
    writer.write(record)
    writer.close()
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit()


dict(pyiceberg=pyiceberg, spark=spark)[tool]()
