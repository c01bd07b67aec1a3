// Package grid is the arithmetic of windows that have fixed bounds: where each starts and ends,
// and which of them a tuple is in.
//
// Windows lie on an axis of positions. A position may be a millisecond, a reading of a zone's
// clocks, a month, or the number of a tuple. The axis is cut into slices wherever a window starts
// or ends, so that every window is a run of whole slices.
package grid

// Grid has a window at every step. Window n covers Length positions from n×Step+Shift.
type Grid struct {
	Length, Step, Shift int64
	// Axis is nil if positions are Unix milliseconds, or are not times at all.
	Axis Axis
}

// Axis converts between times, in Unix milliseconds, and positions.
type Axis interface {
	// Position never falls as the time rises.
	Position(time int64) int64
	// Time returns the first time whose position is at least this.
	Time(position int64) int64
}

// Range is the windows or the slices from From up to To, which it does not include.
type Range struct{ From, To int64 }

// Has reports whether n is in the range.
func (r Range) Has(n int64) bool { return r.From <= n && n < r.To }

// Overlaps reports whether a tuple can be in several windows.
func (g *Grid) Overlaps() bool { return g.Step < g.Length }

// Start returns the time at which window n starts.
func (g *Grid) Start(n int64) int64 { return g.time(n * g.Step) }

// End returns the time at which window n ends.
func (g *Grid) End(n int64) int64 { return g.time(n*g.Step + g.Length) }

// FirstOpen returns the first window that ends after a time.
func (g *Grid) FirstOpen(time int64) int64 { return FloorDiv(g.position(time)-g.Length, g.Step) + 1 }

// Slice returns the slice that has a time. Where windows do not overlap, that is also its window.
func (g *Grid) Slice(time int64) int64 {
	position := g.position(time)
	step, rest := FloorDiv(position, g.Step), g.Length%g.Step
	switch {
	case rest == 0:
		return step
	case position-step*g.Step < rest:
		return 2 * step
	}
	return 2*step + 1
}

// Slices returns the slices of window n.
func (g *Grid) Slices(n int64) Range {
	perStep, perWindow := g.cuts()
	return Range{n * perStep, n*perStep + perWindow}
}

// Windows returns the windows that have a slice.
func (g *Grid) Windows(slice int64) Range {
	perStep, perWindow := g.cuts()
	return Range{FloorDiv(slice-perWindow, perStep) + 1, FloorDiv(slice, perStep) + 1}
}

// cuts counts slices. If a window's length is not a multiple of the step, then windows end within
// steps, and each step has two slices.
func (g *Grid) cuts() (perStep, perWindow int64) {
	if g.Length%g.Step == 0 {
		return 1, g.Length / g.Step
	}
	return 2, g.Length/g.Step*2 + 1
}

func (g *Grid) position(time int64) int64 {
	if g.Axis != nil {
		time = g.Axis.Position(time)
	}
	return time - g.Shift
}

func (g *Grid) time(position int64) int64 {
	if g.Axis != nil {
		return g.Axis.Time(position + g.Shift)
	}
	return position + g.Shift
}

// FloorDiv divides by a positive number and rounds down, also below zero.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
