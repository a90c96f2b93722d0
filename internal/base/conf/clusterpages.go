package conf

import "time"

// The settings of a standalone cluster's pages, and of executors' output.
var (
	MasterPublicURL = String("spark.ui.reverseProxyUrl", "",
		"Master: the address at which browsers reach its pages, if that is a proxy's. Links that lead to it from elsewhere use it.").
		DefaultDoc("the address on which its pages listen")
	HistoryServerURL = String("spark.master.ui.historyServerUrl", "",
		"Master: the address of `flint history`, to which it links the applications that write an event log.")
	FormerWorkerLifetime = Duration("flint.master.formerWorkerLifetime", 24*time.Hour, time.Second,
		"Master: how long it lists a worker that was lost or stopped.").Min(0)

	LabelOutput = Choice("flint.executor.labelOutput", "auto", []string{"auto", "always", "never"},
		"Under `local-cluster`, begin each line that an executor prints with its id. "+
			"`auto` leaves standard output as it is unless that is a terminal, because another program may read it.")
)
