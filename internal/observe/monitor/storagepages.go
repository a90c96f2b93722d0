package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

func (m *Monitor) storagePage(*http.Request) *web.Page {
	table := web.NewTable(noCache, "RDD", "Made by", "Level", "Partitions cached", "Executors", "In memory", "On disk")
	for _, r := range m.app.CachedRDDs() {
		u := r.Usage("")
		table.Add(idCell(r.ID), m.rddLink(r), web.Text(r.Level.String()), cachedShare(r, u),
			web.Count(len(r.Distribution())), web.Bytes(u.Memory), web.Bytes(u.Disk))
	}
	return &web.Page{Title: "Storage", Subtitle: m.cacheMoment(), Sections: []web.Section{{Table: table.Browsable("rdds")}}}
}

// cacheMoment says, of an application that does not go on, that its cache is shown as it last was.
func (m *Monitor) cacheMoment() string {
	if m.goesOn() {
		return ""
	}
	return cacheAtLastEvent
}

func rddName(r *status.CachedRDD) string {
	return cmp.Or(human.Call(r.Name, r.Site), fmt.Sprint("RDD ", r.ID))
}

func (m *Monitor) rddLink(r *status.CachedRDD) web.Cell {
	return m.link(rddName(r), "/storage/%d", r.ID)
}

func cachedShare(r *status.CachedRDD, u status.Usage) web.Cell {
	if r.Partitions == 0 { // no event has described the RDD
		return web.Count(u.Partitions)
	}
	return web.Share(int64(u.Partitions), int64(r.Partitions), human.Count(u.Partitions)+" / "+human.Count(r.Partitions))
}

// executorNamed is executorCell for an id that may be of no known executor.
func (m *Monitor) executorNamed(id string) web.Cell {
	if x := m.app.Executor(id); x != nil {
		c := m.executorCell(x)
		c.More = nil
		return c
	}
	return web.Text(id)
}

func (m *Monitor) rddPage(request *http.Request) *web.Page {
	r := m.app.Cached[number(request, "rdd")]
	if r == nil {
		return &web.Page{Title: "Not cached", Sections: []web.Section{{Note: rddNotCached}}}
	}
	u := r.Usage("")
	facts := []web.Fact{
		fact("Level", web.Text(r.Level.String())),
		fact("Partitions cached", cachedShare(r, u)),
		fact("In memory", web.Bytes(u.Memory)),
		fact("On disk", web.Bytes(u.Disk)),
	}
	return &web.Page{Title: fmt.Sprintf("RDD %d: %s", r.ID, r.Name), Subtitle: r.Site, Sections: []web.Section{
		{Note: m.cacheMoment(), Facts: facts},
		{Title: "By executor", Table: m.distributionTable(r)},
		{Title: "Partitions", Table: m.placementListing().Table(request.URL.Query(), r.Placements())},
	}}
}

func (m *Monitor) distributionTable(r *status.CachedRDD) *web.Table {
	table := web.NewTable("", "Executor", "Host", "Partitions", "In memory", "On disk")
	distribution := r.Distribution()
	for _, id := range slices.SortedFunc(maps.Keys(distribution), web.CompareNames) {
		executor, u := m.executorNamed(id), distribution[id]
		table.Add(executor, web.Text(executor.Hint), web.Count(u.Blocks), web.Bytes(u.Memory), web.Bytes(u.Disk))
	}
	return table.Browsable("executors")
}

func (m *Monitor) placementListing() web.Listing[status.Placement] {
	holders := func(p status.Placement) web.Cell {
		c := m.executorNamed(p.Executors[0])
		for _, id := range p.Executors[1:] {
			c.More = append(c.More, m.executorNamed(id))
		}
		return c
	}
	return web.Listing[status.Placement]{ID: "partitions", Columns: []web.Column[status.Placement]{
		{Name: "Partition", Cell: func(p status.Placement) web.Cell { return idCell(p.Partition) }},
		{Name: "Executors", Cell: holders},
		{Name: "In memory", Cell: func(p status.Placement) web.Cell { return web.Bytes(p.Memory) }},
		{Name: "On disk", Cell: func(p status.Placement) web.Cell { return web.Bytes(p.Disk) }},
	}}
}
