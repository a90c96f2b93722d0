package conf

import "time"

// The settings of a standalone cluster's pages, and of executors' output.
var (
	MasterPublicURL = String("spark.ui.reverseProxyUrl", "",
		"The URL at which browsers reach a standalone master's web pages, if those are behind a proxy. Links to "+
			"the master from other pages use this URL. Set it on the master.").
		DefaultDoc("the address on which its pages listen")
	HistoryServerURL = String("spark.master.ui.historyServerUrl", "",
		"The URL of a `flint history` server. A standalone master's pages link there for each application that "+
			"writes an event log. Set it on the master.")
	FormerWorkerLifetime = Duration("flint.master.formerWorkerLifetime", 24*time.Hour, time.Second,
		"How long a standalone master goes on listing a worker that was lost or stopped.").Min(0)

	LabelOutput = Choice("flint.executor.labelOutput", "auto", []string{"auto", "always", "never"},
		"Whether each line that an executor prints under `local-cluster` begins with the executor's id. `auto` "+
			"labels standard output only when that is a terminal, because another program may be reading the output.")
)
