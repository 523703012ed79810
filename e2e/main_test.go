// Package e2e tests Titan from outside, on real server and worker processes.
package e2e

import (
	"testing"

	"github.com/titan/titan/internal/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }
