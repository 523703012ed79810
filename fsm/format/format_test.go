package format

import "testing"

type inner struct {
	Old  int  `msgpack:"old"`
	Flag bool `msgpack:"flag,omitempty" format:"3"`
}

type embedded struct {
	Text string `msgpack:"text,omitempty" format:"2"`
}

type outer struct {
	embedded `msgpack:",inline"`
	Names    []string `msgpack:"names,omitempty" format:"2"`
	Limit    *int     `msgpack:"limit,omitempty" format:"2"`
	Parts    []*inner `msgpack:"parts"`
	Newer    *inner   `msgpack:"newer,omitempty" format:"2"`
	Derived  *inner   `msgpack:"-"`
	private  *inner
}

func TestLeastNamesTheNewestFieldThatIsSet(t *testing.T) {
	flagged := &inner{Flag: true}
	for name, c := range map[string]struct {
		value outer
		want  Need
	}{
		"only old fields":        {outer{Parts: []*inner{{Old: 1}, nil}}, Need{1, ""}},
		"an empty list":          {outer{Names: []string{}}, Need{1, ""}},
		"what is not stored":     {outer{Derived: flagged, private: flagged}, Need{1, ""}},
		"a pointer to zero":      {outer{Limit: new(int)}, Need{2, "limit"}},
		"the first of two":       {outer{embedded: embedded{Text: "x"}, Names: []string{"a"}}, Need{2, "text"}},
		"one deep in a list":     {outer{Names: []string{"a"}, Parts: []*inner{{}, flagged}}, Need{3, "flag"}},
		"one inside a newer one": {outer{Newer: flagged}, Need{3, "flag"}},
	} {
		if got := Least(&c.value); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestATypeThatWouldLeakIntoAnEarlierFormatIsRefused(t *testing.T) {
	for name, value := range map[string]any{
		"always written": struct {
			A int `msgpack:"a" format:"2"`
		}{},
		"no number": struct {
			A int `msgpack:"a,omitempty" format:"two"`
		}{},
		"a map": struct {
			A map[string]int `msgpack:"a"`
		}{},
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s went unnoticed", name)
				}
			}()
			Least(value)
		}()
	}
}
