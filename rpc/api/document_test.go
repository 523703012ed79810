package api

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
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

func TestEnumsHoldEveryConstantOfTheirTypes(t *testing.T) {
	paths, err := filepath.Glob("../../spec/*.go")
	if err != nil {
		t.Fatal(err)
	}
	declared := map[string][]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(gotoken.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if constant, ok := node.(*ast.ValueSpec); ok && len(constant.Values) == 1 {
				name, typed := constant.Type.(*ast.Ident)
				if literal, ok := constant.Values[0].(*ast.BasicLit); ok && typed {
					declared[name.Name] = append(declared[name.Name], literal.Value)
				}
			}
		}
	}
	for of, values := range enums {
		var listed []string
		for _, value := range values {
			if value != "" {
				listed = append(listed, strconv.Quote(value.(string)))
			}
		}
		if !slices.Equal(listed, declared[of.Name()]) {
			t.Errorf("%s: the document lists %s, and spec declares %s", of, listed, declared[of.Name()])
		}
	}
}
