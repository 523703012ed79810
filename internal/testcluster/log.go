package testcluster

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

const shownLines = 40

var crashStart = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)|http: panic serving`)

// Log returns all that the node has printed, over all its starts.
func (n *Node) Log() string {
	data, _ := os.ReadFile(n.logPath) // there is none before the first start
	return string(data)
}

// WaitLog waits until the node has printed text.
func (n *Node) WaitLog(text string) {
	t := n.cluster.t
	t.Helper()
	Until(t, fmt.Sprintf("%s to print %q", n.Name, text), func() bool { return strings.Contains(n.Log(), text) })
}

// findCrash returns the start of the first panic or race report in a log.
func findCrash(log string) string {
	at := crashStart.FindStringIndex(log)
	if at == nil {
		return ""
	}
	lines := strings.Split(log[at[0]:], "\n")
	return strings.Join(lines[:min(len(lines), 2*shownLines)], "\n")
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
