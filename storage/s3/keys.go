package s3

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// A key may have "", "." or ".." between its slashes, and a path may not. In a path, such a name has standIn before it,
// so the key a//b is the path /a/∕/b. A name that already looks like that gets one more, so no two keys share a path.
const standIn = "∕" // U+2215, the division slash

// emrMarker ends the name of the empty object by which EMR and Hadoop's old connectors mark a folder.
const emrMarker = "_$folder$"

func needsStandIn(name string) bool {
	rest := strings.TrimLeft(name, standIn)
	return rest == "" || rest == "." || rest == ".."
}

// nameOf returns the name in a path of what lies between two of a key's slashes.
func nameOf(segment string) string {
	if needsStandIn(segment) {
		return standIn + segment
	}
	return segment
}

func pathOf(key string) string {
	var p strings.Builder
	for segment := range strings.SplitSeq(key, "/") {
		p.WriteString("/" + nameOf(segment))
	}
	return p.String()
}

func keyOf(p string) *string {
	names := strings.Split(p[1:], "/")
	for i, name := range names {
		if needsStandIn(name) {
			names[i] = strings.TrimPrefix(name, standIn)
		}
	}
	return aws.String(strings.Join(names, "/"))
}

func prefixOf(folder string) string {
	if folder == "/" {
		return ""
	}
	return *keyOf(folder) + "/"
}

// canBeFile reports whether a path has a key other than that of a folder's marker.
func canBeFile(p string) bool { return p != "/" && !strings.HasSuffix(p, "/"+standIn) }
