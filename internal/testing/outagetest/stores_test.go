//go:build integration

package outagetest

import (
	"context"
	"database/sql"
	"maps"
	"math/rand/v2"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/flint/flint"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/internal/testing/faultproxy"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
	"github.com/flint/flint/sqlsink"
	_ "github.com/flint/flint/storage/hdfs"
	_ "github.com/flint/flint/storage/s3"
)

// store is a real server, which all jobs share.
type store struct {
	name   string
	kinds  []kind
	faults []fault
	notes  string // a local folder, for what tasks tell the test

	// A store of files has these. The application prepares and checks, with no proxy and with the default patience.
	root   string
	direct *flint.Context
	// A database has this instead.
	pool *sql.DB

	// connect gives a new lane its proxies, and returns the settings that lead through them.
	connect func(l *lane, class laneClass) map[string]string
	classes []laneClass // besides plainLane

	mu   sync.Mutex
	idle map[laneClass][]*lane
	// turns has a lock for each of classes, since there is only one lane of each.
	turns map[laneClass]*sync.Mutex
}

// lane is an application with proxies of its own. It runs one job after another, so one job's outage strikes no other.
type lane struct {
	sc *flint.Context
	db sqlsink.Database

	s3      *faultproxy.S3
	watched []*faultproxy.TCP // whose requests are counted, unless s3 counts them
	struck  []*faultproxy.TCP
	names   []string // an error must have one of them
}

type laneClass string

const (
	plainLane    laneClass = "plain"
	clusterLane  laneClass = "cluster"  // its executor is a process, which each job kills once
	dataNodeLane laneClass = "DataNode" // its outages strike the DataNodes, and not the NameNode
)

func (s *store) chooseLane(random *rand.Rand) laneClass {
	const oneIn = 10
	if at := random.IntN(oneIn); at < len(s.classes) {
		return s.classes[at]
	}
	return plainLane
}

func (s *store) takeLane(t *testing.T, class laneClass) (l *lane, release func()) {
	turn := s.turns[class]
	if turn == nil {
		turn = new(sync.Mutex)
	}
	turn.Lock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle[class]) == 0 {
		s.idle[class] = append(s.idle[class], s.newLane(t, class))
	}
	l = s.idle[class][0]
	s.idle[class] = s.idle[class][1:]
	return l, func() {
		defer turn.Unlock()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.idle[class] = append(s.idle[class], l)
	}
}

// impatient scales the waits down, so that a call gives up after about 50 ms of refusals, or after 6 s of silence.
var impatient = map[string]string{
	"spark.task.maxFailures":  "3",
	"flint.task.retryWait":    "10ms",
	"flint.sql.outageTimeout": "50ms",

	"spark.hadoop.fs.s3a.attempts.maximum":           "0",
	"spark.hadoop.fs.s3a.retry.limit":                "2",
	"spark.hadoop.fs.s3a.retry.interval":             "8ms",
	"spark.hadoop.fs.s3a.retry.throttle.limit":       "3",
	"spark.hadoop.fs.s3a.retry.throttle.interval":    "4ms",
	"spark.hadoop.fs.s3a.connection.request.timeout": "2s",
	"spark.hadoop.fs.s3a.connection.timeout":         "2s",

	"spark.hadoop.dfs.client.failover.max.attempts":      "3",
	"spark.hadoop.dfs.client.failover.sleep.base.millis": "8",
	"spark.hadoop.dfs.client.retry.window.base":          "8",
	"spark.hadoop.dfs.client.socket-timeout":             "2000",
	"spark.hadoop.ipc.client.rpc-timeout.ms":             "2000",
}

func (s *store) newLane(t *testing.T, class laneClass) *lane {
	l := new(lane)
	settings := maps.Clone(impatient)
	maps.Copy(settings, s.connect(l, class))
	if s.root != "" {
		settings["spark.checkpoint.dir"] = s.root + "/checkpoints"
	}
	master := "local[2]"
	if class == clusterLane {
		master = "local-cluster[1,2,256]"
	}
	l.sc = newContext(t, master, settings)
	return l
}

func newContext(t *testing.T, master string, settings map[string]string) *flint.Context {
	conf := flint.NewConf().SetMaster(master).Set("spark.local.dir", proctest.LocalDir(t)).Set("spark.log.level", "OFF")
	for key, value := range settings {
		conf.Set(key, value)
	}
	sc, err := flint.NewContext(context.WithoutCancel(t.Context()), conf)
	proctest.Must(t, err)
	t.Cleanup(func() {
		if err := sc.Close(); err != nil {
			t.Error(err)
		}
	})
	return sc
}

var networkFaults = []fault{refused, cut, frozen, lostAnswer}

// startStores starts the servers, and puts the jobs' input in each.
func startStores(t *testing.T) []*store {
	proctest.Must(t, mysql.SetLogger(new(mysql.NopLogger))) // it would print each broken connection
	stores := []*store{
		startS3(t),
		startHDFS(t),
		startDatabase(t, "PostgreSQL", "pgx", servers.PostgreSQL(t)),
		startDatabase(t, "MariaDB", "mysql", servers.MariaDB(t)),
	}
	for _, s := range stores {
		s.notes = t.TempDir()
		s.idle = map[laneClass][]*lane{}
		s.classes = append(s.classes, clusterLane)
		s.turns = map[laneClass]*sync.Mutex{}
		for _, class := range s.classes {
			s.turns[class] = new(sync.Mutex)
		}
		if s.pool != nil {
			proctest.Must(t, s.makeTable(t.Context(), "input", "PRIMARY KEY", newRows))
			continue
		}
		input := flint.Parallelize(s.direct, newRows, flint.Partitions(partitions))
		proctest.Must(t, jsonl.Save(t.Context(), input, s.root+"/input"))
	}
	return stores
}

func startS3(t *testing.T) *store {
	const endpoint = "spark.hadoop.fs.s3a.endpoint"
	direct := servers.S3(t)
	servers.MakeBucket(t, direct, "outages")
	s := &store{name: "S3", kinds: fileKinds, root: "s3://outages", direct: newContext(t, "local[8]", direct)}
	s.faults = slices.Concat(networkFaults, slices.Sorted(maps.Keys(s3Faults)))
	s.connect = func(l *lane, _ laneClass) map[string]string {
		l.s3 = faultproxy.NewS3(t, direct)
		settings := l.s3.Settings()
		network := faultproxy.NewTCP(t, strings.TrimPrefix(settings[endpoint], "http://"))
		l.struck = []*faultproxy.TCP{network}
		l.names = []string{network.Addr(), s.root}
		settings[endpoint] = "http://" + network.Addr()
		return settings
	}
	return s
}

func startHDFS(t *testing.T) *store {
	const host = "127.0.0.2"
	cluster := servers.StartHDFS(t, 1, host)
	// With a name service, all lanes have the same paths, as an Iceberg table needs.
	through := func(nameNode string) map[string]string {
		return map[string]string{
			"spark.hadoop.dfs.nameservices":                   "outages",
			"spark.hadoop.dfs.ha.namenodes.outages":           "0",
			"spark.hadoop.dfs.namenode.rpc-address.outages.0": nameNode,
			"spark.hadoop.dfs.replication":                    "1",
		}
	}
	s := &store{name: "HDFS", kinds: fileKinds, faults: networkFaults, root: "hdfs://outages/jobs", classes: []laneClass{dataNodeLane}}
	s.direct = newContext(t, "local[8]", through(cluster.NameNodes[0]))
	s.connect = func(l *lane, class laneClass) map[string]string {
		nameNode := faultproxy.NewTCP(t, cluster.NameNodes[0])
		settings := through(nameNode.Addr())
		l.watched = []*faultproxy.TCP{nameNode}
		l.struck = l.watched
		l.names = []string{"NameNode at " + nameNode.Addr()}
		if class == dataNodeLane {
			// Only a client that goes by the DataNode's host name reaches this proxy.
			settings["spark.hadoop.dfs.client.use.datanode.hostname"] = "true"
			_, port, _ := net.SplitHostPort(cluster.DataNodes[0])
			dataNode := faultproxy.NewTCPAt(t, net.JoinHostPort(host, port), cluster.DataNodes[0])
			l.struck = []*faultproxy.TCP{dataNode}
			l.names = []string{dataNode.Addr()}
		}
		return settings
	}
	return s
}

func startDatabase(t *testing.T, name, driver string, server *servers.Database) *store {
	pool, err := sql.Open(driver, server.Source)
	proctest.Must(t, err)
	t.Cleanup(func() { pool.Close() })
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(server.Source)
	s := &store{name: name, kinds: databaseKinds, faults: networkFaults, pool: pool}
	s.connect = func(l *lane, _ laneClass) map[string]string {
		proxy := faultproxy.NewTCP(t, address)
		l.db = sqlsink.Database{Driver: driver, Source: strings.Replace(server.Source, address, proxy.Addr(), 1)}
		l.watched = []*faultproxy.TCP{proxy}
		l.struck = l.watched
		l.names = []string{"database at " + proxy.Addr()}
		return nil
	}
	return s
}
