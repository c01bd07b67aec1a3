// Package wide measures every spout, bolt, format and common setting of the gale binary, each beside
// the least that a Go program needs for the same work. README.md has the method.
package wide
