package web

import (
	"embed"
	"encoding/json"
	"html"
	"net/http"
	"strings"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed assets/page.html
	document string
)

// NewMux returns a mux that serves the pages' scripts and style.
func NewMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	return mux
}

// Pages serves the empty document to a browser, and then to its script what draw gives.
// That is nil for a page that is not there.
func Pages(draw func(*http.Request) *Page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if !query.Has("draw") {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			w.Header().Set("Cache-Control", "no-cache")
			filled := strings.ReplaceAll(document, "{root}", html.EscapeString(rootFrom(r)))
			_, _ = w.Write([]byte(filled)) // only a client that has gone can make it fail
			return
		}
		page := draw(r)
		if page == nil {
			page = NotFound()
		}
		for i, section := range page.Sections {
			if section.Table != nil && section.Table.id != "" {
				page.Sections[i].Table = section.Table.browse(query)
			}
		}
		JSON(w, page)
	}
}

// NotFound returns the page of a thing that is not there. It is live, because the thing may yet come.
func NotFound() *Page {
	return &Page{
		Title:    "Not found",
		Live:     true,
		Owner:    Link("Home", "/"),
		Sections: []Section{{Note: "There is no such thing, or it is too old to be remembered."}},
	}
}

// JSON answers with a value.
func JSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(value) // only a client that has gone can make it fail
}
