package hdfs

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/retry"
)

// checksumChunk is how many bytes have a checksum of their own. A block holds whole chunks.
const checksumChunk = 512

// settings has what Flint takes from Hadoop's configuration, with the defaults of Hadoop 3.4.
type settings struct {
	// These two are 0 to leave the choice to the NameNode.
	replication int
	blockSize   int64

	nameNodes, dataNodes retry.Dialer

	failover    retry.Policy // no NameNode is active
	notReady    retry.Policy // the active one is starting, or is in safe mode
	replicating retry.Policy // it has not yet heard of a file's previous block
	unreadable  retry.Policy // no DataNode gives a block
	logLevel    slog.Level
}

// closing waits for the NameNode to hear of a file's last block, for about two minutes. Nearly every file meets that
// wait, so it starts far shorter than Hadoop's 400 ms.
var closing = retry.Policy{Retries: 36, Base: time.Millisecond, Cap: 5 * time.Second}

func readSettings(all hadoopconf.HadoopConf, logLevel slog.Level) (*settings, error) {
	r := settingsReader{all: all}
	base := r.millis("dfs.client.failover.sleep.base.millis", 500)
	longest := r.millis("dfs.client.failover.sleep.max.millis", 15_000)
	socket := r.millis("dfs.client.socket-timeout", 60_000)
	window := r.millis("dfs.client.retry.window.base", 3_000)
	s := &settings{
		replication: r.number("dfs.replication", 0, 1),
		blockSize:   r.blockSize("dfs.blocksize"),
		nameNodes: retry.Dialer{
			Connect: r.millis("ipc.client.connect.timeout", 20_000),
			Silence: r.millis("ipc.client.rpc-timeout.ms", 120_000),
		},
		dataNodes: retry.Dialer{Connect: socket, Silence: socket},
		// As in Hadoop, the first pause is already twice the base.
		failover: r.policy("dfs.client.failover.max.attempts", 15, 2*base, longest),
		notReady: r.policy("dfs.client.retry.max.attempts", 10, 2*base, longest),
		replicating: r.policy("dfs.client.block.write.locateFollowingBlock.retries", 5,
			r.millis("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", 400),
			r.millis("dfs.client.block.write.locateFollowingBlock.max.delay.ms", 60_000)),
		unreadable: r.policy("dfs.client.max.block.acquire.failures", 3, window, 4*window),
		logLevel:   logLevel,
	}
	s.failover.FirstAtOnce = true
	// The first retry only asks where the block is now, which also shows at once if the file is gone.
	s.unreadable.FirstAtOnce = true
	s.unreadable.Retries++
	return s, errors.Join(r.errs...)
}

// settingsReader gathers the errors of all the values that it reads.
type settingsReader struct {
	all  hadoopconf.HadoopConf
	errs []error
}

func (r *settingsReader) refuse(key, want string) {
	r.errs = append(r.errs, fmt.Errorf("bad value %q for %s (from spark.hadoop.%[2]s or $HADOOP_CONF_DIR): it must be %s", r.all[key], key, want))
}

func (r *settingsReader) number(key string, def, least int) int {
	text := strings.TrimSpace(r.all[key])
	if text == "" {
		return def
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > math.MaxInt32 {
		r.refuse(key, fmt.Sprintf("a whole number of at least %d", least))
	}
	return n
}

func (r *settingsReader) millis(key string, def int) time.Duration {
	return time.Duration(r.number(key, def, 0)) * time.Millisecond
}

func (r *settingsReader) policy(key string, retries int, base, longest time.Duration) retry.Policy {
	return retry.Policy{Retries: r.number(key, retries, 0), Base: base, Cap: longest, Setting: "spark.hadoop." + key}
}

func (r *settingsReader) blockSize(key string) int64 {
	if strings.TrimSpace(r.all[key]) == "" {
		return 0
	}
	size, err := conf.ParseSize(r.all[key])
	if err != nil || size == 0 || size%checksumChunk != 0 {
		r.refuse(key, fmt.Sprintf("a size such as 128m, and a multiple of %d", checksumChunk))
	}
	return size
}
