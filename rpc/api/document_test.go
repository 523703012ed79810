package api

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
)

func TestDocumentIsSelfContained(t *testing.T) {
	w := httptest.NewRecorder()
	New(Config{Release: "1.2.3"}).Public().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/openapi.json", nil))
	var document struct {
		Info       struct{ Version string }
		Components struct{ Schemas map[string]json.RawMessage }
	}
	if err := json.Unmarshal(w.Body.Bytes(), &document); err != nil || document.Info.Version != "1.2.3" {
		t.Fatalf("got %.200s: %v", w.Body, err)
	}
	for _, name := range []string{"Submission", "Job", "RunStatus", "Refusal"} {
		if document.Components.Schemas[name] == nil {
			t.Errorf("there is no schema %s", name)
		}
	}
	for _, ref := range regexp.MustCompile(`"\$ref":"(?:#/components/schemas/)?([^"]*)"`).FindAllStringSubmatch(w.Body.String(), -1) {
		if document.Components.Schemas[ref[1]] == nil {
			t.Errorf("%s leads nowhere", ref[0])
		}
	}
	if link := regexp.MustCompile(`https?://\S{0,40}`).FindString(w.Body.String()); link != "" {
		t.Errorf("the document points outside, at %s", link)
	}
}
