package monitor

import (
	"net/http"
	"strings"

	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/web"
)

const (
	diagnosisSubtitle = "Stages are examined while they run, and again when they end. Costs are estimates."
	nothingStandsOut  = "Nothing stands out. Flint looks for skew, slow executors, wasted speculation, poor partition counts, " +
		"spilling, waits for locality or for retries, and repeated work."
	nothingStandsOutYet = "Nothing stands out so far. Skew, slow executors, spilling and waits for retries show while a stage runs. " +
		"Wasted speculation, poor partition counts, waits for locality and repeated work show when it has finished."
)

// findings gives a section of those that keep accepts, or none.
func (m *Monitor) findings(keep func(diagnose.Finding) bool) []web.Section {
	section := web.Section{Title: "Diagnosis"}
	for _, f := range m.doctor.Findings(m.now()) {
		if keep(f) {
			headline := m.link(f.Headline(), "/stages/%d/%d", f.Stage, f.Attempt)
			section.Findings = append(section.Findings, web.Finding{Headline: headline, Evidence: f.Evidence, Fix: f.Fix})
		}
	}
	if section.Findings == nil {
		return nil
	}
	return []web.Section{section}
}

func all(diagnose.Finding) bool { return true }

func (m *Monitor) diagnosisPage(*http.Request) *web.Page {
	page := &web.Page{Title: "Diagnosis", Subtitle: diagnosisSubtitle, Sections: m.findings(all)}
	switch {
	case page.Sections != nil:
		page.Sections[0].Title = ""
	case m.app.Ended.IsZero():
		page.Sections = []web.Section{{Note: nothingStandsOutYet}}
	default:
		page.Sections = []web.Section{{Note: nothingStandsOut}}
	}
	if len(m.app.Warnings) > 0 {
		warnings := web.Section{Title: "Warnings", Alert: strings.Join(m.app.Warnings, "\n")}
		if n := m.app.Forgotten.Warnings; n > 0 {
			warnings.Partial = earlierWarnings(n)
		}
		page.Sections = append(page.Sections, warnings)
	}
	return page
}
