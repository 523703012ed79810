package client_test

import (
	"log"
	"os"
	"testing"

	"github.com/titan/titan/internal/testcluster"
)

// TestMain gives the examples a real cluster.
func TestMain(m *testing.M) {
	url, stop, err := testcluster.Dev()
	if err != nil {
		log.Fatal(err)
	}
	defer stop()
	if err := os.Setenv("TITAN_SERVER", url); err != nil {
		panic(err)
	}
	m.Run()
}
