package bundle

import (
	"strconv"
	"testing"

	"github.com/titan/titan/spec"
)

func TestScriptCacheAnswersWithoutTheArchiveAndStaysBounded(t *testing.T) {
	var c ScriptCache
	c.add("h", firstLines{byFile: map[string][]byte{"e.sh": []byte("#!/bin/bash -e")}})
	w := &spec.Workflow{Jobs: []spec.Job{{File: "e.sh"}}}
	if got := c.Warnings("h", nil, w); len(got) != 1 {
		t.Errorf("a known hash gave %v", got)
	}
	if got := c.Warnings("other", nil, w); len(got) != 0 || len(c.byHash) != 2 {
		t.Errorf("another hash gave %v, and the cache has %d bundles", got, len(c.byHash))
	}
	for _, size := range []int{1, maxCachedBytes / 3, maxCachedBytes + 1} {
		for i := range 2 * maxCachedBundles {
			if c.add(strconv.Itoa(size+i), firstLines{bytes: size}); len(c.byHash) > maxCachedBundles || c.bytes > maxCachedBytes {
				t.Fatalf("the cache has %d bundles and %d bytes", len(c.byHash), c.bytes)
			}
		}
	}
}
