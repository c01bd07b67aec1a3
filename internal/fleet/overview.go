package fleet

// Overview is what the leader knows of the whole fleet. It is never changed.
type Overview struct {
	Workers    int
	Components []Placed
}

// Placed is one component of a topology that was submitted and not killed.
type Placed struct {
	Topology, Ref   string
	Tasks, Unplaced int
}

// Overview returns nil unless the candidate leads. It is safe for concurrent use, as is Lost.
func (c *Candidate) Overview() *Overview { return c.overview.Load() }

// Lost returns how many leases the candidate has revoked.
func (c *Candidate) Lost() int64 { return c.lost.Load() }

func (v *View) overview() *Overview {
	o := &Overview{Workers: len(v.Workers)}
	for name, t := range v.Topologies {
		if t.Killed {
			continue
		}
		a := v.Assignments[name]
		for _, c := range t.Running(a).Components {
			p := Placed{name, c.Ref, c.Tasks, c.Tasks}
			if a != nil && len(a.Members) > 0 {
				p.Unplaced -= min(len(a.Workers[c.Ref]), c.Tasks)
			}
			o.Components = append(o.Components, p)
		}
	}
	return o
}

// Running returns the revision that an assignment, which may be nil, runs or waits to run.
func (t *Topology) Running(a *Assignment) *Version {
	if a != nil && t.Proven != nil && t.Proven.Number == a.Revision {
		return t.Proven
	}
	return &t.Wanted
}
