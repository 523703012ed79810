package disk

import "os"

// flush leaves it all to the sync, as macOS cannot write a part of a file.
func flush(*os.File, int64, int64) error { return nil }

func uncache(*os.File) {}
