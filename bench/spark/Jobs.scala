// Spark's side of the comparison. The script `run` compiles and starts it, and holds the tuning.
//
// Arguments: JOB IN OUT... The job runs once for each OUT, in this one JVM, and prints a RESULT line each time.
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.functions._
import org.apache.spark.{SparkConf, SparkContext}

object Jobs {
  private val partitions = 16

  private lazy val sc = new SparkContext(new SparkConf().setAppName("bench"))
  private lazy val spark = SparkSession.builder().config("spark.sql.shuffle.partitions", partitions.toLong).getOrCreate()

  private val jobs = Map[String, (String, String) => Unit](
    "wordcount-rdd" -> { (in, out) =>
      sc.textFile(in).flatMap(_.split(" ")).map((_, 1L)).reduceByKey(_ + _, partitions)
        .map { case (word, count) => s"$word\t$count" }.saveAsTextFile(out)
    },
    "wordcount-dataframe" -> { (in, out) =>
      spark.read.text(in).select(explode(split(col("value"), " ")).as("word")).groupBy("word").count()
        .select(concat_ws("\t", col("word"), col("count").cast("string"))).write.text(out)
    },
    // The first ten characters of a generated line are its key, so this orders the lines.
    "sort-rdd" -> { (in, out) =>
      sc.textFile(in).map(_.splitAt(10)).sortByKey(numPartitions = partitions)
        .map { case (key, rest) => key + rest }.saveAsTextFile(out)
    },
    "sort-dataframe" -> { (in, out) => spark.read.text(in).orderBy("value").write.text(out) },
  )

  private def cpuNanos = ProcessHandle.current.info.totalCpuDuration.get.toNanos

  def main(args: Array[String]): Unit = {
    val job = jobs(args(0))
    val context = sc
    try {
      for (out <- args.drop(2)) {
        val (cpu, wall) = (cpuNanos, System.nanoTime)
        job(args(1), out)
        println(s"RESULT wall_ns=${System.nanoTime - wall} cpu_ns=${cpuNanos - cpu}")
      }
    } finally context.stop()
  }
}
