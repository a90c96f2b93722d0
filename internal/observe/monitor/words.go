package monitor

import (
	"fmt"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/event"
)

// The sentences of an application's pages. Titles and labels are where the pages are laid out.

const (
	noJobs           = "No job has started yet. Transformations are lazy: a job starts with an action."
	noStages         = "There is no stage to show."
	noTasksYet       = "No task has started yet."
	noExecutors      = "No executor has joined yet."
	noPools          = "No job has used a pool yet."
	noCache          = "Nothing is cached. An RDD appears here once an action has computed it after Cache or Persist."
	rddNotCached     = "No partition of this RDD is cached now."
	cacheAtLastEvent = "This is the cache as it was at the application's last event."
	noSettings       = "None was set."

	stageSkipped       = "It does not have to run, because its output is there already."
	stageNeverStarted  = "It did not run, because its job ended first."
	endUnknown         = "No event tells how it ended."
	latestOfEachStage  = "These are the latest failures, one for each stage."
	latestOnExecutor   = "These are the latest failures on this executor, one for each stage."
	nothingCachedNow   = "but no partition is cached now"
	graphLegend        = "Each arrow is a shuffle."
	timelineLegend     = "Green succeeded, blue is running, red failed or was lost, grey was killed, and amber is a speculative copy."
	manyShortTasks     = "many short tasks"
	sizeUnknown        = "not known"
	soFar              = "so far"
	textsForgotten     = "no longer remembered"
	profilesHelp       = "A CPU profile takes five seconds. Open profiles with go tool pprof."
	executorsProfiles  = "An executor's are on its own page."
	printsToDriver     = "these executors print to the driver's own output"
	defaultsOfThisTool = "The log holds only the settings that were set. The defaults are those of this version of Flint."
	defaultsUnknown    = "The log holds only the settings that were set."
	onlyKeptTasks      = "This covers only the tasks that are remembered."
	quantilesOfKept    = "These cover only the tasks that are remembered, among which the slowest and the largest abound."
)

var waitReasons = map[event.WaitReason]string{
	event.NoFreeSlot:   "every slot is busy",
	event.ForLocality:  "no free slot is near their data",
	event.ForExclusion: "they are excluded from the free slots",
	event.ForPoolShare: "other jobs or pools come first",
	event.ForCommit:    "another attempt is committing",
	event.ForRetry:     "they failed, and pause before their retries",
}

// forgotten says that a list lacks n things because of a setting's limit, or is empty if it lacks none.
func forgotten(n int, noun, setting string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("This leaves out %s. Raise %s to remember more.", human.Plural(n, noun), setting)
}

func tasksDropped(kept, dropped int) string {
	if kept == 0 {
		return fmt.Sprintf("Its tasks are too old to be remembered. Raise %s to remember more.", conf.RetainedTasks.Name())
	}
	return fmt.Sprintf("Only %s of its %s are remembered: the first, the running, the failed, the slowest and the "+
		"largest. The totals count them all. Raise %s to remember more.",
		human.Count(kept), human.Plural(kept+dropped, "task"), conf.RetainedTasks.Name())
}

func failuresDropped(kept, all int) string {
	switch kept {
	case all:
		return ""
	case 0:
		return fmt.Sprintf("It had %s, too long ago to be remembered.", human.Plural(all, "failure"))
	}
	return fmt.Sprintf("These are %s of its %s: the first and the latest.", human.Count(kept), human.Plural(all, "failure"))
}

func handedBack(launches int) string {
	if launches == 0 {
		return ""
	}
	return fmt.Sprintf("Executors gave back %s unstarted, to be run on a free slot. Those are not listed.",
		human.Plural(launches, "queued task"))
}

func largestPartition(partition int, rows int64, finished bool) string {
	text := fmt.Sprintf("The largest is partition %d, with %s", partition, human.Plural(rows, "row"))
	if !finished {
		return text + " " + soFar + "."
	}
	return text + "."
}

func largestForecast(partition int, share float64, rows int64) string {
	return fmt.Sprintf("The largest is partition %d. It has %.0f%% of the shuffle's bytes, which suggests %s.",
		partition, 100*share, human.Plural(rows, "row"))
}

func unfinishedPartitions(unfinished, all int) string {
	if unfinished == 0 {
		return ""
	}
	return fmt.Sprintf("Not finished: %s of %s. Amber bars are not final.",
		human.Count(unfinished), human.Plural(all, "partition"))
}

func partOfGraph(shown, all int) string {
	if shown == all {
		return ""
	}
	return fmt.Sprintf("These are %s of its %s.", human.Count(shown), human.Plural(all, "stage"))
}

func killQuestion(job int, name string) string { return fmt.Sprintf("Kill job %d (%s)?", job, name) }

func earlierWarnings(n int) string {
	return fmt.Sprintf("This leaves out %s, which the driver's own output has.", human.Plural(n, "earlier warning"))
}

func schedulerMode(mode string) string { return "The scheduler's mode is " + mode + "." }
