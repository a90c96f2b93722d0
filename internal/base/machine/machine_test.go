package machine

import (
	"math"
	"path"
	"testing"
	"testing/fstest"
)

const (
	unified = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	// A container without a cgroup namespace sees its whole path, and has only its own group mounted.
	dockerV1 = "40 30 0:31 /docker/ab /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n" +
		"41 30 0:32 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n" +
		"42 30 0:33 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
	hybrid = "40 30 0:31 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n" +
		"41 30 0:32 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n" +
		"42 30 0:33 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
	noLimitV1 = "9223372036854771712"
	none      = math.MaxInt64
	allCores  = 64
)

type files map[string]string // by their paths in /sys/fs/cgroup

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		name, groups, mounts string
		files                files
		memory               int64
		cores                int
	}{
		{"no cgroups, as on macOS", "", "", nil, none, allCores},
		{"v2 with no limit", "0::/a", unified, files{"a/memory.max": "max", "a/cpu.max": "max 100000"}, none, allCores},
		{"v2 in a container", "0::/", unified, files{"memory.max": "5000", "cpu.max": "250000 100000"}, 5000, 3},
		{"v2 with tighter groups above", "0::/slice/pod/own", unified, files{
			"slice/memory.max": "3000", "slice/pod/memory.max": "max", "slice/pod/own/memory.max": "9000",
			"slice/pod/cpu.max": "200000 50000", "slice/pod/own/cpu.max": "800000 100000", "slice/other/memory.max": "1",
		}, 3000, 4},
		{"v2 with a soft limit", "0::/a", unified, files{"a/memory.max": "9000", "a/memory.high": "7000"}, 7000, allCores},
		{"a fraction of a core", "0::/", unified, files{"cpu.max": "10000 100000"}, none, 2},
		{"more cores than there are", "0::/", unified, files{"cpu.max": "9900000 100000"}, none, allCores},
		{"a colon in the group", "0::/cri:ab", unified, files{"cri:ab/memory.max": "10"}, 10, allCores},
		{"a group outside the namespace", "0::/../b", unified, files{"memory.max": "10", "../b/memory.max": "20"}, none, allCores},
		{"a space in the mount point", "0::/", `1 0 0:1 / /sys/fs/cgroup/a\040b rw - cgroup2 none rw`, files{"a b/memory.max": "10"}, 10, allCores},
		{"v1 in a container", "5:cpuset:/x\n4:memory:/docker/ab\n3:cpu,cpuacct:/docker/ab", dockerV1, files{
			"memory/memory.limit_in_bytes": "6000", "cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000",
		}, 6000, 3},
		{"v1 with a limit out of sight", "4:memory:/docker/ab", dockerV1, files{
			"memory/memory.limit_in_bytes": noLimitV1, "memory/memory.stat": "rss 1\nhierarchical_memory_limit 4000\nhierarchical_memsw_limit 5",
		}, 4000, allCores},
		{"v1 with another group mounted", "4:memory:/docker/abc", dockerV1, files{"memory/memory.limit_in_bytes": "6000"}, none, allCores},
		{"v1 with no limit", "4:memory:/\n1:cpu:/\n0::/", hybrid, files{
			"memory/memory.limit_in_bytes": noLimitV1, "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000",
		}, none, allCores},
		{"v1 beside v2, with tighter groups above", "4:memory:/a/b\n1:cpu:/c/d\n0::/e", hybrid, files{
			"memory/a/memory.limit_in_bytes": "2000", "memory/a/b/memory.limit_in_bytes": noLimitV1,
			"cpu/c/cpu.cfs_quota_us": "500000", "cpu/c/cpu.cfs_period_us": "100000",
			"cpu/c/d/cpu.cfs_quota_us": "-1", "cpu/c/d/cpu.cfs_period_us": "100000",
		}, 2000, 5},
		{"odd files", "0::/\nnonsense", unified + "short - line\n", files{"memory.max": "lots", "cpu.max": "100000 0"}, none, allCores},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups + "\n")}, "proc/self/mountinfo": {Data: []byte(c.mounts)}}
		for name, text := range c.files {
			root[path.Join("sys/fs/cgroup", name)] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if l := readLimits(root); l.bytes() != c.memory || l.coresOf(allCores) != c.cores {
			t.Errorf("%s: got %d bytes and %d cores, want %d and %d", c.name, l.bytes(), l.coresOf(allCores), c.memory, c.cores)
		}
	}
}
