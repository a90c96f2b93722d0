package conf

import (
	"regexp"
	"sync"
)

// foreignKeys matches Spark's settings for what Flint does not have, such as the JVM, Python, SQL and YARN.
var foreignKeys = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^spark\.(` +
		`(driver|executor)\.((extra|default)(JavaOptions|ClassPath|LibraryPath)|userClassPathFirst)|` +
		`serializer|kryo|jars|memory\.offHeap\.|shuffle\.file\.buffer|` +
		`(sql|streaming|yarn|mesos|python|pyspark|r|plugins|extraListeners|submit\.pyFiles)\b)`)
})
