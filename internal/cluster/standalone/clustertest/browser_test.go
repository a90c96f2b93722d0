//go:build integration && linux

package clustertest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

var screenshots = flag.String("screenshots", "", "a folder to save the pages in")

type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	servers.Install(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.ExecPath("chromium"),
		chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s shows:\n%s", b.address(), b.text("document.body.innerText"))
		}
	})
	return b
}

func (b browser) open(address string) {
	b.Helper()
	proctest.Must(b, chromedp.Do(b.ctx, chromedp.Navigate(address)))
}

// text returns the value of an expression, or nothing while a page is being loaded.
func (b browser) text(expression string) string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	return text
}

func (b browser) address() string { return b.text("location.href") }

func (b browser) holds(expression string) {
	b.Helper()
	proctest.Eventually(b, expression, func() bool {
		if b.text("!!("+expression+")") == "true" {
			return true
		}
		time.Sleep(40 * time.Millisecond) // or the questions would keep the browser from drawing
		return false
	})
}

func (b browser) shows(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.holds(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

// reloadsUntil is shows for a page that does not keep itself up to date.
func (b browser) reloadsUntil(text string) {
	b.Helper()
	const reloadSoon = "void (window.reload ??= setTimeout(() => location.reload(), 1000))"
	b.holds(fmt.Sprintf("document.body.innerText.includes(%q) || %s", text, reloadSoon))
}

// rows is an expression for the tables' rows that have all of some texts.
func rows(texts ...string) string {
	list, _ := json.Marshal(texts) // strings always can be
	return fmt.Sprintf("[...document.querySelectorAll('tbody tr')].filter(r => %s.every(t => r.innerText.includes(t)))", list)
}

func (b browser) showsRow(texts ...string) {
	b.Helper()
	b.holds(rows(texts...) + ".length")
}

// click clicks the link or button whose text starts with label, in a row that has a text or, without one, anywhere.
func (b browser) click(row, label string) {
	b.Helper()
	places := "[document]"
	if row != "" {
		places = rows(row)
	}
	b.activate(fmt.Sprintf("%s.flatMap(p => [...p.querySelectorAll('a, button')]).find(e => e.innerText.startsWith(%q))", places, label))
}

func (b browser) clickLinkTo(path string) {
	b.Helper()
	b.activate(fmt.Sprintf("[...document.links].find(e => e.href.endsWith(%q))", path))
}

// activate clicks an element once it is there. It agrees to a button's question, and waits until a link has led away.
func (b browser) activate(element string) {
	b.Helper()
	b.holds("(e => e && (window.left = e.tagName == 'A', window.confirm = () => true, e.click(), true))(" + element + ")")
	b.holds("!window.left")
}

// look checks that the page fits a wide and a narrow window and shows no text as markup, and saves it if that was asked for.
func (b browser) look(name string) {
	b.Helper()
	for _, window := range []struct {
		scheme string
		width  int64
	}{{"dark", 400}, {"light", 1200}} {
		proctest.Must(b, chromedp.Do(b.ctx, chromedp.EmulateViewport(window.width, 500)))
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: window.scheme}}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media)
		proctest.Must(b, err)
		b.holds("document.documentElement.scrollWidth <= innerWidth && !document.querySelector('main b')")
		if *screenshots != "" {
			image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			proctest.Must(b, err)
			proctest.Must(b, os.WriteFile(filepath.Join(*screenshots, name+"-"+window.scheme+".png"), image, 0o644))
		}
	}
}
