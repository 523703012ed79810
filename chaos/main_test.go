package main

import (
	"slices"
	"testing"
)

func TestSeedsAndServers(t *testing.T) {
	c, _, err := parse([]string{"-seed", "4-6", "-servers", "3,5", "-releases", "mixed,this"})
	if err != nil || !slices.Equal(c.seeds, []uint64{4, 5, 6}) || c.servers[4%2] != 5 || c.servers[5%2] != 3 || c.mixed[4%2] || !c.mixed[5%2] {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, args := range [][]string{
		{"-seed", "6-4"}, {"-seed", "x"}, {"-seed", "1-"}, {"-seed", "0-100000"},
		{"-servers", "4"}, {"-duration", "0s"}, {"-parallel", "0"}, {"-network", "host"}, {"-releases", "old"}, {"stray"},
	} {
		if _, _, err := parse(args); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}
