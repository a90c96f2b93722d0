//go:build integration

package monitor_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
)

// control is an expression for the first link or button whose text begins with text.
func control(text string) string {
	return fmt.Sprintf("[...document.querySelectorAll('a, button, summary')].find(e => e.innerText.startsWith(%q))", text)
}

// point moves the mouse onto a control, and returns where that is.
func (b browser) point(text string) (x, y float64) {
	b.Helper()
	b.holds(control(text))
	place := must(chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf(`(e => {
		e.scrollIntoView({block: 'nearest'});
		const box = e.getClientRects()[0];
		return [box.x + 5, box.y + box.height / 2];
	})(%s)`, control(text)))))
	b.do(chromedp.MouseEvent("mouseMoved", place[0], place[1]))
	return place[0], place[1]
}

// awaitUpdates waits until the page has had n more answers from the server.
func (b browser) awaitUpdates(n int) {
	b.Helper()
	b.holds("(performance.clearResourceTimings(), true)")
	b.holds(fmt.Sprintf("performance.getEntriesByType('resource').filter(r => r.name.endsWith('draw')).length >= %d", n))
}

// notices waits for a notice with a text, within the window.
func (b browser) notices(id, text string) {
	b.Helper()
	b.holds(fmt.Sprintf(`(e => !e.hidden && e.innerText.includes(%q) && e.getBoundingClientRect().top >= 0 &&
		e.getBoundingClientRect().bottom <= innerHeight + 1)(document.getElementById(%q))`, text, id))
}

// prefixingProxy serves a site under a prefix. While the lock is held it leaves requests unanswered, as a stopped
// process does.
func prefixingProxy(t *testing.T, site string) (root string, stall *sync.RWMutex) {
	stall = new(sync.RWMutex)
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(site)))
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.StripPrefix("/team/flint", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stall.RLock()
		defer stall.RUnlock()
		forward.ServeHTTP(w, r)
	})))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/team/flint/", stall
}

// The parts share a browser, which is slow to start.
func TestIntegrationUsingThePages(t *testing.T) {
	shared := newBrowser(t)
	shared.do(chromedp.EmulateViewport(1200, 600))
	for name, test := range map[string]func(browser){
		"updates take nothing away":          updatesTakeNothingAway,
		"a stage of 100,000 tasks":           aHugeStageIsBrowsed,
		"from a failure to its log, proxied": aFailureLeadsToItsLog,
		"a server that hangs or goes":        aServerHangsAndGoes,
	} {
		t.Run(name, func(t *testing.T) { test(browser{t, shared.ctx}) })
	}
}

func updatesTakeNothingAway(b browser) {
	sc, _ := start(b.T, "local[2]", nil)
	run := func(description string) {
		must(numbers(sc, 1).Count(flint.WithJobDescription(b.Context(), description)))
	}
	for i := range 40 {
		run(fmt.Sprintf("step %d of 40", i))
	}
	b.do(chromedp.Navigate(sc.WebURL()))
	b.shows("step 39 of")

	// A selection stays, and its table says that it waits, while the rest of the page goes on.
	b.holds("(scrollTo(0, 800), getSelection().selectAllChildren(" + control("step 25 of") + "), true)")
	run("the first newcomer")
	b.shows("Jobs succeeded\n41")
	b.holds("getSelection().toString() == 'step 25 of 40' && document.querySelector('#jobs').dataset.held")
	b.holds("(getSelection().removeAllRanges(), true)")
	b.shows("the first newcomer")
	b.holds("scrollY == 800 && !document.querySelector('[data-held]')")

	// A click that spans an update, in which a new row has come, reaches the link that it began on.
	x, y := b.point("step 25 of")
	b.do(chromedp.MouseEvent("mousePressed", x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	run("the second newcomer")
	b.awaitUpdates(2)
	b.do(chromedp.MouseEvent("mouseReleased", x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.shows("Job 25: step 25 of 40")
	b.holds("(history.back(), true)")
	b.shows("Jobs succeeded")
	b.do(chromedp.MouseEvent("mouseMoved", 1, 1))
	b.shows("the second newcomer")
	b.holds("scrollY == 800")

	// So does a filter that is being typed.
	b.holds("(document.querySelector('input').focus(), true)")
	b.do(chromedp.KeyEvent("new"))
	b.shows("1–2 of 2 that match, among 42")
	b.do(chromedp.KeyEvent("comer first"))
	b.shows("1–1 of 1 that match")
	b.holds("location.search == '?jobs.filter=newcomer+first'")
}

func aHugeStageIsBrowsed(b browser) {
	sc, _ := start(b.T, "local[2]", map[string]string{
		"spark.eventLog.enabled": "false", "spark.scheduler.listenerbus.eventqueue.capacity": "1000000",
	})
	must(numbers(sc, 100_000).Count(b.Context()))
	awaitColumn(b.T, sc.WebURL()+"/", "jobs", "State", "succeeded")

	b.do(chromedp.Navigate(sc.WebURL() + "/stages/0/0"))
	b.shows("1–100 of 100,000")
	opened := must(chromedp.Run(b.ctx, chromedp.Evaluate[float64]("performance.getEntriesByName('drawn')[0].startTime")))
	b.Logf("the page was drawn %.0f ms after its address was asked for", opened)
	b.look("huge")

	firstPartitionIs := func(partition int) {
		b.Helper()
		b.holds(fmt.Sprintf("document.querySelector('#tasks tbody tr').cells[1].innerText == '%d'", partition))
	}
	b.holds("([...document.querySelectorAll('#tasks th a')][1].click(), true)")
	firstPartitionIs(99_999)
	b.press("Next")
	firstPartitionIs(99_899)
	b.holds("location.search == '?tasks.sort=-partition&tasks.page=2'")
	b.do(chromedp.Reload())
	firstPartitionIs(99_899)
	b.holds("(history.back(), true)")
	firstPartitionIs(99_999)
}

func aFailureLeadsToItsLog(b browser) {
	sc, _ := start(b.T, cluster, nil)
	failing := working(numbers(sc, 1), func(*flint.TaskContext, int) time.Duration {
		fmt.Fprintln(os.Stderr, "the last words of a task")
		panic("boom")
	})
	description := "A description that goes on for much longer than a column is wide, with_a_word_" + strings.Repeat("long", 14)
	if _, err := failing.Count(flint.WithJobDescription(b.Context(), description)); err == nil {
		b.Fatal("the job succeeded")
	}
	root, _ := prefixingProxy(b.T, sc.WebURL())
	b.do(chromedp.Navigate(root + "jobs"))
	b.shows("A description", "4 failed")
	b.holds("(e => e.scrollWidth <= e.clientWidth)(document.querySelector('#jobs .scroll'))")
	b.look("long")
	b.press("4 failed")
	b.press("Stage 0. Partition 0, attempt 3")
	b.look("failed-job")
	b.press("All failures of stage 0")
	b.press("Partition 0, attempt 0")
	b.shows("monitor_test.aFailureLeadsToItsLog")
	b.holds("[...document.links].every(a => a.pathname.startsWith('/team/flint/'))")
	b.press("The log of executor")
	b.holds("location.pathname.endsWith('/log') && document.body.innerText.includes('the last words of a task')")
}

func aServerHangsAndGoes(b browser) {
	port := proctest.FreePort(b.T)
	sc, _ := start(b.T, "local", map[string]string{"spark.ui.port": port, "spark.app.name": "the first"})
	startCount(b.Context(), working(numbers(sc, 1), always(time.Hour)))
	root, stall := prefixingProxy(b.T, sc.WebURL())
	b.do(chromedp.EmulateViewport(1200, 300))
	defer b.do(chromedp.EmulateViewport(1200, 600))
	b.do(chromedp.Navigate(root + "jobs/0"))
	b.holds("!" + control("Kill this job") + ".disabled && (scrollTo(0, 200), scrollY > 0)")

	func() {
		stall.Lock()
		defer stall.Unlock()
		b.notices("offline", "busy, stopped or hung")
		b.shows("was running")
		b.holds(control("Kill this job") + ".disabled")
	}()
	b.holds("document.querySelector('#offline').hidden && !" + control("Kill this job") + ".disabled")

	b.do(chromedp.Navigate(sc.WebURL() + "/jobs/0"))
	b.shows("running")
	proctest.Must(b, sc.Close())
	b.notices("offline", "may have ended")
	b.look("gone")

	next, _ := start(b.T, "local", map[string]string{"spark.ui.port": port, "spark.app.name": "the second"})
	ended := startCount(b.Context(), working(numbers(next, 1), always(time.Hour)))
	b.notices("notice", "now shows the second")
	b.holds("document.querySelector('header').innerText.includes('the second') && document.querySelector('#offline').hidden")
	b.do(chromedp.Navigate(root))
	b.holds("window.confirm = () => true")
	b.press("Kill")
	b.shows("Jobs cancelled\n1")
	if err := <-ended; !errors.Is(err, context.Canceled) {
		b.Errorf("the job got %v", err)
	}
}
