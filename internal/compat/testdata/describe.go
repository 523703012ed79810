package cli

// The tests of internal/compat add this file to the command line's package, in
// this tree and in the release's. The program then describes itself and exits.
// Its help would not do: that hides some flags, and the types of all.

import (
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/titan/titan/rpc/api"
	"github.com/titan/titan/spec"
)

func init() {
	var usage []string
	var visit func(c *cobra.Command, prefix string)
	visit = func(c *cobra.Command, prefix string) {
		// An alias serves as well as a name, so a command may be renamed if it keeps one.
		for _, name := range append([]string{c.Name()}, c.Aliases...) {
			path := prefix + name
			usage = append(usage, path)
			describe := func(f *pflag.Flag) {
				value := " VALUE"
				if f.NoOptDefVal != "" {
					value = ""
				}
				usage = append(usage, path+" --"+f.Name+value)
				if f.Shorthand != "" {
					usage = append(usage, path+" -"+f.Shorthand+" for --"+f.Name)
				}
			}
			c.InitDefaultVersionFlag()
			c.LocalFlags().VisitAll(describe)
			c.InheritedFlags().VisitAll(describe)
			for _, child := range c.Commands() {
				visit(child, path+" ")
			}
		}
	}
	visit((&shell{stdout: io.Discard, stderr: io.Discard, release: "dev"}).root(), "")

	document := httptest.NewRecorder()
	api.New(api.Config{}).Public().ServeHTTP(document, httptest.NewRequest("GET", "http://localhost/openapi.json", nil))
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{
		"Usage": usage, "OpenAPI": json.RawMessage(document.Body.Bytes()), "Schema": json.RawMessage(spec.WorkflowSchema()),
	}); err != nil {
		panic(err)
	}
	os.Exit(0)
}
