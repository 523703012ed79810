//go:build !chaos

package daemon

import "time"

// A release has no way to inject faults. See faults_chaos.go.

func clock() func() time.Time { return time.Now }
