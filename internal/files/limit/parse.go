package limit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// ceiling keeps sums and small multiples of a limit from overflowing.
const ceiling = 1 << 50

type unit struct {
	suffix string
	bytes  int64
}

// units has the binary ones first, and those from the largest down.
var units = []unit{
	{"TiB", 1 << 40}, {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"B", 1},
	{"TB", 1e12}, {"GB", 1e9}, {"MB", 1e6}, {"KB", 1e3}, {"", 1},
}

// Names returns the name of each limit.
func Names() []string {
	names := make([]string, count)
	for n := range count {
		names[n] = n.String()
	}
	return names
}

// Set applies NAME=VALUE pairs, which commas or spaces separate. Of two for one name the last wins.
func (l *Limits) Set(text string) error {
	for _, pair := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		name, value, _ := strings.Cut(pair, "=")
		n := Name(slices.Index(Names(), name))
		if n < 0 {
			return fmt.Errorf("there is no limit %q", name)
		}
		amount, err := parse(n, value)
		if err != nil {
			return fmt.Errorf("%s cannot be %q: %w", n, value, err)
		}
		l.set[n] = amount
	}
	return nil
}

func parse(n Name, text string) (int64, error) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	i := slices.IndexFunc(units, func(u unit) bool { return strings.EqualFold(u.suffix, text[len(digits):]) })
	amount, err := strconv.ParseInt(digits, 10, 64)
	switch isSize := known[n].unit == ""; {
	case isSize && (err != nil || amount <= 0 || i < 0):
		return 0, errors.New("it takes a whole number above 0, of bytes or with a unit such as MiB or GB")
	case !isSize && (err != nil || amount <= 0 || digits != text):
		return 0, errors.New("it takes a whole number above 0")
	case amount > ceiling/units[i].bytes:
		return 0, fmt.Errorf("the most is %s", format(n, ceiling))
	}
	return amount * units[i].bytes, nil
}

// format spells amount so that parse reads it back.
func format(n Name, amount int64) string {
	if known[n].unit != "" {
		return strconv.FormatInt(amount, 10)
	}
	u := units[slices.IndexFunc(units, func(u unit) bool { return amount%u.bytes == 0 })]
	return strconv.FormatInt(amount/u.bytes, 10) + u.suffix
}

// String returns the values in the form of Set. It has nothing of a run's state, so it can be part of a cache's key.
func (l Limits) String() string {
	pairs := make([]string, count)
	for n := range count {
		pairs[n] = n.String() + "=" + format(n, l.Max(n))
	}
	return strings.Join(pairs, ",")
}
