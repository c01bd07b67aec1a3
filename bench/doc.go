// Package bench measures the gale binary beside its peers. `make bench` runs it,
// and docs/performance.md has the method. Its tests run the same workloads at a
// small size, without peers. Only a wrong output fails either.
package bench
