package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/flint/flint/internal/observe/web"
)

// hosts serves a table of host-1 to host-250, of which every tenth is lost, and returns it as the query asks.
func hosts(t *testing.T, query string) *web.Table {
	t.Helper()
	pages := web.Pages(func(*http.Request) *web.Page {
		table := web.NewTable("none", "Host", "State", "Free memory")
		for i := 1; i <= 250; i++ {
			state := "ALIVE"
			if i%10 == 0 {
				state = "LOST"
			}
			table.Add(web.Text(fmt.Sprint("host-", i)), web.State(state), web.Bytes(int64(i%100)<<16))
		}
		return &web.Page{Sections: []web.Section{{Table: table.Browsable("hosts")}}}
	})
	answer := httptest.NewRecorder()
	pages(answer, httptest.NewRequest(http.MethodGet, "/?draw&"+query, nil))
	var page web.Page
	if err := json.Unmarshal(answer.Body.Bytes(), &page); err != nil {
		t.Fatal(err)
	}
	return page.Sections[0].Table
}

func TestTheAddressChoosesTheRows(t *testing.T) {
	for query, want := range map[string]string{
		"hosts.size=3":                                "1 2 3",
		"hosts.size=3&hosts.page=2":                   "4 5 6",
		"hosts.size=3&hosts.page=9223372036854775807": "250",
		"hosts.size=3&hosts.sort=-host":               "250 249 248",
		"hosts.size=3&hosts.sort=-free-memory":        "99 199 98",
		"hosts.size=3&hosts.state=LOST":               "10 20 30",
		"hosts.filter=HOST-24+lost":                   "240",
		"hosts.filter=host-2&hosts.state=lost&hosts.sort=-host&hosts.size=2&hosts.page=2": "230 220",
		"hosts.state=asleep":        "",
		"hosts.size=2&other.page=2": "1 2",
	} {
		var got []string
		for _, row := range hosts(t, query).Rows {
			got = append(got, strings.TrimPrefix(row[0].Text, "host-"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, not %s", query, got, want)
		}
	}
}

func TestATableSaysWhatPartItShows(t *testing.T) {
	view := hosts(t, "hosts.filter=host-1&hosts.state=alive").View
	states := []web.StateCount{{State: "alive", Count: 100}, {State: "lost", Count: 11}}
	if view.Total != 250 || view.Matches != 100 || view.Pages != 1 || !slices.Equal(view.States, states) {
		t.Errorf("got %+v", view)
	}
}

func TestABadAddressGivesTheDefaultAndSaysSo(t *testing.T) {
	for query, want := range map[string]string{
		"hosts.sort=colour": `no column "colour"`,
		"hosts.sort=-":      `no column "-"`,
		"hosts.page=-1":     "hosts.page must be",
		"hosts.size=0":      "hosts.size must be",
		"hosts.size=lots":   `not "lots"`,
	} {
		table := hosts(t, query)
		if !strings.Contains(table.View.Problem, want) || len(table.Rows) != 100 || table.Rows[0][0].Text != "host-1" {
			t.Errorf("%s gives %d rows and %+v", query, len(table.Rows), table.View)
		}
	}
}
