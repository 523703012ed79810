package credentials

import (
	"encoding/json"
	"slices"
	"strings"
)

// MinMaskedPart is the length from which a secret is masked in keys and inside
// values. A shorter one turns up in ordinary words, so only a value that equals it is.
const MinMaskedPart = 8

const (
	maskText = "***"
	// As in a job's log, the lines of a secret are masked on their own too, but not
	// those so short that ordinary text would match.
	minMaskedLine  = 16
	maxMaskedLines = 128
)

// Mask hides secrets in text that people read. The zero Mask hides nothing.
type Mask struct {
	// patterns are masked wherever they stand, and short ones as whole values. Both are sorted.
	patterns, short []string
}

// Mask returns one for sealed secrets. It leaves out any that k cannot open,
// since no job was given those.
func (k *Keyring) Mask(sealed [][]byte) Mask {
	var patterns, short []string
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
		if len(secret) < MinMaskedPart {
			short = append(short, secret)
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
	slices.Sort(short)
	return Mask{slices.Compact(patterns), short}
}

// Text replaces each stretch that secrets cover with three stars.
func (m Mask) Text(text string) string {
	if m.isShort(text) {
		return maskText
	}
	return hide(text, m.cover(text))
}

func (m Mask) isShort(text string) bool {
	_, found := slices.BinarySearch(m.short, strings.TrimSpace(text))
	return found
}

// Pair masks a line KEY=VALUE, in which a secret may take in the equals sign.
func (m Mask) Pair(key, value string) (shownKey, shownValue string) {
	shownKey, shownValue = key, value
	if covered := m.cover(key + "=" + value); covered != nil {
		shownKey, shownValue = hide(key, covered[:len(key)]), hide(value, covered[len(key)+1:])
	}
	if m.isShort(value) {
		shownValue = maskText
	}
	return shownKey, shownValue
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
