package machine

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

var unlimited = math.Inf(1)

// readLimits reads both versions of cgroups from a root file system. A file that is missing or odd sets no limit.
func readLimits(root fs.FS) limits {
	l := limits{memory: unlimited, cores: unlimited}
	groups, mounts := readText(root, "/proc/self/cgroup"), readText(root, "/proc/self/mountinfo")
	for _, dir := range groupFolders(groups, mounts, "") {
		// Above memory.high a process is not killed, but it is slowed to a crawl.
		l.memory = min(l.memory, parseLimit(readText(root, dir+"/memory.max")), parseLimit(readText(root, dir+"/memory.high")))
		quota, period, _ := strings.Cut(readText(root, dir+"/cpu.max"), " ")
		l.cores = min(l.cores, parseQuota(quota, period))
	}
	for _, dir := range groupFolders(groups, mounts, "memory") {
		// The statistics have the limits of the groups that a container cannot see, too.
		_, inherited, _ := strings.Cut(readText(root, dir+"/memory.stat"), "hierarchical_memory_limit ")
		inherited, _, _ = strings.Cut(inherited, "\n")
		l.memory = min(l.memory, parseLimit(readText(root, dir+"/memory.limit_in_bytes")), parseLimit(inherited))
	}
	for _, dir := range groupFolders(groups, mounts, "cpu") {
		l.cores = min(l.cores, parseQuota(readText(root, dir+"/cpu.cfs_quota_us"), readText(root, dir+"/cpu.cfs_period_us")))
	}
	return l
}

func readText(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, strings.TrimPrefix(path.Clean(name), "/"))
	return strings.TrimSpace(string(text))
}

// parseLimit takes "max", -1 and all else that is not a positive number as no limit.
func parseLimit(text string) float64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n <= 0 {
		return unlimited
	}
	return float64(n)
}

// parseQuota returns the cores that a quota of CPU time in each period amounts to.
func parseQuota(quota, period string) float64 {
	length := parseLimit(period)
	if length == unlimited {
		return unlimited
	}
	return parseLimit(quota) / length
}

// groupFolders returns the folders of the process's group and of those above it, as far as they are mounted.
// controller names a hierarchy of version 1, or is empty for the single one of version 2.
func groupFolders(groups, mounts, controller string) (folders []string) {
	group, found := groupOf(groups, controller)
	if !found {
		return nil
	}
	for line := range strings.Lines(mounts) {
		top, mountPoint, found := parseMount(line, controller)
		if !found {
			continue
		}
		// A mount shows only what is below its top, which in a container is often the container's own group.
		below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(top, "/")+"/")
		if !inside || slices.Contains(strings.Split(below, "/"), "..") {
			continue
		}
		for dir := path.Clean(below); dir != "." && dir != "/"; dir = path.Dir(dir) {
			folders = append(folders, path.Join(mountPoint, dir))
		}
		folders = append(folders, mountPoint)
	}
	return folders
}

// groupOf finds a group's path in /proc/self/cgroup, whose lines are NUMBER:CONTROLLERS:PATH.
func groupOf(groups, controller string) (group string, found bool) {
	for line := range strings.SplitSeq(groups, "\n") {
		fields := strings.SplitN(line, ":", 3)
		if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), controller) {
			return fields[2], true
		}
	}
	return "", false
}

// parseMount reads a line of /proc/self/mountinfo, if it mounts the controller's hierarchy. Its fields are
//
//	ID PARENT DEVICE TOP MOUNT-POINT ... - TYPE SOURCE OPTIONS
func parseMount(line, controller string) (top, mountPoint string, found bool) {
	before, after, _ := strings.Cut(line, " - ")
	mount, system := strings.Fields(before), strings.Fields(after)
	if len(mount) < 5 || len(system) < 2 {
		return "", "", false
	}
	kind, options := system[0], strings.Split(system[len(system)-1], ",")
	if kind == "cgroup2" && controller == "" || kind == "cgroup" && slices.Contains(options, controller) {
		unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
		return unescape(mount[3]), unescape(mount[4]), true
	}
	return "", "", false
}
