package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

func (m *Monitor) poolsPage(*http.Request) *web.Page {
	pools := slices.Clone(m.app.Pools)
	tasks, stages := map[string]int{}, map[string]int{}
	for _, s := range m.app.Stages {
		if s.Started.IsZero() {
			continue
		}
		name := poolOf(s.Pool)
		if !slices.ContainsFunc(pools, func(p event.Pool) bool { return p.Name == name }) {
			pools = append(pools, event.Pool{Name: name, Mode: "FIFO", Weight: 1})
		}
		if m.stageState(s) == status.Active {
			tasks[name] += s.ActiveTasks
			stages[name]++
		}
	}
	table := web.NewTable(noPools, "Pool", "Order within it", "Weight", "Least share", "Active stages", "Share of the slots")
	slots := m.app.Slots()
	for _, p := range pools {
		busy := min(tasks[p.Name], slots) // the others are in executors' queues
		table.Add(web.Text(p.Name), web.Text(p.Mode), web.Count(p.Weight), web.Count(p.MinShare),
			web.Count(stages[p.Name]), web.Share(int64(busy), int64(slots), fmt.Sprint(busy, " / ", slots)))
	}
	mode := strings.ToUpper(cmp.Or(m.app.Setting(conf.SchedulerMode.Name()), "FIFO"))
	return &web.Page{Title: "Pools", Subtitle: schedulerMode(mode), Sections: []web.Section{{Table: table.Browsable("pools")}}}
}
