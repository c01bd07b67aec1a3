// Command gale runs stream topologies with the built-in components.
package main

import "github.com/galestream/gale/cmd"

func main() { cmd.Main(cmd.Builtins()) }
