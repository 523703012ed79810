// Command titan is the server, the worker and the command line of a Titan cluster.
package main

import (
	"os"

	"github.com/titan/titan/cmd/internal/cli"
	"github.com/titan/titan/worker"
)

// version is set by a release build, with -ldflags "-X main.version=...".
var version string

func main() {
	worker.HelperMain()
	os.Exit(cli.Main(version))
}
