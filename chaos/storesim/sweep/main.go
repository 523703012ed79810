// Command sweep runs seeds of the store's simulator, and exits with 1 at the
// first that fails. docs/testing.md describes it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/chaos/storesim"
)

func main() {
	seed := flag.Uint64("seed", 0, "run this one seed, and print its trace")
	first := flag.Uint64("first", 1, "the first seed of a sweep")
	seeds := flag.Uint64("seeds", 200, "the number of seeds in a sweep")
	flag.Parse()
	trace := io.Discard
	if *seed != 0 {
		first, *seeds, trace = seed, 1, os.Stdout
	}
	if err := sweep(*first, *seeds, trace); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func sweep(first, seeds uint64, trace io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "titan-storesim-")
	if err != nil {
		return err
	}
	defer os.Remove(dir)
	d, err := disk.Mount(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	began, counts := time.Now(), storesim.Counts{}
	for seed := first; seed < first+seeds; seed++ {
		if err := storesim.Run(d, dir, seed, counts, trace); err != nil {
			return fmt.Errorf("seed %d failed after %s: %w\n  replay: go run ./chaos/storesim/sweep -seed %[1]d", seed, time.Since(began).Round(time.Millisecond), err)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%10d  %s\n", counts[what], what)
	}
	fmt.Printf("%d seeds of the store from %d in %s: none failed\n", seeds, first, time.Since(began).Round(time.Millisecond))
	return nil
}
