package spec

import "fmt"

// CheckName refuses a name that a user may not choose. Kind, such as "run" or
// "tenant", is for the message. The error is an *Error.
func CheckName(kind, name string) error {
	if fault := nameFault(name); fault != "" {
		return Errorf(CodeInvalid, "the %s name %s", kind, fault)
	}
	return nil
}

// nameFault says what is wrong with a name, as the end of a sentence about it.
func nameFault(name string) string {
	if name == "" {
		return "is empty"
	}
	for i, r := range name {
		switch {
		case isLetter(r) || isDigit(r):
		case r == '@':
			return fmt.Sprintf("%.60q has an @, which Titan keeps for the names that it makes", name)
		case r != '_' && r != '-' && r != '.':
			return fmt.Sprintf("%.60q has %q: use letters, digits, _, - and . only", name, r)
		case i == 0:
			return fmt.Sprintf("%.60q must start with a letter or a digit", name)
		}
	}
	if len(name) > MaxNameLength {
		return fmt.Sprintf("%.30q... has %d characters, and the limit is %d", name, len(name), MaxNameLength)
	}
	return ""
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
