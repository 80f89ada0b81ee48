package config

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxDelete is a count or a share. Its zero value is the default, a quarter.
type MaxDelete struct {
	set     bool
	count   int
	percent float64
}

// Of returns how many of total may vanish in one push. A share above zero always allows one.
func (m MaxDelete) Of(total int) int {
	if !m.set {
		m.percent = 25
	}
	if m.percent > 0 {
		return max(1, int(float64(total)*m.percent/100))
	}
	return m.count
}

// IsUnbounded reports whether everything may vanish.
func (m MaxDelete) IsUnbounded() bool { return m.percent == 100 }

// decode reads 3, 25% or 0.25.
func (m *MaxDelete) decode(d *decoder, n *yaml.Node, f field) {
	before := len(d.errs)
	text := d.text(n, f)
	if len(d.errs) > before {
		return
	}
	m.set = true
	if count, err := strconv.Atoi(text); err == nil && count >= 0 {
		m.count = count
		return
	}
	number, isPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !isPercent {
		share *= 100
	}
	m.percent = share
	if err != nil || !(share >= 0 && share <= 100) {
		d.failf(d.place(n), "%s cannot be %q", f.key, text).Fix("give a count such as 3, or a share such as 25%%")
	}
}
