package filepattern

import "testing"

func TestAKeyWithASlashStaysAKey(t *testing.T) {
	for source, want := range map[string]string{
		"a/raw.csv": "a raw.csv", "a/plots/": "a plots", "a/": "a .", "v1.2/raw.csv": "v1.2 raw.csv", "v1.2/./out": "v1.2 out",
		"a.rows": " ", "a.rows/day": " ", "a": " ",
	} {
		if job, name, isFile := SplitInput(source); job+" "+name != want || isFile != (job != "") {
			t.Errorf("%s: got %q %q %t, want %q", source, job, name, isFile, want)
		}
	}
}

// The state machine refuses added jobs by these answers, so no release may change one.
func TestCouldHold(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"raw.csv", "raw.csv", true}, {"./raw.csv", "raw.csv", true}, {"raw.csv", "raw.txt", false}, {"raw", "raw.csv", false},
		{"out", "out/a/b", true}, {"out/a/b", "out", true}, {"out/a", "out/b", false}, {".", "any", true}, {"a", ".", true},
		{"*.csv", "a.csv", true}, {"*.csv", "a.txt", false}, {"*/a.csv", "d", true}, {"*/a.csv", "d/b.csv", false},
		{"plots/**", "plots", true}, {"plots/**/*.png", "plots/a/b", true}, {"plots/**", "plot", false},
		{"{a,b}.txt", "b.txt", true}, {"{a,b}.txt", "c.txt", false}, {"{a/b,c}", "c", true}, {`a\[1]`, "a[1]", true},
	} {
		if got := CouldHold(c.pattern, c.name); got != c.want {
			t.Errorf("CouldHold(%q, %q) is %t", c.pattern, c.name, got)
		}
	}
}
