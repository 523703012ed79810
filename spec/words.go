package spec

import (
	"fmt"
	"strings"
)

// splitWords splits text at blanks by a shell's rules for quotes and
// backslashes. Nothing else is special: $, #, ; and * stay as they are, which
// the shell-splitting libraries do not all grant.
func splitWords(text string) ([]string, error) {
	var (
		words  []string
		word   strings.Builder
		inWord bool
		quote  byte
	)
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && i+1 < len(text) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`\n", text[i+1]) >= 0):
			if i++; text[i] != '\n' {
				word.WriteByte(text[i])
				inWord = true
			}
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		default:
			word.WriteByte(c)
			inWord = true
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c is not closed: close it, or write the arguments as a list", quote)
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}
