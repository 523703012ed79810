package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/titan/titan/chaos/check"
	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/report"
)

// The files of a report folder, beside a log for each node.
const (
	historyFile = "history.json"
	ledgerFile  = "ledger.txt"
	textFile    = "report.txt"
	pageFile    = "report.html"
)

// judge checks the history in a folder and writes the reports beside it.
func judge(dir string) (*history.History, []check.Verdict, error) {
	data, err := os.ReadFile(filepath.Join(dir, historyFile))
	if err != nil {
		return nil, nil, err
	}
	h := &history.History{}
	if err := json.Unmarshal(data, h); err != nil {
		return nil, nil, fmt.Errorf("read %s: %w", historyFile, err)
	}
	verdicts := check.All(h)
	var page bytes.Buffer
	return h, verdicts, errors.Join(
		report.HTML(&page, h, verdicts),
		os.WriteFile(filepath.Join(dir, pageFile), page.Bytes(), 0o644),
		os.WriteFile(filepath.Join(dir, textFile), []byte(report.Text(h, verdicts)), 0o644))
}

func checkAgain(dir string) error {
	h, verdicts, err := judge(dir)
	if err != nil {
		return err
	}
	fmt.Print(report.Text(h, verdicts))
	if len(check.Failed(verdicts)) > 0 {
		return errViolation
	}
	return nil
}
