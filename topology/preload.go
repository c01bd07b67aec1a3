package topology

import "slices"

// Preload is a table, or any other bolt with [Keeping.Preloads], and the spouts that feed it.
type Preload struct {
	Table *Component
	// Rows are the spouts that fill it, and Others those whose tuples come by its other inputs.
	Rows, Others []*Component
}

// Holds reports whether the table keeps a spout from reading until it has the rows of another.
// Two spouts that both give rows and other tuples do not wait for each other.
func (p Preload) Holds(spout, rows *Component) bool {
	return slices.Contains(p.Others, spout) && slices.Contains(p.Rows, rows) &&
		(!slices.Contains(p.Rows, spout) || !slices.Contains(p.Others, rows))
}

// Preloads returns the plan's tables.
func (p *Plan) Preloads() (all []Preload) {
	for _, c := range p.Components {
		if c.Bolt == nil || c.Bolt.State == nil || !c.Bolt.State.Preloads.IsSet() {
			continue
		}
		preload := Preload{Table: c}
		for _, spout := range p.Components {
			if spout.Spout == nil {
				continue
			}
			fed := p.FedBy(spout.Ref)
			if slices.ContainsFunc(c.Bolt.Inputs, func(in Input) bool { return fed[in.From.Component] && c.TakesRows(in) }) {
				preload.Rows = append(preload.Rows, spout)
			}
			if fed[c.Ref] {
				preload.Others = append(preload.Others, spout)
			}
		}
		all = append(all, preload)
	}
	return all
}

// TakesRows reports whether one of a bolt's inputs is that of its [Keeping.Preloads].
func (c *Component) TakesRows(in Input) bool {
	return c.Bolt.State != nil && c.Bolt.State.Preloads.Names(&in.From)
}

// FedBy returns the references of a component and of all bolts that its tuples pass through.
// A table's rows do not pass through it.
func (p *Plan) FedBy(ref string) map[string]bool {
	fed := map[string]bool{ref: true}
	for _, c := range p.Components {
		if c.Bolt != nil && slices.ContainsFunc(c.Bolt.Inputs, func(in Input) bool { return fed[in.From.Component] && !c.TakesRows(in) }) {
			fed[c.Ref] = true
		}
	}
	return fed
}

// checkPreloads refuses a table whose rows could come only after the tuples that wait for them.
func (c *compiler) checkPreloads(plan *Plan) {
	preloads := plan.Preloads()
	// awaits is what a component needs before it can emit: its parents, its after, and the rows of tables.
	awaits := func(n *Component) (awaited []*Component) {
		if n.Bolt != nil {
			for _, in := range n.Bolt.Inputs {
				awaited = append(awaited, plan.Component(in.From.Component))
			}
			return awaited
		}
		if after := plan.Component(n.Spout.After.Component); after != nil {
			awaited = append(awaited, after)
		}
		for _, p := range preloads {
			awaited = append(awaited, slices.DeleteFunc(slices.Clone(p.Rows), func(rows *Component) bool { return !p.Holds(n, rows) })...)
		}
		return awaited
	}
	for _, p := range preloads {
		for _, rows := range p.Rows {
			needed := []*Component{rows}
			for i := 0; i < len(needed); i++ {
				if p.Holds(needed[i], rows) {
					c.byRef[p.Table.Ref].failf([]string{"inputs"}, "holds %q back until it has the rows of %q, which waits for %[1]q in turn, "+
						"through another table or an after; read the rows with a spout of their own", needed[i].Ref, rows.Ref)
					return
				}
				for _, next := range awaits(needed[i]) {
					if !slices.Contains(needed, next) {
						needed = append(needed, next)
					}
				}
			}
		}
	}
}
