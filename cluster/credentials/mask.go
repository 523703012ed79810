package credentials

import (
	"encoding/json"
	"slices"
	"strings"
)

const (
	maskText = "***"
	// As in a job's log, the lines of a secret are masked on their own too, but not
	// those so short that ordinary text would match.
	minMaskedLine  = 16
	maxMaskedLines = 128
)

// Mask hides secrets in text that people read. The zero Mask hides nothing.
type Mask struct{ patterns []string }

// Mask returns one for sealed secrets. It leaves out any that k cannot open,
// since no job was given those.
func (k *Keyring) Mask(sealed [][]byte) Mask {
	var patterns []string
	add := func(text string) {
		// A list for a fan-out is JSON, where quotes and line ends are escaped.
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(text) // a string always encodes
		patterns = append(patterns, text, strings.TrimSuffix(quoted.String()[1:], "\"\n"))
	}
	for _, value := range sealed {
		plain, err := k.Open(value)
		secret := strings.TrimSpace(string(plain))
		if err != nil || secret == "" {
			continue
		}
		add(secret)
		for _, line := range strings.SplitN(secret, "\n", maxMaskedLines) {
			if line = strings.TrimSpace(line); len(line) >= minMaskedLine {
				add(line)
			}
		}
	}
	slices.Sort(patterns)
	return Mask{slices.Compact(patterns)}
}

// Text replaces each stretch that secrets cover with three stars.
func (m Mask) Text(text string) string { return hide(text, m.cover(text)) }

// Pair masks a line KEY=VALUE, in which a secret may take in the equals sign.
func (m Mask) Pair(key, value string) (shownKey, shownValue string) {
	covered := m.cover(key + "=" + value)
	if covered == nil {
		return key, value
	}
	return hide(key, covered[:len(key)]), hide(value, covered[len(key)+1:])
}

// cover marks the bytes that belong to a secret. It returns nil if none does.
func (m Mask) cover(text string) (covered []bool) {
	for _, pattern := range m.patterns {
		for at := 0; ; {
			skip := strings.Index(text[at:], pattern)
			if skip < 0 {
				break
			}
			if covered == nil {
				covered = make([]bool, len(text))
			}
			at += skip
			for end := at + len(pattern); at < end; at++ {
				covered[at] = true
			}
		}
	}
	return covered
}

func hide(text string, covered []bool) string {
	if covered == nil {
		return text
	}
	var shown strings.Builder
	for i := range len(text) {
		if !covered[i] {
			shown.WriteByte(text[i])
		} else if i == 0 || !covered[i-1] {
			shown.WriteString(maskText)
		}
	}
	return shown.String()
}
