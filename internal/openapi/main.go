// Command openapi prints the OpenAPI document that a server would serve, for
// tools that generate code from it.
package main

import (
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/titan/titan/rpc/api"
)

func main() {
	answer := httptest.NewRecorder()
	api.New(api.Config{}).Public().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost/openapi.json", nil))
	if answer.Code != http.StatusOK {
		log.Fatalf("got %d: %s", answer.Code, answer.Body)
	}
	if _, err := answer.Body.WriteTo(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
