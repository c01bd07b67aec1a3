// This keeps Go's tools out of node_modules.
module console
