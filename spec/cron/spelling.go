package cron

import (
	"regexp"
	"strings"
)

var (
	fullNames = map[int][]string{
		month:     {"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"},
		dayOfWeek: {"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"},
	}
	longName    = regexp.MustCompile(`[A-Za-z]{4,}`)
	lastWeekday = regexp.MustCompile(`(?i)^(\d|[a-z]{3})L$`)
)

// normalizeField writes a field in the spelling that the parser takes: friday as fri,
// and 5L as 5#L. It leaves all else as it is.
func normalizeField(place int, field string) string {
	parts := strings.Split(field, ",")
	for i, part := range parts {
		parts[i] = longName.ReplaceAllStringFunc(part, func(word string) string {
			for _, name := range fullNames[place] {
				if strings.HasPrefix(name, strings.ToLower(word)) {
					return word[:3]
				}
			}
			return word
		})
		if place == dayOfWeek {
			parts[i] = lastWeekday.ReplaceAllString(parts[i], "$1#L")
		}
	}
	return strings.Join(parts, ",")
}

// fieldForms says what each field takes. The parser's own errors speak of its code.
var fieldForms = [fieldCount]string{
	second:     "0 to 59, as in *, 30, 0,30, 10-20 or */15",
	minute:     "0 to 59, as in *, 30, 0,30, 10-20 or */15",
	hour:       "0 to 23, as in *, 6, 6,18, 9-17 or */2",
	dayOfMonth: "1 to 31, as in *, 1, 1,15, 1-7 or */2, or L for the last",
	month:      "1 to 12 or JAN to DEC, as in *, 6, JAN,JUL, 4-9 or */3",
	dayOfWeek:  "0 to 7 or SUN to SAT, as in *, 5, SAT,SUN or MON-FRI; TUE#2 is the second Tuesday and FRI#L the last Friday",
}
