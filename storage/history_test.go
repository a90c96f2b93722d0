package storage_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/internal/observe/monitor"
	"github.com/flint/flint/internal/testing/proctest"
)

// historyKeepsUp needs more than a flush on S3 and HDFS, whose readers do not see what an open file has been given.
func historyKeepsUp(s store) {
	s.put(".keep", nil)
	settings := map[string]string{"spark.eventLog.enabled": "true", "spark.eventLog.dir": s.root, "flint.eventLog.flushInterval": "200ms"}
	maps.Copy(settings, s.settings)
	sc := flinttest.NewContext(s.T, "local[2]", settings)
	history, err := monitor.History(s.files, s.root)
	proctest.Must(s, err)
	shows := func(path, want string) {
		s.Helper()
		proctest.Eventually(s, path+" has "+want, func() bool {
			answer := httptest.NewRecorder()
			history.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
			return strings.Contains(answer.Body.String(), want)
		})
	}
	page := "/history/" + sc.ApplicationID() + "/?draw"
	// The first job fills more than one part of the log's running copy.
	for _, job := range [][2]string{{strings.Repeat("x", 200<<10), "3"}, {"small", "6"}, {"small", "9"}} {
		_, err := sc.Range(0, 9, 1, flint.Partitions(3)).Count(flint.WithJobDescription(s.Context(), job[0]))
		proctest.Must(s, err)
		shows(page, `"Label":"Tasks done","Text":"`+job[1]+`"`)
	}
	shows("/?draw", `"States":[{"State":"running","Count":1}]`)

	proctest.Must(s, sc.Close())
	shows("/?draw", `"States":[{"State":"succeeded","Count":1}]`)
	shows(page, `"Label":"Application","Text":"succeeded"`)
	shows(page, `"Label":"Tasks done","Text":"9"`)
	if names := s.list(""); !slices.Equal(names, []string{".keep", sc.ApplicationID()}) {
		s.Errorf("the folder has %q", names)
	}
}
