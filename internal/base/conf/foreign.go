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

// secretWords is Spark's rule for what must not be shown, and a password in a URL.
var secretWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)secret|password|token|access[._]?key|encryption[._-]?key|credential|://[^/@:]*:[^/@]*@`)
})

// Redact returns a setting's value as it may be shown.
func Redact(key, text string) string {
	if secretWords().MatchString(key) || secretWords().MatchString(text) {
		return "(redacted)"
	}
	return text
}
