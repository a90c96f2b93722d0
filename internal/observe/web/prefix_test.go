package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"testing"

	"github.com/flint/flint/internal/observe/web"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestAssetsAndRedirectsStayUnderAProxysPrefix(t *testing.T) {
	site, err := web.Listen("127.0.0.1", 0, 0, "")
	proctest.Must(t, err)
	defer site.Close()
	mux := web.NewMux()
	for _, path := range []string{"/{$}", "/jobs/{$}", "/stages/{stage}/{attempt}"} {
		mux.Handle("GET "+path, web.Pages(func(*http.Request) *web.Page { return nil }))
	}
	site.Serve(mux)
	target, err := url.Parse(site.URL())
	proctest.Must(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/team/flint", httputil.NewSingleHostReverseProxy(target)))
	defer proxy.Close()

	script := regexp.MustCompile(`src="([^"]+)"`)
	for _, path := range []string{"/", "/jobs/", "/jobs", "/stages/1/0", "/stages/a%2Fb/0"} {
		response, err := http.Get(proxy.URL + "/team/flint" + path)
		proctest.Must(t, err)
		document, err := io.ReadAll(response.Body)
		proctest.Must(t, err)
		proctest.Must(t, response.Body.Close())
		match := script.FindSubmatch(document)
		if match == nil {
			t.Fatalf("%s gives %s", path, document)
		}
		address, err := response.Request.URL.Parse(string(match[1]))
		proctest.Must(t, err)
		if address.Path != "/team/flint/assets/flint.js" {
			t.Errorf("%s loads %s", path, address)
		}
	}
}
