package spec

import "time"

// Duration is written as 90s, 1h30m, 2d or a bare number of seconds.
type Duration time.Duration
